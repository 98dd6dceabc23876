"""Lets marked words teach the question whose answer they explain.

A span question is a rationale if it is asked only after certain answers to another question.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from annotation.models import Study
from annotation.schema.cells import cell_of
from annotation.schema.codebook import Codebook, Question
from annotation.schema.kinds import kind_of
from annotation.schema.sheet import condition_of
from modelserve.classifiers import snapshots
from modelserve.classifiers.snapshots import Rationale, Snapshot
from modelserve.text import passages
from modelserve.text.passages import Stretch
from reviews.votes.ballots import Ballots


def add(
    study: Study, question: Question, snapshot: Snapshot, votes_by_question: Mapping[int, Ballots]
) -> None:
    for span_question, labels in explaining(study.codebook, question):
        values_by_cell = snapshots.working_values(study, votes_by_question[span_question.id])
        cases = passages.cases(sorted({item for item, _ in values_by_cell}))
        snapshot.rationales += of(snapshot, snapshots.of_values(span_question, cases, values_by_cell), labels)


def explaining(codebook: Codebook, question: Question) -> Iterable[tuple[Question, list[int]]]:
    """Yields each of the question's rationales, with the labels after which it is asked."""
    for other in codebook.in_use:
        if other.when and kind_of(other).marks_text:
            parent, labels = condition_of(codebook, other.when)
            if parent.id == question.id:
                yield other, labels


def of(snapshot: Snapshot, sentences: Snapshot, explained_labels: list[int]) -> list[Rationale]:
    """A marked sentence takes its cell's labels. One beside it takes the label that needs no rationale, if there is
    only one such."""
    is_explained = np.isin(snapshot.labels, explained_labels)
    unexplained = (
        (~is_explained).astype(np.float64) if (~is_explained).sum() == 1 and not snapshot.many else None
    )
    row_by_place = {
        (unit.item, cell_of(unit.key).turn): row
        for row, unit in enumerate(snapshot.units[: len(snapshot.units) - snapshot.weak])
        # Only turns can be marked.
        if cell_of(unit.key).candidate is None
    }
    is_marked = sentences.shares.max(axis=1) >= 0.5
    explained_items = {unit.item for unit, marked in zip(sentences.units, is_marked, strict=True) if marked}
    rationales = []
    for unit, marked in zip(sentences.units, is_marked, strict=True):
        assert isinstance(unit.part, Stretch)
        row = row_by_place.get((unit.item, unit.part.turn), row_by_place.get((unit.item, None)))
        if row is None or unit.item not in explained_items:
            continue
        passage = snapshot.units[row].passage
        shares = snapshot.shares[row] if marked else unexplained
        if shares is not None and [unit.passage.text] != passage.texts:
            turns = (passages.Utterance(False, unit.passage.text),) if passage.turns else ()
            rationales.append(
                Rationale(
                    unit._replace(passage=passage._replace(text=unit.passage.text, turns=turns)), shares
                )
            )
    return rationales
