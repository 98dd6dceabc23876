"""The questions of one item as one person sees them, and the checking of what they send back.

People see candidates in their own shuffled order and never learn the stored one, which could give the
source away. So a sheet numbers candidates as shown, and translates in both directions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from annotation.codebooks.spec import Codebook, Question
from annotation.errors import Refused, quoted
from annotation.kinds import kind_of
from annotation.models import Item, Lease
from annotation.scenes import Cell, Scene, cells, letter

Values = dict[str, Any]


class Field(NamedTuple):
    question: Question
    cell: Cell
    # Asked only when the field with this key gives one of these labels.
    when: tuple[str, list[int]] | None


class WrongAnswer(Refused):
    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass
class Sheet:
    codebook: Codebook
    scene: Scene
    order: Sequence[int]
    fields: list[Field]

    @classmethod
    def of(cls, lease: Lease, version: int | None = None) -> "Sheet":
        study = lease.member.study
        codebook = study.codebook_at(version or study.codebook_version)
        return cls.build(codebook, lease.item.round.questions, lease.item.scene, lease.order)

    @classmethod
    def plain(cls, item: Item) -> "Sheet":
        """With candidates in their stored order, for those who may know it."""
        return cls.build(item.round.study.codebook, item.round.questions, item.scene, item.candidates)

    @classmethod
    def build(cls, codebook: Codebook, only: list[int], stored: Scene, order: Sequence[int]) -> "Sheet":
        scene = stored._replace(
            candidates={shown: stored.candidates[each] for shown, each in enumerate(order)}
        )
        fields: dict[Cell, Field] = {}
        for question in codebook.asked(only):
            for cell in cells(question, scene):
                if not question.when:
                    fields[cell] = Field(question, cell, None)
                    continue
                parent = codebook.named(question.when.question)
                labels = [kind_of(parent).label_named(parent, name) for name in question.when.values]
                if above := fields.get(cell._replace(question=parent.id)) or fields.get(Cell(parent.id)):
                    fields[cell] = Field(question, cell, (above.cell.key, labels))
        return cls(codebook, scene, order, list(fields.values()))

    def stored_key(self, cell: Cell) -> str:
        return (cell if cell.candidate is None else cell._replace(candidate=self.order[cell.candidate])).key

    def shown(self, stored: Mapping[str, Any]) -> Values:
        positions = {each: shown for shown, each in enumerate(self.order)}
        return {
            cell.key: kind.reorder(kind.current(question, stored[key]), positions)
            for question, cell, _ in self.fields
            for kind in [kind_of(question)]
            if (key := self.stored_key(cell)) in stored
        }

    def clean(self, raw: Mapping[str, object], latest: Codebook, *, partial: bool = False) -> Values:
        """Checks a whole answer, and gives it as it is stored. `latest` knows of options merged since."""
        if unknown := raw.keys() - {field.cell.key for field in self.fields}:
            raise Refused(f"This item has no question {quoted(min(unknown))}.")
        marked: dict[str, list[int]] = {}
        stored = {}
        for field in self.fields:
            question, cell, kind = field.question, field.cell, kind_of(field.question)
            if partial and cell.key not in raw:
                continue
            try:
                value = self._value(field, raw.get(cell.key), marked)
            except Refused as refusal:
                raise WrongAnswer(f"{self._name(field)}: {refusal}.", cell.key) from None
            if value is not None:
                marked[cell.key] = kind.marked(value)
                value = kind.clean(latest.by_id[question.id], value, self.scene)
                stored[self.stored_key(cell)] = kind.reorder(value, dict(enumerate(self.order)))
        return stored

    def _value(self, field: Field, raw: object, marked: Mapping[str, list[int]]) -> Any:
        question, kind = field.question, kind_of(field.question)
        blank = raw is None or raw == [] or (isinstance(raw, str) and not raw.strip())
        if field.when and not set(field.when[1]) & set(marked.get(field.when[0], [])):
            if not blank:
                raise Refused("it is not asked after the answers above it")
            return None
        if blank:
            if not question.optional:
                raise Refused("it needs an answer")
            return [] if kind.many else None
        value = kind.clean(question, raw, self.scene)
        for option in map(question.option, kind.marked(value) if question.options else []):
            if option.retired:
                raise Refused(f"{option.name} is no longer in use")
        return value

    def _name(self, field: Field) -> str:
        if field.cell.candidate is not None:
            return f"{field.question.name} (reply {letter(field.cell.candidate)})"
        return field.question.name + ("" if field.cell.turn is None else f" (turn {field.cell.turn + 1})")
