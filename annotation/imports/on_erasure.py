"""Keeps an erased dialogue's text from surviving in imports, or from coming back through one."""

from annotation.erasure.removal import AFTER_ERASURE, Notice
from annotation.imports import erased, uploads
from annotation.models import Dialogue, Job, Study


@AFTER_ERASURE.register
def erase_from_imports(dialogue: Dialogue, notice: Notice) -> None:
    erased.remember(dialogue, post_remains=bool(notice["duplicates"]))
    notice["uploads"] += uploads.discard(dialogue.study.jobs.all())
    _scrub_messages(dialogue.study)


def _scrub_messages(study: Study) -> None:
    """Drops the lists of problems from past imports, since they quote the files."""
    imports = uploads.imports_of(study)
    imports.exclude(error="").update(error="The details were erased with a dialogue.")
    for job in imports.filter(state=Job.State.DONE):
        job.result["message"] = job.result.get("message", "").split("\n")[0]
        job.save(update_fields=["result"])
