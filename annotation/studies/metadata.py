"""The metadata of a study's dialogues, for stratifying and filtering."""

from functools import lru_cache

from django.db.models import Func, TextField, Value

from annotation.db import sql
from annotation.models import Study

# A field with more values than this is an id or a note, and no stratum.
MAX_VALUES = 50
MAX_DIALOGUES_READ = 5_000

FIELDS = """
SELECT key, array_agg(value ORDER BY value) FROM (
    SELECT DISTINCT key, value
    FROM (SELECT meta FROM annotation_dialogue WHERE study_id = %s ORDER BY key LIMIT %s) sample,
         jsonb_each_text(meta)
    WHERE value IS NOT NULL) pairs
GROUP BY key ORDER BY key
"""


def value(field: str, column: str = "meta") -> Func:
    """An expression for a field's value as text. Django's own look-up would take a name such as "2020" for an
    index into a list."""
    return Func(column, Value(field), function="jsonb_extract_path_text", output_field=TextField())


def fields(study: Study) -> dict[str, list[str]]:
    """Each field, with its values if they are few, as the first few thousand dialogues have them."""
    return dict(_fields(study.pk, study.changes, study.dialogue_count))


@lru_cache(maxsize=32)
def _fields(study_id: int, *cache_key: int) -> dict[str, list[str]]:
    rows = sql.rows(FIELDS, [study_id, MAX_DIALOGUES_READ])
    return {name: values if len(values) <= MAX_VALUES else [] for name, values in rows}
