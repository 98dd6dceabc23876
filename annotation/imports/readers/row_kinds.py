"""Proposes what one row of a table is, and which columns hold its words, from their values as well as their names."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from statistics import fmean

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.imports.choices import Alternative, NeedsChoice
from annotation.imports.readers import columns
from annotation.imports.readers.draft import NO_ANSWER, Draft
from annotation.schema.scenes import side

ID_AND_TURN = re.compile(r"(.*[^\W_])[\W_]+[^\W\d_]*(\d{1,6})")
NOT_WORDS = re.compile(r"[-+\d.,:/ ]+|true|false", re.IGNORECASE)
NUMBER_OR_YES = re.compile(r"[-+\d.,:/% ]+|true|false|yes|no|y|n", re.IGNORECASE)
PLAIN_REPLY = re.compile(r"((.* )?reply|response)( (text|body|\d+|[a-z]))?")
# A column holds categories if it has at most this many short values, which come twice each on average.
MAX_CATEGORIES = 10
MAX_REMARK_SHARE = 0.1
MAX_SPEAKERS = 6
MAX_SPEAKER_LENGTH = 40
# The share of rows on which a column must change for its values to look like speakers.
MIN_SPEAKER_CHANGES = 0.7
# A column is prose if its cells have at least this many words, or in scripts without spaces this many characters.
PROSE_WORDS = 3
PROSE_LENGTH = 12
MAX_ALTERNATIVES = 6
SEPARATE_TEXTS = Alternative(option="row_is", value="text", meaning="each row is a text that stands alone")


def propose(draft: Draft) -> None:
    _withdraw_columns_without_words(draft)
    kind = draft.plan.row_is or _kind_of_row(draft)
    draft.plan.row_is = kind
    if kind == "turn":
        _complete_turns(draft)
    elif kind == "post" and not draft.has("post") and (text := draft.column("text")) is not None:
        draft.parts[text] = "post"
    elif kind == "text" and not draft.has("text") and (post := draft.column("post")) is not None:
        draft.parts[post] = "text"
    elif kind == "answers" and draft.plan.only_answers:
        # The words are those of dialogues that are here already.
        for index, part in list(draft.parts.items()):
            if part in ("role", "text", "post", "reply", "transcript"):
                draft.parts[index] = "ignored"
    candidate = draft.free_column("candidate") if kind in ("turn", "answers") else None
    if candidate is not None and all(map(NOT_WORDS.fullmatch, draft.sampled(candidate))):
        draft.propose(candidate, "candidate")
        draft.propose(draft.free_column("source"), "source")
    _check_parts(draft, kind)
    if kind == "answers":
        _check_added_replies(draft)
    elif kind == "post":
        _check_later_exchanges(draft)


def _withdraw_columns_without_words(draft: Draft) -> None:
    """Outcomes such as `PHQ9 post` and `treatment_response` are only named like a dialogue's words."""
    word_columns = [index for part in ("text", "post", "reply") for index in draft.columns(part)]
    doubtful = set(word_columns) - draft.stated
    text = draft.column("text")
    if text is not None and text in doubtful and draft.has("role"):
        # A speaker may well say only "yes", or the same few words again. The native table's text can be anything.
        doubtful.remove(text)
        if draft.names[text] != "text" and _holds_values(draft, text, NOT_WORDS):
            del draft.parts[text]
    numeric = {index for index in doubtful if _holds_values(draft, index, NUMBER_OR_YES)}
    categorical = {index for index in doubtful - numeric if _holds_categories(draft, index)}
    # Many posts can get the same short reply, and each annotator's row repeats its dialogue.
    may_repeat = bool(set(word_columns) - numeric - categorical) or draft.has("annotator")
    for index in numeric | categorical:
        is_plainly_named = " " not in draft.names[index] or PLAIN_REPLY.fullmatch(draft.names[index])
        if index in numeric or not (may_repeat and is_plainly_named):
            del draft.parts[index]


