from contextlib import ExitStack

import pytest

from tests.support import browser


@pytest.fixture
def window(chromium, live_server):
    """Opens a browser window for a person."""
    with ExitStack() as stack:
        yield lambda person=None, **options: stack.enter_context(
            browser.window(chromium, live_server.url, person, **options)
        )


@pytest.fixture
def desk(window):
    """Opens the labelling screen for a person."""

    def opened(person, **options):
        page = window(person, **options)
        browser.open_desk(page, person)
        return page

    return opened
