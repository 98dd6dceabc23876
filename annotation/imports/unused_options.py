"""An option is used or refused, never ignored."""

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.mapping import OPTIONS, flag_of
from annotation.imports.readers.context import Context

# These name a table's column, or a key of JSON objects.
FIELD_OPTIONS = {"id", "role", "text", "post", "replies", "transcript", "annotator_column", "group"}
NO_TABLE = "it is for tables"
# The options whose use is noted in `Context.used_options`, each with what it means if nothing noted it.
REASON_BY_OPTION = {
    **dict.fromkeys(sorted(FIELD_OPTIONS), "the files' format has no such column or key to name"),
    "annotator_column": "no answers take their annotator from such a column or key",
    "row_is": NO_TABLE,
    "turn": NO_TABLE,
    "coder_columns": NO_TABLE,
    "turns_from": "no table of answers has a column of turn numbers",
    "replies_from": "no table's answers name a reply by its number",
    "separator": "no table's column holds lists of options or quotes",
    "span_option": "no table's column holds quotes",
    "repeats": "it is for tables of turns",
    "speaker_above": "it is for tables of turns",
    "sections": "no transcript has headings such as Session 2",
    "speaker": "no file holds texts that stand alone",
    "annotator": "the files hold no answers that lack an annotator",
    "annotator_per_file": "the files hold no answers",
    "rater": "the files hold no labels",
    "after": "no label has those words",
    "renames": "no label or role has such a name",
    "join_rows": "the files hold no answers",
    "questions": "the files hold no answers under that name",
    "lone_labels": "no transcript has doubtful words before a colon",
    "encoding": "a Word file states its own",
    "sheet": "no file is a workbook",
    "forums": "no file is a Reddit dump",
    "unanswered": "no file is a Reddit dump",
}
# The options that a format uses, whatever its file holds.
OPTIONS_BY_FORMAT = {"workbook": {"sheet"}, "Reddit dump": {"forums", "unanswered"}}


def refuse_any(context: Context) -> None:
    """Call it once all the files have been read."""
    mapping = context.mapping
    for name, reason in REASON_BY_OPTION.items():
        if getattr(mapping, name) != OPTIONS[name]["default"] and name not in context.used_options:
            raise Refused(
                f"Nothing was imported. {flag_of(name)} does not apply, since {reason}. Leave it out."
            )
    for column in mapping.columns:
        if folded(column) not in context.column_names:
            raise Refused(
                f"Nothing was imported. The plan names the column {quoted(column)}, which no table has."
            )