def _holds_values(draft: Draft, index: int, pattern: re.Pattern[str]) -> bool:
    """Whether most cells match. The others may be marks such as "missing", and a rare one may be a remark."""

    def are_values(cells: Iterable[str]) -> bool:
        counts = Counter(
            "value" if pattern.fullmatch(cell) else "prose" if _is_prose([cell]) else "mark"
            for cell in cells
            if cell.lower() not in NO_ANSWER
        )
        return counts["value"] > counts["mark"] and counts["prose"] <= MAX_REMARK_SHARE * counts.total()

    return are_values(draft.sampled(index)) and are_values(draft.cells(index))


def _holds_categories(draft: Draft, index: int) -> bool:
    categories = set(draft.sampled(index))
    return (
        0 < len(categories) <= min(MAX_CATEGORIES, len(draft.sampled(index)) / 2)
        and not any(_is_prose([category]) or category[-1] in ".!?。" for category in categories)
        and not any(_is_prose([cell]) for cell in draft.cells(index) if cell not in categories)
    )


def _check_added_replies(draft: Draft) -> None:
    """With an id and no post, text that is named like a reply may as well be a note about the dialogue."""
    for index in draft.columns("reply"):
        if index in draft.stated or PLAIN_REPLY.fullmatch(draft.names[index]):
            continue
        if next(draft.cells(index), None):
            raise NeedsChoice(
                f"Is the column {quoted(draft.header[index])} a new reply to each dialogue, or a note about it?",
                "columns",
                {},
                draft.as_part(index, "metadata", "it is a note or an outcome"),
                draft.as_part(index, "reply", "it is a reply, to be added as a candidate"),
            )


def _check_later_exchanges(draft: Draft) -> None:
    """A reply that follows an earlier reply and further words may answer those words, and not the post."""
    replies = draft.columns("reply")
    prompts = [
        index
        for index in draft.free_columns()
        if _is_prose(draft.sampled(index))
        or (columns.POST.fullmatch(draft.names[index]) and not _holds_values(draft, index, NUMBER_OR_YES))
    ]
    for earlier, index in pairwise(replies):
        between = [prompt for prompt in prompts if replies[0] < prompt < index]
        if between and index not in draft.stated:
            raise NeedsChoice(
                f"The column {quoted(draft.header[index])} comes after {quoted(draft.header[between[-1]])}. "
                f"Is it a reply to the post, to be compared with {quoted(draft.header[earlier])}?",
                "columns",
                {},
                draft.as_part(index, "metadata", "no, keep it as metadata (later turns need a row each)"),
                draft.as_part(index, "reply", "yes, they are candidates for one post"),
            )


def _check_parts(draft: Draft, kind: str) -> None:
    allowed = columns.COMMON_PARTS | columns.NEEDED_PARTS[kind] | columns.OPTIONAL_PARTS[kind]
    for index, part in list(draft.parts.items()):
        if part not in allowed and not part.startswith(columns.ANSWERS_TO):
            if index in draft.stated:
                raise Refused(
                    f"The column {quoted(draft.header[index])} cannot be the {part} where each row is read as "
                    f"`{kind}`. Give it another part, or say what a row is (--row-is)."
                )
            del draft.parts[index]
    for part in sorted(columns.NEEDED_PARTS[kind]):
        if not draft.has(part):
            likely = (
                _speaker_columns(draft) if part == "role" else [] if part == "id" else _prose_columns(draft)
            )
            raise NeedsChoice(
                f"Which column is the {columns.PARTS[part].lower()}? {columns.describe_header(draft.header)}",
                "replies" if part == "reply" else part,
                _examples(draft, likely or draft.free_columns()) or {"": "name the column"},
            )


