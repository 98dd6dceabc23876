"""Ways to split votes into groups. Each has a name that pages and commands pass around."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import orjson

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.db import sql
from annotation.labels import measures
from annotation.models import Study
from annotation.schema.cells import cell_of
from annotation.schema.kinds import kind_of
from annotation.studies import metadata
from reviews.votes import ballots, recoding
from reviews.votes.ballots import Ballots, Ints

SOURCE, VERSION, ANSWER = "reply source", "codebook version", "answer to "
MEASURE, THIRDS = "measure: ", ["lowest third", "middle third", "top third"]
MISSING = "(none)"
FEW = 6
HAS_FIELD = "SELECT 1 FROM annotation_dialogue WHERE study_id = %s AND meta ? %s LIMIT 1"


@dataclass
class Strata:
    field: str
    names: list[str]
    # For each vote.
    code: Ints

    def filters(self, code: int, suffix: str = "") -> dict[str, str] | None:
        """What finds this stratum on the Dialogues page, if anything does."""
        if self.field == SOURCE:
            return {"source": self.names[code]}
        if self.field == VERSION or self.field.startswith((ANSWER, MEASURE)):
            return None
        value = "" if self.names[code] == MISSING else self.names[code]
        return {f"field{suffix}": self.field, f"value{suffix}": value} if self.field else {}


def fields(study: Study) -> list[str]:
    """The likeliest to be of interest come first."""
    meta = sorted((len(values), name) for name, values in metadata.fields(study).items() if len(values) > 1)
    asked = [
        q
        for q in study.codebook.asked([])
        if kind_of(q).picks_one_option and q.about == "item" and not q.role
    ]
    some = [
        study.dialogues.order_by("key"),
        *(study.dialogues.filter(items__round=r) for r in study.rounds.all()[1:]),
    ]
    has_sources = any(any(each.values_list("candidates__0__source", flat=True)[:200]) for each in some)
    return [
        *[SOURCE] * has_sources,
        *(name for _, name in meta),
        *(ANSWER + question.name for question in asked),
        *(MEASURE + name for name, (_, series) in measures.series_of(study).items() if not series.is_detail),
        *[VERSION] * (study.codebook_version > 1),
    ]


def suggested(study: Study, available: list[str]) -> list[str]:
    """Up to two fields of a few values each."""
    values = metadata.fields(study)
    return [name for name in available if name == SOURCE or 1 < len(values.get(name, [])) <= FEW][:2]


class Splitter:
    def __init__(self, study: Study, loaded: Mapping[int, Ballots]) -> None:
        self.study, self.loaded = study, loaded
        self.known: dict[str, dict[int, str | None]] = {}

    def split(self, given: Ballots, field: str) -> Strata:
        if field == SOURCE:
            return self._by_source(given)
        ids = (
            given.version if field == VERSION else given.item if field.startswith(ANSWER) else given.dialogue
        )
        return self.of_ids(field, ids)

    def of_ids(self, field: str, ids: Ints) -> Strata:
        """The ids are of versions, items or dialogues, whichever the field describes."""
        if not field:
            return Strata(field, ["All"], np.zeros(len(ids), dtype=np.int64))
        distinct, inverse = np.unique(ids, return_inverse=True)
        if field == VERSION:
            return Strata(field, [f"Version {number}" for number in distinct], inverse)
        known = self.known.setdefault(field, {})
        if not field.startswith((ANSWER, MEASURE)):
            known |= self._metadata(field, [pk for pk in distinct.tolist() if pk not in known])
        elif not known:
            known |= (self._answers if field.startswith(ANSWER) else self._thirds)(field)
        return _coded(field, map(known.get, distinct.tolist()), inverse)

    def _metadata(self, field: str, ids: list[int]) -> dict[int, str | None]:
        query = "SELECT id, meta ->> %s::text FROM annotation_dialogue WHERE id = ANY(%s)"
        found = dict(sql.rows(query, [field, sql.as_array(ids)])) if ids else {}
        is_used = any(found.values()) or any(self.known[field].values())
        if not (is_used or sql.rows(HAS_FIELD, [self.study.pk, field])):
            raise Refused(
                f"No dialogue has the metadata {quoted(field)}. Try: {', '.join(fields(self.study))}."
            )
        return found

    def _thirds(self, field: str) -> dict[int, str | None]:
        known, name = measures.series_of(self.study), field.removeprefix(MEASURE)
        if name not in known or not (values := measures.values_of(known[name][0], name)):
            raise Refused(f"No dialogue has the measure {quoted(name)}.")
        cuts = np.quantile(list(values.values()), [1 / 3, 2 / 3])
        return {pk: THIRDS[int((value > cuts).sum())] for pk, value in values.items()}

    def _answers(self, field: str) -> dict[int, str | None]:
        """The decision, or else the answer of a majority."""
        question = self.study.codebook.named(field.removeprefix(ANSWER))
        if not kind_of(question).picks_one_option or question.about != "item":
            raise Refused(f"{question.name} is not a choice about the item, so it makes no strata.")
        given, names = (
            ballots.with_decisions(self.study, self.loaded[question.id])[0],
            list(kind_of(question).labels(question).values()),
        )
        items = given.item[given.units[0]].tolist()
        return {
            item: names[row.argmax()] if row.max() > 0.5 else "(no majority)"
            for item, row in zip(items, given.shares, strict=True)
        }

    def _by_source(self, given: Ballots) -> Strata:
        query = (
            "SELECT id, jsonb_path_query_array(candidates, "
            "'$[*].source')::text FROM annotation_dialogue WHERE id = ANY(%s)"
        )
        found = sql.rows(query, [sql.as_array(np.unique(given.dialogue).tolist())])
        candidates = {pk: [{"source": source} for source in orjson.loads(text)] for pk, text in found}
        first, unit = given.units
        shown = [cell_of(key).candidate if key else None for key in given.keys]
        values = (
            None if (index := shown[cell]) is None else recoding.source_of(candidates[dialogue], index)
            for dialogue, cell in zip(given.dialogue[first].tolist(), given.cell[first], strict=True)
        )
        return _coded(SOURCE, values, unit)


def _coded(field: str, values: Iterable[str | None], inverse: Ints) -> Strata:
    """Values that differ only in case or spacing are one stratum, under the commonest spelling."""
    given = [(value or "").strip() or MISSING for value in values]
    spelling = {folded(value): value for value, _ in reversed(Counter(given).most_common())}
    if len(spelling) > metadata.MOST_VALUES + 1:
        raise Refused(
            f"{field} has {len(spelling):,} values, and strata are for {metadata.MOST_VALUES} at most."
        )
    names = sorted(
        spelling.values(),
        key=lambda name: (name.startswith("("), len(name) * name.isdigit(), name.casefold()),
    )
    codes = {value: names.index(spelling[folded(value)]) for value in {*given}}
    return Strata(field, names, np.array([codes[value] for value in given], dtype=np.int64)[inverse])
