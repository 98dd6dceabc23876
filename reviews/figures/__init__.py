"""What every page of figures shares: blocks, charts, the cache, the scope form, and the page and API bases."""
