"""Tables with a row for each thing said, so that people, decisions and machines never share a column."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from annotation.imports.readers.native import MEASURED
from annotation.schema.codebook import Codebook
from annotation.schema.kinds import kind_of
from reviews.exports.native_table import as_cell

Dialogue = dict[str, Any]
Row = dict[str, Any]
PLACE = {
    "dialogue_id": str,
    "split": str,
    "round": str,
    "turn": int,
    "candidate": int,
    "source": str,
    "question": str,
}


@dataclass
class Table:
    about: str
    columns: dict[str, type]
    of: Callable[[Dialogue, Codebook], Iterator[Row]]

    def rows(self, dialogue: Dialogue, codebook: Codebook) -> Iterator[list[Any]]:
        for row in self.of(dialogue, codebook):
            row = row | {"dialogue_id": dialogue["id"], "split": dialogue["split"]}
            if row.get("candidate") is not None:
                row["source"] = dialogue["candidates"][row["candidate"]]["source"]
            yield [_typed(row.get(name), kind) for name, kind in self.columns.items()]


def _typed(value: Any, kind: type) -> Any:
    """A number stays one in any column, since spreadsheets tell numbers from text."""
    if value is None or kind is not str or type(value) in (int, float):
        return value
    return str(as_cell(value))


def votes(dialogue: Dialogue) -> dict[tuple[Any, ...], list[Row]]:
    """By round, turn, candidate and question."""
    found = defaultdict(list)
    for answer in dialogue["answers"]:
        found[place_of(answer)].append(answer)
    return found


def place_of(entry: Row) -> tuple[Any, ...]:
    return entry.get("round"), entry.get("turn"), entry.get("candidate"), entry["question"]


def _measures(dialogue: Dialogue, codebook: Codebook) -> Iterator[Row]:
    for each in dialogue.get(MEASURED, []):
        rows = [{"name": name, "value": float(value)} for name, value in each["values"].items()]
        rows += [
            {"name": line["name"], "turn": t, "value": float(v)}
            for line in each["lines"]
            for t, v in line["points"]
        ]
        rows += [{"reason": each["reason"]}] * bool(each["reason"])
        yield from (row | {"measure": each["measure"]} for row in rows)


def _shares(dialogue: Dialogue, codebook: Codebook) -> Iterator[Row]:
    for (round, turn, candidate, name), given in votes(dialogue).items():
        question = codebook.named(name)
        kind, clean = (
            kind_of(question),
            [a.get("clean_value", a["value"]) for a in given if a["clean"] or "clean_value" in a],
        )
        if not (labels := list(kind.labels(question).values())) and not kind_of(question).compares_candidates:
            continue
        counts, clean_counts = (
            Counter(map(str, chain.from_iterable(values) if kind.many else values))  # type: ignore[arg-type]
            for values in ([answer["value"] for answer in given], clean)
        )
        for label in labels or sorted(counts | clean_counts):
            yield {"round": round, "turn": turn, "candidate": candidate, "question": name} | {
                "label": int(label) if question.scale else label,
                "votes": len(given),
                "share": counts[label] / len(given),
                "clean_votes": len(clean),
                "clean_share": clean_counts[label] / len(clean) if clean else None,
            }


def _texts(dialogue: Dialogue, codebook: Codebook) -> Iterator[Row]:
    meta = dialogue["meta"]
    yield from (
        {"turn": at, **turn, "meta": meta | turn.get("meta", {})} for at, turn in enumerate(dialogue["turns"])
    )
    for at, candidate in enumerate(dialogue["candidates"]):
        yield {
            "turn": candidate["after"],
            "candidate": at,
            "text": candidate["text"],
            "meta": meta | candidate.get("meta", {}),
        }


def _listed(part: str) -> Callable[[Dialogue, Codebook], Iterator[Row]]:
    return lambda dialogue, codebook: iter(dialogue.get(part, []))


TABLES = {
    "texts": Table(
        "Each turn and candidate reply. A candidate's `turn` is the one that it follows.",
        {
            "dialogue_id": str,
            "split": str,
            "turn": int,
            "candidate": int,
            "source": str,
            "role": str,
            "text": str,
            "meta": str,
        },
        _texts,
    ),
    "votes": Table(
        "What each person answered. Only `clean` answers are free of a model's or another person's influence.",
        PLACE
        | {
            "annotator": str,
            "value": str,
            "clean": bool,
            "clean_value": str,
            "prelabel_shown": str,
            "seconds": float,
            "codebook_version": int,
        },
        _listed("answers"),
    ),
    "shares": Table(
        "The share of people who gave each label, of all answers and of clean ones.",
        PLACE | {"label": str, "votes": int, "share": float, "clean_votes": int, "clean_share": float},
        _shares,
    ),
    "decisions": Table(
        "The adjudicated values. An empty one is truly ambiguous, or does not apply.",
        PLACE | {"value": str, "ambiguous": bool, "rule": str, "by": str},
        _listed("decisions"),
    ),
    "suggestions": Table(
        "What machines said. These are not people's labels.",
        PLACE | {"rater": str, "value": str, "confidence": float, "probabilities": str, "reason": str},
        _listed("suggestions"),
    ),
    "measures": Table(
        "What was measured of whole dialogues, and of single turns. These are not people's labels.",
        {
            "dialogue_id": str,
            "split": str,
            "measure": str,
            "name": str,
            "turn": int,
            "value": float,
            "reason": str,
        },
        _measures,
    ),
}
