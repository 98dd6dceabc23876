"""No copy of a user's file outlives the process that made it."""

import subprocess
import sys

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import RequestFactory
from django.urls import reverse

from annotation.core import scratch
from annotation.imports import uploads
from tests.support import cast, oversized
from tests.support.site import environment

UNPACK_AND_DIE = """
import os, signal, sys
from pathlib import Path
from annotation.imports import sources
with sources.expanded([sources.Source("f.zip", Path(sys.argv[1]))]) as files:
    print(files[0].path, end="", flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_what_a_killed_import_unpacked_is_swept_and_a_running_ones_is_not(tmp_path):
    (tmp_path / "f.zip").write_bytes(oversized.zipped({"posts.csv": "text\nCall 555-0199"}))
    (temporary := tmp_path / "temporary").mkdir()
    with scratch.folder() as in_use:
        killed = subprocess.run(
            [sys.executable, "-c", UNPACK_AND_DIE, tmp_path / "f.zip"],
            env=environment(TMPDIR=str(temporary), DJANGO_SETTINGS_MODULE="annotation.config.settings"),
            capture_output=True,
            text=True,
        )
        assert killed.stdout.startswith(str(settings.SCRATCH_ROOT)), killed.stderr
        assert not any(temporary.iterdir())
        scratch.sweep()
        assert list(settings.SCRATCH_ROOT.iterdir()) == [in_use]
    assert not in_use.exists()


def test_large_upload_is_spooled_to_a_file_with_no_name():
    content = b"a" * (settings.FILE_UPLOAD_MAX_MEMORY_SIZE + 1)
    request = RequestFactory().post("/", {"file": SimpleUploadedFile("posts.csv", content)})
    with request.FILES["file"] as upload:
        assert (upload.name, upload.size, upload.read()) == ("posts.csv", len(content), content)
        assert isinstance(upload.file.name, int)
        assert not any(settings.SCRATCH_ROOT.iterdir())


@pytest.mark.django_db
def test_upload_that_was_cut_short_cannot_be_imported_and_is_known_to_the_sweep():
    class Interrupted(ContentFile):
        def chunks(self, chunk_size=None):
            yield b"text\nCall 555"
            raise KeyboardInterrupt

    study = cast.study()
    with pytest.raises(KeyboardInterrupt):
        uploads.stage(study=study, files=[Interrupted(b"", "posts.csv")])
    [stored_name] = study.jobs.get().params["stored"]
    assert default_storage.exists(stored_name)
    assert not uploads.waiting(study).exists()
    assert uploads.discard(study.jobs.all()) == ["posts.csv"]


@pytest.mark.django_db
def test_large_upload_is_stored_whole_from_the_page_and_the_api():
    content = b"text\n" + b"word " * settings.FILE_UPLOAD_MAX_MEMORY_SIZE
    study = cast.study()
    owner = cast.owner(study)
    owner.client.post(reverse("upload", args=[study.slug]), {"chosen": SimpleUploadedFile("f.csv", content)})
    owner.client.post(f"{owner.api}imports", {"files": SimpleUploadedFile("f.csv", content)})
    stored_names = [job.params["stored"][0] for job in uploads.waiting(study)]
    assert [default_storage.size(name) for name in stored_names] == [len(content)] * 2
