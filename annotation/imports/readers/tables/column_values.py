"""Judges what a table's columns hold by their values: words, numbers, categories or speakers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import fmean

from annotation.imports.readers.columns import POST
from annotation.imports.readers.tables.draft import NO_ANSWER, Draft

NOT_WORDS = re.compile(r"[-+\d.,:/ ]+|true|false", re.IGNORECASE)
NUMBER_OR_YES = re.compile(r"[-+\d.,:/% ]+|true|false|yes|no|y|n", re.IGNORECASE)
# A column holds categories if it has at most this many short values, which come twice each on average.
MAX_CATEGORIES = 10
MAX_REMARK_SHARE = 0.1
MAX_SPEAKERS = 6
MAX_SPEAKER_LENGTH = 40
# A column is prose if its cells have at least this many words, or in scripts without spaces this many characters.
PROSE_WORDS = 3
PROSE_LENGTH = 12
MAX_ALTERNATIVES = 6
STOPS = ".!?。"


def holds_values(draft: Draft, index: int, pattern: re.Pattern[str]) -> bool:
    """Whether most cells match. The others may be marks such as "missing", and a rare one may be a remark."""

    def are_values(cells: Iterable[str]) -> bool:
        counts = Counter(
            "value" if pattern.fullmatch(cell) else "prose" if is_prose([cell]) else "mark"
            for cell in cells
            if cell.lower() not in NO_ANSWER
        )
        return counts["value"] > counts["mark"] and counts["prose"] <= MAX_REMARK_SHARE * counts.total()

    return are_values(draft.sampled(index)) and are_values(draft.cells(index))


def holds_categories(draft: Draft, index: int) -> bool:
    categories = set(draft.sampled(index))
    return (
        0 < len(categories) <= min(MAX_CATEGORIES, len(draft.sampled(index)) / 2)
        and not any(map(is_sentence, categories))
        and not any(is_prose([cell]) for cell in draft.cells(index) if cell not in categories)
    )


def carried_on(cells: Iterable[str]) -> Iterator[str]:
    """Gives each empty cell the value before it, as a merged cell means."""
    latest = ""
    for cell in cells:
        latest = cell.strip() or latest
        yield latest


def are_distinct(cells: Iterable[str]) -> bool:
    hashes = set()
    for cell in cells:
        if hash(cell) in hashes:
            return False
        hashes.add(hash(cell))
    return True


def label_columns(draft: Draft) -> list[int]:
    return [
        index
        for index in draft.free_columns()
        if (cells := draft.sampled(index)) and max(map(len, cells)) <= MAX_SPEAKER_LENGTH
    ]


def speaker_columns(draft: Draft) -> list[int]:
    """The likeliest comes first: one with few values, which change often."""
    cells_by_column = {
        index: cells
        for index in label_columns(draft)
        if len(cells := draft.sampled(index)) == len(draft.sample) and 1 < len(set(cells)) <= MAX_SPEAKERS
    }
    return sorted(
        cells_by_column,
        key=lambda index: len(set(cells_by_column[index])) - share_of_changes(cells_by_column[index]),
    )


def share_of_changes(cells: list[str]) -> float:
    return fmean(a != b for a, b in pairwise(cells))


def prose_columns(draft: Draft) -> list[int]:
    return [index for index in draft.free_columns() if is_prose(draft.sampled(index))]


def post_columns(draft: Draft) -> list[int]:
    """The free columns that are named like a post, and hold no scores."""
    return [
        index
        for index in draft.free_columns()
        if POST.fullmatch(draft.names[index]) and not holds_values(draft, index, NUMBER_OR_YES)
    ]


def is_prose(cells: list[str]) -> bool:
    return not all(map(NOT_WORDS.fullmatch, cells)) and (
        fmean(len(cell.split()) for cell in cells) >= PROSE_WORDS
        or fmean(len(cell) * (not cell.isascii()) for cell in cells) >= PROSE_LENGTH
    )


def is_sentence(cell: str) -> bool:
    return is_prose([cell]) or cell[-1] in STOPS


def examples(draft: Draft, indexes: list[int]) -> dict[str, str]:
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
