"""Asks where a column is named like a reply, but may be a note or a later turn."""

import re
from itertools import pairwise

from annotation.core.errors import quoted
from annotation.imports.choices import NeedsChoice
from annotation.imports.readers.tables import column_values, exchanges
from annotation.imports.readers.tables.draft import Draft

PLAIN_REPLY = re.compile(r"((.* )?reply|response)( (text|body|\d+|[a-z]))?")
NOTE = re.compile(
    r"\b(note|summary|description|title|reason|rationale|explanation|remark|feedback|situation|problem|context|topic"
    r"|goal|outcome|background|history)s?\b"
)
LATER = re.compile(r"\b(follow ?up|next|later|second|third|final|last)\b")


def check_added_replies(draft: Draft) -> None:
    """With an id and no post, text that is named like a reply may as well be a note about the dialogue, and
    sentences under another name, such as a model's, may be replies."""
    for index in [*draft.columns("reply"), *_unnamed_sentences(draft)]:
        if index in draft.stated or PLAIN_REPLY.fullmatch(draft.names[index]):
            continue
        if not any(map(column_values.is_sentence, draft.cells(index))):
            draft.parts[index] = "metadata"
        else:
            raise NeedsChoice(
                f"Is the column {quoted(draft.header[index])} a new reply to each dialogue, or a note about it?",
                "columns",
                {},
                draft.as_part(index, "metadata", "it is a note or an outcome"),
                draft.as_part(index, "reply", "it is a reply, to be added as a candidate"),
            )


def _unnamed_sentences(draft: Draft) -> list[int]:
    if draft.plan.only_answers or draft.answer_columns() or draft.has("annotator") or draft.has("turn"):
        return []
    return [
        index
        for index in column_values.prose_columns(draft)
        if not NOTE.search(draft.names[index])
        and any(cell[-1] in column_values.STOPS for cell in draft.sampled(index))
    ]


def check_later_exchanges(draft: Draft) -> None:
    """A reply that follows an earlier reply may go on from it, and not answer the post."""
    replies = draft.columns("reply")
    prompts = [*column_values.prose_columns(draft), *column_values.post_columns(draft)]
    for earlier, index in pairwise(replies):
        between = [prompt for prompt in prompts if replies[0] < prompt < index]
        if (between or _is_named_as_later(draft, earlier, index)) and index not in draft.stated:
            raise NeedsChoice(
                f"The column {quoted(draft.header[index])} comes after "
                f"{quoted(draft.header[max([earlier, *between])])}. "
                f"Is it a reply to the post, to be compared with {quoted(draft.header[earlier])}?",
                "row_is",
                {"exchange": "no, the columns are one turn after another"},
                draft.as_part(index, "metadata", "no, keep it as metadata"),
                draft.as_part(index, "reply", "yes, they are candidates for one post"),
            )


def _is_named_as_later(draft: Draft, earlier: int, index: int) -> bool:
    """Such as second_reply, client_reply after therapist_reply, or anything_response after a bare response."""
    earlier_name = draft.names[earlier]
    name = draft.names[index]
    # Beside a model's reply, a human's is a candidate like any other.
    is_seekers = exchanges.side_named(name.replace("human", "")) == "seeker"
    return (
        bool(LATER.search(name))
        or is_seekers
        or (" " not in earlier_name and name.endswith(f" {earlier_name}"))
    )


def check_comments(draft: Draft) -> None:
    """Beside answers, a comment may be the annotator's own. Beside a reply, it is no second one."""
    replies = draft.columns("reply")
    answers = draft.answer_columns()
    for index in replies:
        is_out_of_place = bool(answers) and index > min(answers) and len(replies) == 1
        if index in draft.stated or not (draft.names[index].endswith("comment") or is_out_of_place):
            continue
        has_other_reply = any(not draft.names[other].endswith("comment") for other in replies)
        labels = answers if draft.context.codebook else column_values.label_columns(draft)
        if not (labels or draft.has("annotator") or has_other_reply):
            continue
        is_always_filled = len(draft.sampled(index)) == len(draft.sample)
        follows_labels = bool(labels) and index > min(labels)
        is_comment = draft.names[index].endswith("comment")
        if not is_comment and (draft.has("post") or column_values.is_prose(draft.sampled(index))):
            continue
        if is_comment and not is_always_filled and (follows_labels or has_other_reply):
            draft.parts[index] = "metadata"
        elif not (is_always_filled and draft.has("post") and not follows_labels and not has_other_reply):
            raise NeedsChoice(
                f"Is the column {quoted(draft.header[index])} a reply in the dialogue, or a note about it?",
                "columns",
                {},
                draft.as_part(index, "reply", "it is a reply"),
                draft.as_part(index, "metadata", "it is a note, such as an annotator's"),
            )
