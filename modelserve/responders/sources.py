"""A source names one writer. Findings compare replies by source, so two writers must never share one."""

from annotation.core.errors import Refused, quoted
from annotation.core.text import folded
from annotation.jobs import runner
from annotation.models import Job, Study
from annotation.studies import candidates
from modelserve.responders import job_names
from reviews.votes.strata import MISSING


def check_new_responder(study: Study, name: str, *, made_by: Job | None = None) -> None:
    if folded(name) in _responder_names(study, made_by):
        raise Refused(f"A responder has the name {quoted(name)} already. Changed settings make a new one.")
    if folded(name) in {*candidates.sources(study), *_own_reply_sources(study)}:
        raise Refused(
            f"{quoted(name)} is the source of other replies, and this responder's would be counted with those. "
            "Give it another name."
        )


def check_replies(study: Study, source: str, own_source: str) -> None:
    """Checks that a responder's replies can be added under `source`, and the dialogues' own under `own_source`."""
    is_responder_by_source = candidates.sources(study)
    if folded(source) in _own_reply_sources(study) or not is_responder_by_source.get(folded(source), True):
        raise Refused(
            f"{quoted(source)} is also the source of replies that this responder did not write. "
            "Add it again under another name."
        )
    if folded(own_source) in {folded(source), *_responder_names(study)} or is_responder_by_source.get(
        folded(own_source)
    ):
        raise Refused(f"{quoted(own_source)} is a responder. Give the dialogues' own replies another source.")


def _responder_names(study: Study, ignored: Job | None = None) -> set[str]:
    """The names of the study's responders, including those that are still being tuned."""
    tuning_jobs = study.jobs.filter(kind=job_names.TUNE, state__in=runner.ACTIVE)
    planned = [job.params["name"] for job in tuning_jobs if job != ignored]
    return set(map(folded, [*study.responders.values_list("name", flat=True), *planned]))


def _own_reply_sources(study: Study) -> set[str]:
    """What the dialogues' own replies are called, or will be once the runs under way have finished."""
    generating_jobs = study.jobs.filter(kind=job_names.GENERATE, state__in=runner.ACTIVE)
    planned = [job.params["own_source"] for job in generating_jobs]
    return set(map(folded, [candidates.HUMAN, MISSING, *planned]))
