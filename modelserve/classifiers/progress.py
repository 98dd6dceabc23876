"""Counts the items that a job has labelled, over all its attempts."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db import transaction

from annotation.jobs.runner import Run
from annotation.labels import raters
from annotation.models import Rater
from modelserve.classifiers.versions import Suggestions


class LabelledCount:
    def __init__(self, run: Run[Any], remaining: int) -> None:
        self.run = run
        self.done: int = run.job.result.get("items", 0)
        self.total = self.done + remaining

    def stage(self, verb: str, size: int) -> Callable[[float], None]:
        """Begins a batch of this size, and returns a function to call with the share of it that is done."""

        def report(share: float) -> None:
            done = self.done + share * size
            self.run.report(f"{verb} {int(done):,} of {self.total:,}", done / self.total)

        report(0)
        return report

    @transaction.atomic
    def save(self, rater: Rater, suggestions: Suggestions, missing: Mapping[int, dict[str, str]]) -> None:
        """Stores a batch. The count is committed with it, so the count is right wherever the job stops."""
        raters.suggest(rater=rater, suggestions=suggestions.items(), missing=missing)
        self.run.confirm()
        self.done += len(suggestions)
        self.run.save(result={"items": self.done})
