import io
import zipfile

import orjson
import pytest

from tests.support import cast


@pytest.mark.django_db
def test_archive_holds_nothing_that_depends_on_a_masked_word():
    def archived_dialogue(slug, address):
        study = cast.study(slug=slug)
        cast.load(study, [{"turns": [{"role": "seeker", "text": f"Write to {address}"}]}], masks=["emails"])
        with zipfile.ZipFile(io.BytesIO(cast.export(study, "archive"))) as archive:
            return orjson.loads(archive.read("dialogue.jsonl")) | {"id": 0, "study_id": 0}

    assert archived_dialogue("one", "a@example.org") == archived_dialogue("two", "b@example.org")
