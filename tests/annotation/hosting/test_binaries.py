import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import rattler

from annotation.core.errors import Refused
from annotation.hosting import binaries


def install_inside_an_event_loop(prefix):
    """As happens once a browser test has started Playwright, whose loop then runs in the main thread."""

    async def install():
        return binaries.installed(prefix, ["rclone"], "rclone")

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, install()).result()


def test_download_inside_an_event_loop_reaches_the_installer_and_reports_its_error(tmp_path, monkeypatch):
    async def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(binaries, "CACHE", tmp_path)
    monkeypatch.setattr(rattler, "solve", offline)
    with pytest.raises(Refused, match="Could not download rclone: no network"):
        install_inside_an_event_loop(tmp_path / "rclone")


@pytest.mark.slow
def test_download_into_an_empty_cache_works_inside_an_event_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(binaries, "CACHE", tmp_path)
    assert (install_inside_an_event_loop(tmp_path / "rclone") / "rclone").is_file()
