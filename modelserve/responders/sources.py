"""A source names one writer. Findings compare replies by source, so two writers must never share one."""

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.jobs import runner
from annotation.models import Job, Study
from annotation.studies import candidates
from reviews.votes.strata import MISSING


def check_new_responder(study: Study, name: str, *, made_by: Job | None = None) -> None:
    if folded(name) in _responders(study, made_by):
        raise Refused(f"A responder has the name {quoted(name)} already. Changed settings make a new one.")
    if folded(name) in {*candidates.sources(study), *_of_own_replies(study)}:
        raise Refused(
            f"{quoted(name)} is the source of other replies, and this responder's would be counted with those. "
            "Give it another name."
        )


def check_replies(study: Study, source: str, own_source: str) -> None:
    """Before a responder's replies are added under `source`, and the dialogues' own under `own_source`."""
    by_responder = candidates.sources(study)
    if folded(source) in _of_own_replies(study) or not by_responder.get(folded(source), True):
        raise Refused(
            f"{quoted(source)} is also the source of replies that this responder did not write. "
            "Add it again under another name."
        )
    if folded(own_source) in {folded(source), *_responders(study)} or by_responder.get(folded(own_source)):
        raise Refused(f"{quoted(own_source)} is a responder. Give the dialogues' own replies another source.")


def _responders(study: Study, ignored: Job | None = None) -> set[str]:
    """With those that are still being tuned."""
    tuning = study.jobs.filter(kind="tune", state__in=runner.ACTIVE)
    planned = [job.params["name"] for job in tuning if job != ignored]
    return set(map(folded, [*study.responders.values_list("name", flat=True), *planned]))


def _of_own_replies(study: Study) -> set[str]:
    """What the dialogues' own replies are called, or will be once the runs under way have finished."""
    writing = study.jobs.filter(kind="respond", state__in=runner.ACTIVE)
    planned = [job.params["own_source"] for job in writing]
    return set(map(folded, [candidates.HUMAN, MISSING, *planned]))
