"""A script for `capped`: decodes a Parquet file, and writes how many bytes its values take.

It stops once the total passes its first argument. The second is the number of rows in a batch.
"""

import os
import sys

import pyarrow
import pyarrow.parquet


def main() -> int:
    max_bytes, batch_rows = map(int, sys.argv[1:])
    total_bytes = 0
    try:
        with pyarrow.parquet.ParquetFile(sys.stdin.buffer, pre_buffer=False) as file:
            for batch in file.iter_batches(batch_rows, use_threads=False):
                total_bytes += batch.cast(pyarrow.schema(map(_without_dictionaries, batch.schema))).nbytes
                if total_bytes > max_bytes:
                    break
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
