"""Tells an endpoint that is failing from a few prompts that fail."""

from dataclasses import dataclass, field

from annotation.jobs import runner
from modelserve.llm.requests import FAILURES, TOO_LONG, EndpointDown, Reply, Request

# It is under the size of a judge's trial, so that a trial in which nothing works says why.
MAX_FAILURES_IN_A_ROW = 8


@dataclass
class FailureStreak:
    """It takes replies in the order of their requests. Failures are often quicker or slower than answers, and would
    bunch together in the order of arrival."""

    endpoint: str
    # The dialogues whose requests have failed since the last answer. A request that quotes none stands for itself.
    subjects: set[int | str] = field(default_factory=set)

    def add(self, request: Request, reply: Reply, *, has_failed_before: bool) -> None:
        """A request that has failed before does not count again, so that a resumed run always gets further."""
        if reply.fault not in FAILURES:
            # A prompt that was too long may never have been sent.
            if reply.fault != TOO_LONG:
                self.subjects.clear()
            return
        runner.log_once(f"The endpoint {self.endpoint} {reply.problem}")
        if not has_failed_before:
            self.subjects.add(request.dialogue or repr(request))
        if len(self.subjects) >= MAX_FAILURES_IN_A_ROW:
            raise EndpointDown(
                self.endpoint,
                f"failed on {len(self.subjects)} items in a row. The last time, it {reply.problem}",
            )
