"""Recognises a study's archive among uploads. The app that writes archives registers how to restore one."""

import zipfile
from pathlib import Path
from typing import Protocol

from django.contrib.auth.models import User
from django.db import transaction

from annotation.access import members
from annotation.core.hooks import Hook
from annotation.imports import sources
from annotation.imports.sources import Source
from annotation.models import Role, Study
from annotation.studies import setup


class Restore(Protocol):
    def __call__(self, *, slug: str, path: Path) -> Study: ...


RESTORE: Hook[Restore] = Hook()


def is_archive(source: Source) -> bool:
    if not zipfile.is_zipfile(source.path):
        return False
    try:
        with sources.opened_zip(source) as archive:
            return sources.holds_study(archive)
    except sources.ARCHIVE_ERRORS:
        return False


@transaction.atomic
def restore(*, path: Path, name: str, owner: User) -> Study:
    """Makes a new study of an archive. It keeps the archive's settings, and gains this owner."""
    [restore_archive] = RESTORE
    study = restore_archive(slug=setup.free_slug(name), path=path)
    study.name = name
    study.save(update_fields=["name"])
    members.admit(study=study, user=owner, role=Role.OWNER)
    return study
