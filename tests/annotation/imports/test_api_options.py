import pytest
from django.core.files.base import ContentFile

from annotation.imports import uploads
from tests.support import cast


@pytest.mark.parametrize("step", ["", "/preview"])
def test_misspelt_option_is_refused_and_nothing_starts(study, step):
    job = uploads.stage(study=study, files=[ContentFile(b"post,reply\nHello,Hi\n", "posts.csv")])
    response = cast.owner(study).post(f"imports/{job.pk}{step}", mask=["contacts"])
    job.refresh_from_db()
    assert (response.status_code, job.state) == (400, "draft")
    assert response.json()["detail"].startswith("An import has no option 'mask'.")
