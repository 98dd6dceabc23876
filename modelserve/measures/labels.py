"""For measures that are made of labels: people's clean answers, or a rater's."""

from collections import defaultdict
from collections.abc import Sequence

from django import forms

from annotation.models import Study
from annotation.schema.cells import cell_of
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import side
from modelserve.measures.base import SUPPORTER, Conversation, MeasureOperation, MeasureRun
from reviews.statistics.arrays import Floats
from reviews.trust import page as trust
from reviews.votes.scope import Scope, rater_names

WHOLE = -1


class FromLabels(MeasureOperation):
    rater = forms.ChoiceField(label="Labels by", required=False)

    def prepare(self) -> None:
        super().prepare()
        self.offer("rater", rater_names(self.study, live=True), "People")


def about_turns(study: Study) -> list[Question]:
    subjects = ("turn", "item") if study.codebook.unit == "turn" else ("turn",)
    return [q for q in study.codebook.in_use if q.about in subjects and kind_of(q).labels(q)]


def is_seeker(talk: Conversation, turn: int) -> bool:
    return side(talk.turns[turn]["role"]) != SUPPORTER


def shares(work: MeasureRun, questions: Sequence[Question]) -> dict[int, dict[int, dict[int, Floats]]]:
    """By question, dialogue and turn (or WHOLE): each label's share of the votes. A later round's replace an
    earlier one's."""
    study = work.study
    found: dict[int, dict[int, dict[int, Floats]]] = {
        question.id: defaultdict(dict) for question in questions
    }
    for round in study.rounds.all():
        scope = Scope(study, round=round.name, rater=work.settings["rater"])
        turn_of = {pk: turn for pk, turn in round.items.values_list("pk", "turn") if turn is not None}
        for question in questions:
            given = scope.settled(scope.loaded[question.id])[0]
            for vote, own in zip(given.units[0], given.shares, strict=True):
                if (cell := cell_of(given.keys[given.cell[vote]])).candidate is None:
                    turn = turn_of.get(given.item[vote], WHOLE) if cell.turn is None else cell.turn
                    found[question.id][int(given.dialogue[vote])][turn] = own
    scope = Scope(study, rater=work.settings["rater"])
    raters = [scope.raters[question.id] for question in questions if question.id in scope.raters]
    work.notes += [
        trust.caveat(scope, rater, f"{study.codebook.by_id[rater.question].name} rests")["text"]
        for rater in raters
    ]
    return found
