"""Opens JSON, workbooks and Parquet within their limits, as objects or rows."""
