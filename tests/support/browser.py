import os
import shutil
from contextlib import contextmanager
from unittest import mock

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=15_000)


@contextmanager
def chromium():
    # Playwright keeps an event loop running in this thread, which Django would take for async code.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"), sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield launched
        launched.close()


@contextmanager
def window(launched, url, person=None, **options):
    """A page, signed in if a person is given. A script's error, or a breach of the content policy, fails it."""
    context = launched.new_context(**{"base_url": url, "viewport": {"width": 1366, "height": 768}} | options)
    context.set_default_timeout(15_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    if person:
        sign_in(context, url, person)
    try:
        yield context.new_page()
    finally:
        context.close()
    assert not errors


def sign_in(context, url, person):
    session = person.client.cookies["congruence_session"].value
    context.add_cookies([{"name": "congruence_session", "value": session, "url": url}])


def open_desk(page, person):
    page.goto(f"{person.pages}label")
    expect(page.locator(".question.active")).to_be_visible()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def expect_answered(page, count):
    expect(page.locator("#saved")).to_have_text(f"{count} answered")


def lease_on(page):
    return page.locator("#desk").get_attribute("data-lease")


PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
