"""Sends a random sample of a comparison's replies to annotators, and reads back what they said."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from annotation.codebooks import adopting, editing
from annotation.core.errors import Refused
from annotation.core.text import draw
from annotation.models import Job, Responder, Round
from annotation.schema import codebook_files
from annotation.schema.cells import cell_of
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.studies import candidates
from modelserve.llm.requests import Reply
from modelserve.responders import sources, writing
from modelserve.responders.evaluation.replies import SIDES
from modelserve.responders.writing import ReplyWriter
from modelserve.text import posts
from modelserve.text.posts import Post
from reviews.findings import derived
from reviews.statistics.arrays import Floats
from reviews.votes.ballots import Ballots
from reviews.votes.scope import Scope


def written(job: Job, dialogue_ids: list[int]) -> list[tuple[Post, list[Reply]]]:
    """Each of these prompts that is still in the study, with its reply before and after."""
    given, found = list(posts.read(dialogue_ids)), []
    for side in SIDES:
        writer = ReplyWriter(Responder.objects.get(pk=job.params[side]), job.study)
        found.append(writer.asker.kept(writer.requests(given)))
    return [
        (post, [writing.finished(before), writing.finished(after)])
        for post, before, after in zip(given, *found, strict=True)
        if before and after
    ]


def send(*, job: Job, size: int) -> Round:
    study = job.study
    with editing.changing(study):
        job.refresh_from_db(fields=["result"])
        if "blind" in job.result:
            raise Refused("A sample of this comparison has been sent already.")
        ids = sorted((pk for pk, _ in job.result["dialogues"]), key=lambda pk: draw(study.seed, job.pk, pk))
        for name in job.result["names"]:
            sources.check_replies(study, name, own_source="")
        replies = {
            post.dialogue: [
                writing.candidate(name, post, reply)
                for name, reply in zip(job.result["names"], own, strict=True)
            ]
            for post, own in written(job, ids[:size])
        }
        if not replies:
            raise Refused("These dialogues are no longer in the study.")
        asked = adopting.adopt(
            study, [*(_about_a_reply(each["question"]) for each in job.result["raters"]), _preference(job)]
        )
        places = candidates.append(replies)
        # They stay, since the sample must be a random one of what the responders wrote.
        refusals = sum("refusal" in reply["meta"] for pair in replies.values() for reply in pair)
        round = candidates.new_round(
            study,
            " against ".join(reversed(job.result["names"])),
            f"a seeded random sample of {len(places):,} of the {len(ids):,} prompts of a comparison"
            + f", in which {refusals:,} of the replies read as refusals to help" * bool(refusals),
            places,
            shown=places,
            questions=list(dict.fromkeys(question.id for question in asked)),
        )
        job.result["blind"] = {
            "round": round.pk,
            "questions": [q.id for q in asked],
            "places": [[pk, *own] for pk, own in places.items()],
        }
        job.save(update_fields=["result"])
    return round


def _about_a_reply(data: dict[str, Any]) -> Question:
    return Question.model_validate(data | {"about": "reply", "role": None, "when": None})


def _preference(job: Job) -> Question:
    own = [
        question
        for question in job.study.codebook.in_use
        if kind_of(question).compares_candidates and not question.when
    ]
    return own[-1] if own else codebook_files.builtins()["incongruent-positivity"].named("preference")


@dataclass
class HumanRatings:
    """The clean answers of a comparison's blind round. Rows are its prompts, and NaN is no answer."""

    job: Job
    dialogues: list[int]

    @cached_property
    def scope(self) -> Scope:
        return Scope(
            self.job.study, round=self.job.study.rounds.get(pk=self.job.result["blind"]["round"]).name
        )

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        return {pk: own for pk, *own in self.job.result["blind"]["places"]}

    def votes(self, number: int) -> Ballots:
        """On the question of one of the comparison's raters or, last of all, the preference."""
        return self.scope.settled(self.scope.loaded[self.job.result["blind"]["questions"][number]])[0]

    def combined(self, name: str) -> Ballots | None:
        return next(
            (each.votes for each in derived.derived_findings(self.scope) if each.votes.question.name == name),
            None,
        )

    def shares(self, given: Ballots, worth: Floats) -> Floats:
        """A column for each side: the mean vote, where each of the question's labels is worth so much."""
        found, row = np.full((len(self.dialogues), 2), np.nan), {pk: n for n, pk in enumerate(self.dialogues)}
        for vote, share in zip(given.units[0], given.shares @ worth, strict=True):
            dialogue, candidate = int(given.dialogue[vote]), cell_of(given.keys[given.cell[vote]]).candidate
            if dialogue in row and candidate is not None:
                found[row[dialogue], self._places[dialogue].index(candidate)] = share
        return found

    def preferences(self) -> tuple[Floats, list[int]]:
        """For each prompt that has answers, the shares that chose before, after and no one of the two; and its row."""
        given, row = self.votes(-1), {pk: n for n, pk in enumerate(self.dialogues)}
        counts = np.zeros((len(self.dialogues), 3))
        for dialogue, label in zip(given.dialogue.tolist(), given.label, strict=True):
            places, value = self._places[dialogue], given.values[label]
            counts[row[dialogue], places.index(value) if value in places else 2] += 1
        answered = np.flatnonzero(counts.sum(axis=1))
        return counts[answered] / counts[answered].sum(axis=1, keepdims=True), answered.tolist()
