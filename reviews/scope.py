"""Which answers a page of figures is about, and how it splits them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from annotation.errors import Refused, quoted
from annotation.models import Round, Study
from reviews import ballots
from reviews.ballots import Ballots
from reviews.strata import Splitter


@dataclass
class Scope:
    study: Study
    answers: str = "clean"
    # A round's name. Empty for the one with the most answers.
    round: str = ""
    question: str = ""
    # Strata, named as in reviews.strata.
    by: str = ""
    within: str = ""
    # plain, linear or quadratic. Empty for quadratic on ratings and plain on the rest.
    weights: str = ""
    # The width of interval that the reader would be content with.
    width: float = 0.1

    @property
    def clean(self) -> bool:
        return self.answers == "clean"

    @cached_property
    def chosen_round(self) -> Round:
        if not self.round:
            return ballots.busiest_round(self.study)
        if found := self.study.rounds.filter(name__iexact=self.round).first():
            return found
        raise Refused(f"The study has no round called {quoted(self.round)}.")

    @cached_property
    def loaded(self) -> dict[int, Ballots]:
        return ballots.load(self.study, clean=self.clean, round=self.chosen_round)

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.study, self.loaded)

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(self.study.members.values_list("pk", "name"))

    @property
    def asked(self) -> list[Ballots]:
        """The chosen question, or all that are in use or have answers."""
        if self.question:
            return [self.loaded[self.study.codebook.named(self.question).id]]
        in_use = self.study.codebook.asked(self.chosen_round.questions)
        return [each for each in self.loaded.values() if len(each) or each.question in in_use]

    @cached_property
    def _browse(self) -> str:
        return (
            f"{reverse('browse', args=[self.study.slug])}?round={self.chosen_round.pk}"
            + "&clean_only=1" * self.clean
        )

    def link(self, given: Ballots, label: int | None = None, **filters: Any) -> str:
        """To the items behind a figure."""
        answer = f"{given.question.id}" + ("" if label is None else f":{label}")
        return f"{self._browse}&{urlencode({'answer': answer} | filters)}"