def _kind_of_row(draft: Draft) -> str:
    plan = draft.plan
    if plan.only_answers and plan.join_by != "text":
        return "answers"
    if draft.is_stated("transcript"):
        return "transcript"
    is_pair = draft.is_stated("post") or draft.is_stated("reply")
    if draft.has("text") and not is_pair:
        if not draft.has("role"):
            _propose_role(draft)
        if draft.has("role"):
            return _turns_or_texts(draft)
        if draft.is_stated("text"):
            return "text"
    _check_comments(draft)
    if draft.has("reply") and (draft.has("post") or draft.has("text")):
        return "post"
    if draft.is_stated("post"):
        return _post_or_text(draft)
    if draft.has("transcript") and not is_pair:
        return "transcript"
    if draft.has("text"):
        return "text"
    return _kind_without_usual_names(draft)


def _kind_without_usual_names(draft: Draft) -> str:
    prose = _prose_columns(draft)
    has_words = any(map(draft.has, ("post", "role")))
    if draft.has("id") and not has_words and len(draft.header) > 1 and _adds_to_dialogues(draft, prose):
        return "answers"
    if draft.has("reply"):
        return "post"
    if draft.has("post"):
        return _post_or_text(draft)
    if len(prose) == 1:
        draft.propose(prose[0], "text")
        return _kind_of_row(draft)
    if not prose and (id_columns := _columns_of_known_ids(draft)):
        raise NeedsChoice(
            "The table holds no dialogues, but it names some that are here. Which column has their ids?",
            "id",
            {draft.header[index]: "join the rows to the dialogues by this column" for index in id_columns},
        )
    names = [draft.header[index] for index in prose or draft.free_columns()][:MAX_ALTERNATIVES]
    raise NeedsChoice(
        "No dialogues were found in the table under usual names. Which column holds the words? "
        + columns.describe_header(draft.header),
        "post",
        dict.fromkeys(names, "a post, whose reply you name next"),
        *(
            Alternative(option="text", value=name, meaning="a turn, or a text that stands alone")
            for name in names or [""]
        ),
        Alternative(
            option="id", value="", meaning="none, and this column has the ids of dialogues that are here"
        ),
    )


def _columns_of_known_ids(draft: Draft) -> list[int]:
    if (study := draft.context.study) is None or draft.has("id"):
        return []
    return [
        index
        for index in draft.free_columns()[:MAX_ALTERNATIVES]
        if study.dialogues.filter(key__in=set(filter(str.isprintable, draft.sampled(index)))).exists()
    ]


def _adds_to_dialogues(draft: Draft, prose: list[int]) -> bool:
    """Whether rows with an id bring answers, metadata or replies for dialogues that are here, and not their text."""
    if not prose:
        return True
    [id_column] = draft.columns("id")
    if dialogues := draft.stored_dialogues:
        texts = {(key, turn["text"]) for key, dialogue in dialogues.items() for turn in dialogue.turns}
        return not any(
            (row[id_column].strip(), row[index]) in texts for row in draft.sample for index in prose
        )
    study = draft.context.study
    if draft.answer_columns() or (study and study.dialogue_count) or len(draft.context.plans) > 1:
        raise NeedsChoice(
            f"These ids are new to the study. Is the column {quoted(draft.header[prose[0]])} their text?",
            "post" if draft.has("reply") else "text",
            _examples(draft, prose),
            Alternative(
                option="row_is", value="answers", meaning="no, the rows add to dialogues from another file"
            ),
        )
    return False


def _post_or_text(draft: Draft) -> str:
    """For a table that has a post, and no column that is named as its reply."""
    if prose := _prose_columns(draft):
        raise NeedsChoice(
            f"Which column is the reply to the post? {columns.describe_header(draft.header)}",
            "replies",
            _examples(draft, prose),
            SEPARATE_TEXTS,
        )
    return "text"


def _check_comments(draft: Draft) -> None:
    """Beside answers, a comment may be the annotator's own. Beside a reply, it is no second one."""
    replies = draft.columns("reply")
    answers = draft.answer_columns()
    for index in replies:
        is_out_of_place = bool(answers) and index > min(answers) and len(replies) == 1
        if index in draft.stated or not (draft.names[index].endswith("comment") or is_out_of_place):
            continue
        has_other_reply = any(not draft.names[other].endswith("comment") for other in replies)
        labels = answers if draft.context.codebook else _label_columns(draft)
        if not (labels or draft.has("annotator") or has_other_reply):
            continue
        is_always_filled = len(draft.sampled(index)) == len(draft.sample)
        follows_labels = bool(labels) and index > min(labels)
        is_comment = draft.names[index].endswith("comment")
        if not is_comment and (draft.has("post") or _is_prose(draft.sampled(index))):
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


