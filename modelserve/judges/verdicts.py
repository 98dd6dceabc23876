"""Puts a question to a language model and reads its verdicts. A verdict that cannot be read is recorded as missing.

There are two ways to get a verdict. A local model *scores* a question that has fixed options: each option's probability
is read off the model by a request called a probe. In every other case the model *writes* its answer as JSON,
and an endpoint may give the options' probabilities with it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.labels import raters
from annotation.models import Rater, Study
from annotation.schema.codebook import Question
from annotation.schema.kinds import kind_of
from annotation.schema.kinds.base import Value
from annotation.schema.scenes import Scene
from annotation.schema.suggestions import SuggestedCell, SuggestedCells
from modelserve.judges import prompts
from modelserve.judges.examples import Examples
from modelserve.judges.prompts import PromptSubject
from modelserve.judges.settings import JudgeSettings, quotes_own_study, require_whole_prompt, settings_of
from modelserve.llm import json_output
from modelserve.llm.client import LlmClient, owner_name
from modelserve.llm.requests import TOO_LONG, UNREADABLE, Reply, ReportProgress, Request
from modelserve.text.features import Features
from modelserve.text.passages import Case

MAX_REASON_CHARACTERS = 2_000
# The share of a scoring judge's time that goes on writing its reasons, if it gives any.
REASONS_SHARE = 0.8
# What a judge said about one cell, or the fault that kept it from saying anything.
Verdict = SuggestedCell | str


@dataclass
class Verdicts:
    """Both are keyed by item id, then by cell key."""

    suggestions: dict[int, SuggestedCells] = field(default_factory=dict)
    missing: dict[int, dict[str, str]] = field(default_factory=dict)


@dataclass
class Judge:
    question: Question
    settings: JudgeSettings
    examples: Examples
    llm: LlmClient

    @classmethod
    def from_rater(cls, rater: Rater, study: Study) -> Self:
        """`study` is the one whose text will be judged, which need not be the rater's own."""
        require_whole_prompt(rater)
        settings = settings_of(rater)
        question = rater.study.codebook_at(settings["codebook_version"]).by_id[rater.question]
        examples = Examples.from_snapshot(question, storage.snapshot(rater.folder), settings)
        llm = LlmClient(studies_quoted(rater, study), settings, owner_name(rater))
        return cls(question, settings, examples, llm)

    @cached_property
    def is_scored(self) -> bool:
        """Whether the options' probabilities are read off the model, so that it writes no answer."""
        schema = kind_of(self.question).schema(self.question, Scene([], {}))
        return self.llm.is_local and "enum" in schema.get("items", schema)

    def subjects(self, cases: Sequence[Case]) -> list[PromptSubject]:
        together = self.settings["together"]
        seed = self.settings["seed"]
        return [
            subject
            for case in cases
            for subject in prompts.prompt_subjects(self.question, case, together=together, seed=seed)
        ]

    def requests(self, subjects: Sequence[PromptSubject], features: Features | None = None) -> list[Request]:
        """One request for each subject. Without `features`, the first examples stand in for the nearest ones."""
        examples = self.examples.pick(subjects, features if self.settings["examples"] == "nearest" else None)
        return [self._request(subject, texts) for subject, texts in zip(subjects, examples, strict=True)]

    def _request(self, subject: PromptSubject, examples: Sequence[str]) -> Request:
        reasons = self.settings["reasons"]
        messages = prompts.messages(
            self.question,
            subject,
            examples,
            guidelines=self.settings["guidelines"],
            reasons=reasons,
            as_json=not self.is_scored,
        )
        return Request(
            subject.case.dialogue,
            messages,
            max_tokens=0 if self.is_scored and not reasons else self.settings["max_tokens"],
            temperature=self.settings["temperature"],
            seed=self.settings["seed"],
            schema=None if self.is_scored else prompts.answer_schema(self.question, subject, reasons=reasons),
            opening="Reason:" if self.is_scored and reasons else "",
        )

    def expected_requests(self, cases: Sequence[Case]) -> list[Request]:
        """Everything that judging these cases would ask, for an estimate."""
        return self.expected_requests_about(self.subjects(cases))

    def expected_requests_about(self, subjects: Sequence[PromptSubject]) -> list[Request]:
        requests = self.requests(subjects)
        if not self.is_scored:
            return requests
        probes = [
            probe
            for subject, request in zip(subjects, requests, strict=True)
            for answer_key in subject.answer_keys
            for probe in self._probes(request, subject, answer_key, reason="")
        ]
        return requests + probes if self.settings["reasons"] else probes

    def verdicts(self, cases: Sequence[Case], features: Features, report: ReportProgress) -> Verdicts:
        """It has suggestions for every case, even one about which there was nothing to ask."""
        verdicts = self.verdicts_about(self.subjects(cases), features, report)
        verdicts.suggestions = {case.item: verdicts.suggestions.get(case.item, {}) for case in cases}
        return verdicts

    def verdicts_about(
        self, subjects: list[PromptSubject], features: Features, report: ReportProgress
    ) -> Verdicts:
        kind = kind_of(self.question)
        requests = self.requests(subjects, features)
        ask = self._ask_for_scores if self.is_scored else self._ask_for_json
        answers = ask(subjects, requests, report)
        verdicts = Verdicts({subject.case.item: {} for subject in subjects})
        for subject, request, (raw_reason, cell_verdicts) in zip(subjects, requests, answers, strict=True):
            reason = json_output.without_echo(raw_reason, request)
            for position, (cell, verdict) in enumerate(zip(subject.cells, cell_verdicts, strict=True)):
                if isinstance(verdict, str):
                    verdicts.missing.setdefault(subject.case.item, {})[cell.key] = verdict
                    continue
                if kind.compares_candidates:
                    verdict["value"] = kind.reorder(verdict["value"], dict(enumerate(subject.order)))
                    verdict["order"] = subject.order
                elif len(subject.cells) > 1:
                    verdict["place"] = position
                if reason:
                    verdict["reason"] = reason[:MAX_REASON_CHARACTERS]
                verdicts.suggestions[subject.case.item][cell.key] = verdict
        return verdicts

    def _ask_for_json(
        self, subjects: list[PromptSubject], requests: list[Request], report: ReportProgress
    ) -> Iterator[tuple[str, list[Verdict]]]:
        """Yields each subject's reason, and a verdict for each of its cells."""
        for subject, reply in zip(subjects, self.llm.ask(requests, report), strict=True):
            fields = json_output.parse_fields(reply.text, allow_bare=bool(kind_of(self.question).level))
            reason = fields.get("reason")
            verdicts = [
                reply.fault
                or self._parse(fields.get(key.lower()), reply.option_probabilities.get(key, {}), subject)
                for key in subject.answer_keys
            ]
            yield reason.replace("\0", "") if isinstance(reason, str) else "", verdicts

    def _parse(
        self, raw: object, option_probabilities: Mapping[str, float], subject: PromptSubject
    ) -> Verdict:
        question = self.question
        kind = kind_of(question)
        try:
            value = None if raw is None else kind.parse_judge_output(question, raw, subject.shuffled_scene)
        except Refused:
            return UNREADABLE
        if value is None:
            return UNREADABLE
        if question.options and any(question.option(label).retired for label in kind.marked(value)):
            return UNREADABLE
        probabilities = self._by_value(option_probabilities, subject)
        if probabilities and probabilities.get(value):
            return self._with_probabilities(value, probabilities)
        return {"value": value, "confidence": None}

    def _by_value(
        self, option_probabilities: Mapping[str, float], subject: PromptSubject
    ) -> dict[Value, float]:
        kind = kind_of(self.question)
        return {
            kind.parse_judge_output(self.question, option, subject.shuffled_scene): probability
            for option, probability in option_probabilities.items()
        }

    def _with_probabilities(self, value: Value, probabilities: Mapping[Value, float]) -> SuggestedCell:
        """The value need not be the likeliest, since a judge with a temperature draws its answer."""
        if kind_of(self.question).labels(self.question):
            return raters.suggestion_cell(self.question, probabilities, leaning={value: 1})
        return {"value": value, "confidence": round(probabilities[value], 4)}

    def _ask_for_scores(
        self, subjects: list[PromptSubject], requests: list[Request], report: ReportProgress
    ) -> Iterator[tuple[str, list[Verdict]]]:
        """Yields each subject's reason, and a verdict for each of its cells. The probes follow on from the reason."""
        reasons = [""] * len(subjects)
        start = 0.0
        if self.settings["reasons"]:
            written = self.llm.ask(requests, lambda share: report(REASONS_SHARE * share))
            reasons = [_without_answer(reply.text) for reply in written]
            start = REASONS_SHARE
        probes_by_subject = [
            [self._probes(request, subject, answer_key, reason) for answer_key in subject.answer_keys]
            for subject, request, reason in zip(subjects, requests, reasons, strict=True)
        ]
        all_probes = [probe for by_cell in probes_by_subject for probes in by_cell for probe in probes]
        replies = iter(self.llm.ask(all_probes, lambda share: report(start + (1 - start) * share)))
        for subject, by_cell, reason in zip(subjects, probes_by_subject, reasons, strict=True):
            yield (
                reason,
                [self._from_scores(subject, probes, [next(replies) for _ in probes]) for probes in by_cell],
            )

    def _probes(
        self, request: Request, subject: PromptSubject, answer_key: str, reason: str
    ) -> list[Request]:
        """One request that scores the options or, where several options may apply, a yes-or-no request for each."""
        kind = kind_of(self.question)
        reason_line = f"Reason: {reason}\n" if reason else ""
        for_reply = "" if answer_key == "answer" else f" for reply {answer_key}"
        if kind.many:
            options = ["Yes", "No"]
            openings = [
                f'Does "{option.name}" apply{for_reply}? Yes or No:'
                for option in self.question.offered
                if not option.exclusive
            ]
        else:
            options = list(map(str, kind.schema(self.question, subject.shuffled_scene).get("enum", [])))
            openings = [f"Answer{for_reply}:"]
        return [
            replace(request, max_tokens=0, opening=reason_line + opening, options=options)
            for opening in openings
        ]

    def _from_scores(self, subject: PromptSubject, probes: list[Request], replies: list[Reply]) -> Verdict:
        question = self.question
        kind = kind_of(question)
        if any(reply.fault for reply in replies):
            return TOO_LONG
        if kind.many:
            probed = [option.id for option in question.offered if not option.exclusive]
            p_yes = {label: reply.probabilities[0] for label, reply in zip(probed, replies, strict=True)}
            p_exclusive = 1 - max(p_yes.values(), default=0)
            return raters.suggestion_cell(
                question, {option.id: p_yes.get(option.id, p_exclusive) for option in question.offered}
            )
        by_option = dict(zip(probes[0].options, replies[0].probabilities, strict=True))
        probabilities = self._by_value(by_option, subject)
        return self._with_probabilities(kind.pick(question, probabilities), probabilities)


def studies_quoted(rater: Rater, study: Study) -> list[Study]:
    """The studies whose text a judge's prompts hold: the one that is judged, and the one that its examples are from."""
    if rater.study != study and quotes_own_study(rater):
        return [study, rater.study]
    return [study]


def _without_answer(reason: str) -> str:
    return re.split(r"\n\W*Answer\b", reason)[0].strip()
