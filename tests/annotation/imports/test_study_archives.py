import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.core.errors import Refused
from annotation.models import Role, Study
from tests.support import cast

pytestmark = pytest.mark.django_db


def test_archive_on_the_new_study_page_is_restored_for_whoever_uploads_it():
    study = cast.study(cast.labelled(a=["Mild", "Severe"]))
    archive = SimpleUploadedFile("study-archive.zip", cast.export(study, "archive"))
    owner = cast.owner(study)
    form = {"name": "Moved", "file": archive, "overlap": 2, "mode": "auto"}
    response = owner.client.post("/new", form, follow=True)
    restored = Study.objects.get(name="Moved")
    assert "was restored" in response.text
    assert cast.exported(restored) == cast.exported(study)
    assert restored.members.get(user=owner.user).role == Role.OWNER


def test_archive_that_is_imported_into_a_study_is_sent_to_the_new_study_page():
    study = cast.study(cast.dialogues(2))
    with pytest.raises(Refused, match=r"archive of a whole study.*New study page"):
        cast.load(study, cast.export(study, "archive"), "study-archive.zip")
