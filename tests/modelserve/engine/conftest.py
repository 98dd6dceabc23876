import pytest

from tests.support import models


@pytest.fixture
def like_a_gpu():
    pytest.importorskip("bitsandbytes")
    with models.like_a_gpu():
        yield