def _propose_role(draft: Draft) -> None:
    """Finds a column of speakers by its values, or asks where the rows look like turns and none is certain."""
    likely = _speaker_columns(draft)
    certain = [index for index in likely if {"seeker", "supporter"} <= set(map(side, draft.sampled(index)))]
    if len(certain) == 1:
        draft.propose(certain[0], "role")
    elif reason := _why_turns(draft):
        raise NeedsChoice(
            f"The rows look like turns, since {reason}. Which column says who speaks? "
            + columns.describe_header(draft.header),
            "role",
            _examples(draft, likely) or {"": "name the column"},
            SEPARATE_TEXTS,
        )


def _why_turns(draft: Draft) -> str:
    if (turn := draft.column("turn")) is not None:
        return f"the column {quoted(draft.header[turn])} numbers them"
    id_column = draft.column("id")
    text_column = draft.column("text")
    if text_column is None or draft.has("reply"):
        return ""
    for index in _speaker_columns(draft):
        # Labels come after the text that they are about, and do not take turns.
        cells = draft.sampled(index)
        takes_turns = len(cells) >= 2 * len(set(cells)) and _share_of_changes(cells) >= MIN_SPEAKER_CHANGES
        if index < text_column and takes_turns:
            return f"the values in {quoted(draft.header[index])} take turns"
    if id_column is None:
        return ""
    if _holds_ids_and_turns(draft, id_column) and _speaker_columns(draft):
        return f"the ids in {quoted(draft.header[id_column])} end in running numbers"
    wordings = {(row[id_column], row[text_column]) for row in draft.sample}
    # One id with two texts is a slip, which is reported as a problem.
    if len(wordings) >= 1.5 * len({key for key, _ in wordings}) > 0:
        return f"an id in {quoted(draft.header[id_column])} comes with several texts"
    return ""


def _turns_or_texts(draft: Draft) -> str:
    """For a table that has a speaker and a text."""
    # Beside those, a column called "dialogue" or "conversation" holds an id.
    draft.propose(draft.column("transcript"), "id")
    role = draft.column("role")
    assert role is not None
    has_speakers = len(set(map(folded, draft.sampled(role)))) > 1
    id_column = draft.column("id")
    if id_column is None:
        unnamed = (*draft.columns("turn"), *draft.free_columns())
        draft.propose(
            next((index for index in unnamed if _holds_ids_and_turns(draft, index)), None), "id and turn"
        )
    if draft.has("id and turn") or draft.is_stated("id"):
        return "turn"
    if id_column is None:
        if has_speakers and not draft.is_stated("text") and not _dialogue_columns(draft):
            return "turn"
        question = "No column is named as the dialogue's id. Which rows belong together?"
    else:
        is_row_number = (
            draft.names[id_column] == "id" and has_speakers and _are_distinct(draft.cells(id_column))
        )
        if not is_row_number or _holds_ids_and_turns(draft, id_column):
            return "turn"
        question = (
            f"Each row has an id of its own in {quoted(draft.header[id_column])}. Which rows belong together?"
        )
    one_dialogue = "the whole file is one dialogue"
    raise NeedsChoice(
        question,
        "id",
        {draft.header[index]: "those that share this column's value" for index in _dialogue_columns(draft)},
        Alternative(option="row_is", value="turn", meaning=one_dialogue)
        if id_column is None
        else draft.as_part(id_column, "metadata", f"{one_dialogue}, and this numbers its rows"),
        SEPARATE_TEXTS,
    )


