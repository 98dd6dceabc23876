"""Puts a question to a language model, and reads its verdicts. One that cannot be read is missing."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.labels import raters
from annotation.models import Rater, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.scenes import Scene
from modelserve.classifiers import versions
from modelserve.judges import prompts
from modelserve.judges.examples import Examples
from modelserve.judges.prompts import PromptSubject
from modelserve.llm import json_output
from modelserve.llm.client import LlmClient
from modelserve.llm.requests import TOO_LONG, UNREADABLE, Reply, Request
from modelserve.text.features import Features
from modelserve.text.passages import Case

LONGEST_REASON = 2_000
# What a judge said of one cell, or why it said nothing.
Verdict = dict[str, Any] | str
Report = Callable[[float], None]


@dataclass
class Verdicts:
    said: versions.Suggestions = field(default_factory=dict)
    missing: dict[int, dict[str, str]] = field(default_factory=dict)


@dataclass
class Judge:
    question: Question
    settings: dict[str, Any]
    examples: Examples
    asker: LlmClient

    @classmethod
    def of(cls, rater: Rater, study: Study) -> Self:
        """To judge text of this study, which need not be the rater's own."""
        how = rater.settings
        question = rater.study.codebook_at(how["codebook_version"]).by_id[rater.question]
        examples = Examples.of(question, storage.snapshot(rater.folder), how)
        return cls(question, how, examples, LlmClient(studies_quoted(rater, study), how, f"rater {rater.pk}"))

    @cached_property
    def is_scored(self) -> bool:
        """Whether the options' probabilities are read off the model, with nothing written."""
        value = kind_of(self.question).schema(self.question, Scene([], {}))
        return self.asker.is_local and "enum" in value.get("items", value)

    def matters(self, cases: Sequence[Case]) -> list[PromptSubject]:
        how = {name: self.settings[name] for name in ("together", "seed")}
        return [matter for case in cases for matter in prompts.prompt_subjects(self.question, case, **how)]

    def requests(self, matters: Sequence[PromptSubject], features: Features | None = None) -> list[Request]:
        """One for each matter. Without features, the nearest examples give way to others of like size."""
        how, reasons = self.settings, self.settings["reasons"]
        picked = self.examples.pick(matters, features if how["examples"] == "nearest" else None)
        return [
            Request(
                matter.case.dialogue,
                prompts.messages(
                    self.question,
                    matter,
                    own,
                    guidelines=how["guidelines"],
                    reasons=reasons,
                    as_json=not self.is_scored,
                ),
                max_tokens=0 if self.is_scored and not reasons else how["max_tokens"],
                temperature=how["temperature"],
                seed=how["seed"],
                schema=None if self.is_scored else prompts.schema(self.question, matter, reasons=reasons),
                opening="Reason:" * (self.is_scored and reasons),
            )
            for matter, own in zip(matters, picked, strict=True)
        ]

    def foreseen(self, cases: Sequence[Case]) -> list[Request]:
        """All that would be asked about these, for an estimate."""
        requests = self.requests(matters := self.matters(cases))
        if not self.is_scored:
            return requests
        both = zip(matters, requests, strict=True)
        probes = [
            probe
            for matter, own in both
            for name in matter.names
            for probe in self._probes(own, matter, name, "")
        ]
        return (requests if self.settings["reasons"] else []) + probes

    def verdicts(self, cases: Sequence[Case], features: Features, report: Report) -> Verdicts:
        matters = self.matters(cases)
        requests = self.requests(matters, features)
        judged = (self._scored if self.is_scored else self._written)(matters, requests, report)
        found = Verdicts({case.item: {} for case in cases})
        for matter, request, (written, verdicts) in zip(matters, requests, judged, strict=True):
            reason = json_output.without_echo(written, request)
            for place, (cell, verdict) in enumerate(zip(matter.cells, verdicts, strict=True)):
                if isinstance(verdict, str):
                    found.missing.setdefault(matter.case.item, {})[cell.key] = verdict
                    continue
                if kind_of(self.question).compares_candidates:
                    verdict["value"] = kind_of(self.question).reorder(
                        verdict["value"], dict(enumerate(matter.order))
                    )
                    verdict["order"] = matter.order
                elif len(matter.cells) > 1:
                    verdict["place"] = place
                found.said[matter.case.item][cell.key] = verdict | (
                    {"reason": reason[:LONGEST_REASON]} if reason else {}
                )
        return found

    def _written(
        self, matters: list[PromptSubject], requests: list[Request], report: Report
    ) -> Iterator[tuple[str, list[Verdict]]]:
        for matter, reply in zip(matters, self.asker.ask(requests, report), strict=True):
            given = json_output.parse_fields(reply.text, bare=bool(kind_of(self.question).level))
            reason = given.get("reason")
            yield (
                reason.replace("\0", "") if isinstance(reason, str) else "",
                [reply.fault or self._heard(given.get(name.lower()), matter) for name in matter.names],
            )

    def _heard(self, raw: object, matter: PromptSubject) -> Verdict:
        question, kind = self.question, kind_of(self.question)
        try:
            value = None if raw is None else kind.parse_judge_output(question, raw, matter.shown)
        except Refused:
            return UNREADABLE
        if value is None or (
            question.options and any(question.option(each).retired for each in kind.marked(value))
        ):
            return UNREADABLE
        return {"value": value, "confidence": None}

    def _scored(
        self, matters: list[PromptSubject], requests: list[Request], report: Report
    ) -> Iterator[tuple[str, list[Verdict]]]:
        reasons = [Reply()] * len(matters)
        if self.settings["reasons"]:
            reasons = self.asker.ask(requests, lambda share: report(0.8 * share))
        probes = [
            [self._probes(request, matter, name, _without_answer(reason.text)) for name in matter.names]
            for matter, request, reason in zip(matters, requests, reasons, strict=True)
        ]
        start = 0.8 * self.settings["reasons"]
        flat = [probe for own in probes for of_cell in own for probe in of_cell]
        replies = iter(self.asker.ask(flat, lambda share: report(start + (1 - start) * share)))
        for matter, own, reason in zip(matters, probes, reasons, strict=True):
            yield (
                _without_answer(reason.text),
                [self._read_off(matter, each, [next(replies) for _ in each]) for each in own],
            )

    def _probes(self, request: Request, matter: PromptSubject, name: str, reason: str) -> list[Request]:
        """One that scores the options or, where several may apply, a yes or no for each."""
        before, whose = f"Reason: {reason}\n" * bool(reason), f" for reply {name}" * (name != "answer")
        asked = [
            (f"Answer{whose}:", kind_of(self.question).schema(self.question, matter.shown).get("enum", []))
        ]
        if kind_of(self.question).many:
            asked = [
                (f'Does "{o.name}" apply{whose}? Yes or No:', ["Yes", "No"])
                for o in self.question.offered
                if not o.exclusive
            ]
        return [
            replace(request, max_tokens=0, opening=before + opening, options=list(map(str, options)))
            for opening, options in asked
        ]

    def _read_off(self, matter: PromptSubject, probes: list[Request], replies: list[Reply]) -> Verdict:
        question, kind = self.question, kind_of(self.question)
        if any(reply.fault for reply in replies):
            return TOO_LONG
        if kind.many:
            plain = [option.id for option in question.offered if not option.exclusive]
            shares = {label: reply.probabilities[0] for label, reply in zip(plain, replies, strict=True)}
            rest = 1 - max(shares.values(), default=0)
            return raters.suggestion_cell(
                question, {option.id: shares.get(option.id, rest) for option in question.offered}
            )
        heard = [kind.parse_judge_output(question, option, matter.shown) for option in probes[0].options]
        shares = dict(zip(heard, replies[0].probabilities, strict=True))
        if kind.labels(question):
            return raters.suggestion_cell(question, shares)
        return {"value": kind.pick(question, shares), "confidence": round(max(shares.values()), 4)}


def studies_quoted(rater: Rater, study: Study) -> list[Study]:
    """The studies whose text a judge's prompts hold."""
    return [study, *[rater.study] * (rater.study != study and bool(rater.settings["examples"]))]


def _without_answer(reason: str) -> str:
    return re.split(r"\n\W*Answer\b", reason)[0].strip()
