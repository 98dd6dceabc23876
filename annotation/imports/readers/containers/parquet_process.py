"""A script for `capped`: decodes a Parquet file, and writes how many bytes its values take.

It stops once the total passes its first argument. The second is the number of rows in a batch.
"""

import os
import sys

import pyarrow
import pyarrow.parquet

# What a row and a value count as apart from their content, since Python makes an object of each.
ROW_BYTES = 128
VALUE_BYTES = 32


def decoded_bytes(file: pyarrow.parquet.ParquetFile, max_bytes: int, batch_rows: int) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    value_count = sum(
        group.column(index).num_values for group in groups for index in range(group.num_columns)
    )
    total_bytes: int = file.metadata.num_rows * ROW_BYTES + value_count * VALUE_BYTES
    plain_schema = pyarrow.schema(map(_without_dictionaries, file.schema_arrow))
    needs_cast = plain_schema != file.schema_arrow
    batches = file.iter_batches(batch_rows, use_threads=False)
    while total_bytes <= max_bytes and (batch := next(batches, None)) is not None:
        total_bytes += (batch.cast(plain_schema) if needs_cast else batch).nbytes
    return total_bytes


def main() -> int:
    max_bytes, batch_rows = map(int, sys.argv[1:])
    try:
        with pyarrow.parquet.ParquetFile(sys.stdin.buffer, pre_buffer=False) as file:
            total_bytes = decoded_bytes(file, max_bytes, batch_rows)
    except MemoryError:
        return os.EX_OSERR
    except (pyarrow.ArrowException, OSError) as error:
        print(error, end="")
        return os.EX_DATAERR
    print(total_bytes)
    return 0


def _without_dictionaries(field: pyarrow.Field) -> pyarrow.Field:
    """A column that was written as categories stays so in Arrow, but Python gets a copy of the text for each row."""
    kind = field.type
    if isinstance(kind, pyarrow.DictionaryType):
        return field.with_type(kind.value_type)
    if isinstance(kind, pyarrow.StructType):
        return field.with_type(pyarrow.struct(map(_without_dictionaries, kind)))
    if isinstance(kind, pyarrow.MapType):
        return field.with_type(pyarrow.map_(*map(_without_dictionaries, (kind.key_field, kind.item_field))))
    if isinstance(kind, pyarrow.ListType | pyarrow.LargeListType | pyarrow.FixedSizeListType):
        return field.with_type(pyarrow.large_list(_without_dictionaries(kind.value_field)))
    return field


if __name__ == "__main__":
    sys.exit(main())