def _complete_turns(draft: Draft) -> None:
    draft.propose(draft.column("transcript"), "id")
    id_column = draft.column("id")
    if id_column is not None and not draft.has("turn") and _holds_ids_and_turns(draft, id_column):
        draft.propose(id_column, "id and turn")


def _holds_ids_and_turns(draft: Draft, index: int) -> bool:
    """Whether every row has an id such as 8_2, which a run of neighbours continues."""
    ids = [key for key, _ in groupby(draft.sampled(index))]
    matches = [match for key in ids if (match := ID_AND_TURN.fullmatch(key))]
    if len(ids) < 2 or len(matches) < len(ids):
        return False
    # In post_1, post_2 the first part names no dialogue, and in P1_S2 the second may be a session.
    stems = {match[1] for match in matches}
    if len(stems) == 1 and not any(map(str.isdigit, matches[0][1])):
        return False
    text = draft.column("text")
    if text is None or len({(row[index], row[text]) for row in draft.sample}) > len(set(ids)):
        return False
    steps = [(a[1] == b[1] and int(b[2]) == int(a[2]) + 1) for a, b in pairwise(matches)]
    return fmean(steps) >= 0.5 and all(map(ID_AND_TURN.fullmatch, draft.cells(index)))


def _are_distinct(cells: Iterable[str]) -> bool:
    hashes = set()
    for cell in cells:
        if hash(cell) in hashes:
            return False
        hashes.add(hash(cell))
    return True


def _dialogue_columns(draft: Draft) -> list[int]:
    """The free columns that could be a dialogue's id: their values come in runs, or they are named as ids."""
    likely = []
    for index in draft.free_columns():
        cells = draft.sampled(index)
        runs = [key for key, _ in groupby(cells)]
        repeats = len(set(cells)) if draft.names[index].endswith(" id") or draft.has("turn") else len(runs)
        is_always_filled = len(cells) == len(draft.sample)
        if (
            is_always_filled
            and 0 < repeats <= 0.7 * len(cells)
            and any(cell != cells[0] for cell in draft.cells(index))
        ):
            likely.append(index)
    return likely


def _label_columns(draft: Draft) -> list[int]:
    return [
        index
        for index in draft.free_columns()
        if (cells := draft.sampled(index)) and max(map(len, cells)) <= MAX_SPEAKER_LENGTH
    ]


def _speaker_columns(draft: Draft) -> list[int]:
    """The likeliest comes first: one with few values, which change often."""
    cells_by_column = {
        index: cells
        for index in _label_columns(draft)
        if len(cells := draft.sampled(index)) == len(draft.sample) and 1 < len(set(cells)) <= MAX_SPEAKERS
    }
    return sorted(
        cells_by_column,
        key=lambda index: len(set(cells_by_column[index])) - _share_of_changes(cells_by_column[index]),
    )


def _share_of_changes(cells: list[str]) -> float:
    return fmean(a != b for a, b in pairwise(cells))


def _prose_columns(draft: Draft) -> list[int]:
    return [index for index in draft.free_columns() if _is_prose(draft.sampled(index))]


def _is_prose(cells: list[str]) -> bool:
    return not all(map(NOT_WORDS.fullmatch, cells)) and (
        fmean(len(cell.split()) for cell in cells) >= PROSE_WORDS
        or fmean(len(cell) * (not cell.isascii()) for cell in cells) >= PROSE_LENGTH
    )


def _examples(draft: Draft, indexes: list[int]) -> dict[str, str]:
    """Describes each column by what it holds. Prose is not quoted, since it may be private."""
    meaning_by_name = {}
    for index in indexes[:MAX_ALTERNATIVES]:
        values = list(dict.fromkeys(draft.sampled(index)))
        is_short = 0 < len(values) <= MAX_SPEAKERS and all(len(value.split()) == 1 for value in values)
        meaning_by_name[draft.header[index]] = (
            f"it holds {', '.join(value[:MAX_SPEAKER_LENGTH] for value in values)}"
            if is_short
            else "this column"
        )
    return meaning_by_name
