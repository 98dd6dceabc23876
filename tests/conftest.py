import pytest

from annotation.hosting import postgres
from tests.support import cast
from tests.support.site import Site


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    with postgres.running():
        yield


@pytest.fixture
def study(db):
    """Twelve working dialogues under the example codebook, with overlap 2."""
    return cast.study(cast.dialogues(12))


@pytest.fixture
def site(transactional_db):
    """`manage.py up` on the tests' database: gunicorn, Redis and the workers."""
    with Site.on_this_database() as running:
        yield running


@pytest.fixture(scope="session")
def chromium():
    from tests.support import browser

    with browser.chromium() as launched:
        yield launched
