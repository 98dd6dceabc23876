"""What it costs to refuse small files that stand for huge ones, and to import two awkward ones.

Each file goes through the real command, start-up included. Memory is the peak of the command and its children together.
Each is also uploaded on the pages of a real site, where memory is the peak of any one web worker, alone and with
the child process in which it reads a workbook or a Parquet file.
"""

import html
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support import cast, oversized
from tests.support.oversized import MB
from tests.support.site import MANAGE, Remote, Site, environment

# A command that passes either is killed, and fails the benchmark.
MAX_SECONDS = 300
MAX_MB = 2_000
ARRAY_MB = 196


class Outcome(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    errors: str


def measure(*arguments):
    began = time.perf_counter()
    peak_mb = 0
    with tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(
            [*MANAGE, *map(str, arguments)], env=environment(), stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak_mb = max(peak_mb, _resident_mb(process))
                if peak_mb > MAX_MB or time.perf_counter() - began > MAX_SECONDS:
                    for member in [*process.children(recursive=True), process]:
                        member.kill()
            time.sleep(0.01)
        errors.seek(0)
        outcome = Outcome(time.perf_counter() - began, peak_mb, process.returncode, errors.read())
    print(f"{Path(arguments[-1]).name}: {outcome.seconds:.1f} s, {peak_mb:.0f} MB", flush=True)
    return outcome


class PageOutcome(NamedTuple):
    seconds: float
    worker_mb: float
    with_children_mb: float
    text: str


def measure_upload(site, browser, page, field_name, path, **fields):
    """Sends a file with a page's form, and follows it to the page that results."""

    def upload():
        files = {field_name: (path.name, path.read_bytes())}
        # `requests` would leave the session's cookie out of a redirect.
        sent = browser.post(page, data=fields, files=files, allow_redirects=False)
        return browser.get(sent.headers["Location"]) if sent.is_redirect else sent

    web_workers = site.child("gunicorn").children()
    began = time.perf_counter()
    worker_mb = 0
    peak_mb = 0
    with ThreadPoolExecutor(1) as pool:
        response = pool.submit(upload)
        while not response.done():
            with suppress(psutil.NoSuchProcess):
                worker_mb = max(worker_mb, *(worker.memory_info().rss / MB for worker in web_workers))
                peak_mb = max(peak_mb, *map(_resident_mb, web_workers))
            time.sleep(0.01)
    outcome = PageOutcome(
        time.perf_counter() - began, worker_mb, peak_mb, html.unescape(response.result().text)
    )
    assert set(site.child("gunicorn").children()) >= set(web_workers), f"{path.name} ended a web worker"
    print(f"{path.name} on {page}: {outcome.seconds:.1f} s, {peak_mb:.0f} MB", flush=True)
    return outcome


def page_refusals(study, folder):
    """A codebook is uploaded for a new study, and a file of data both there and on the Import page."""
    owner = cast.owner(study)
    outcomes = []
    with Site.on_this_database() as site:
        browser = Remote(site.url, owner).browser
        for name, (_, refusal) in (oversized.DATA_FILES | oversized.CODEBOOKS).items():
            path = folder / name
            of_file = [
                measure_upload(site, browser, "/new", "file", path, name="Other", overlap=2, mode="auto")
            ]
            if name in oversized.DATA_FILES:
                of_file.append(measure_upload(site, browser, f"{owner.pages}import", "chosen", path))
            assert all(refusal in outcome.text for outcome in of_file), f"{name} was not refused"
            outcomes += of_file
    return outcomes


def _resident_mb(process):
    # Until a new child has started its own program, it shows its parent's memory.
    children = [child for child in process.children(recursive=True) if child.cmdline() != process.cmdline()]
    return sum(member.memory_info().rss for member in [process, *children]) / MB


def write_array(path):
    with path.open("w") as file:
        number = 0
        while file.tell() < ARRAY_MB * MB:
            turns = [{"role": role, "text": f"{number} {'word ' * 400}"} for role in ("seeker", "supporter")]
            file.write(("," if number else "[") + json.dumps({"id": number, "turns": turns}))
            number += 1
        file.write("]")


def run():
    study = cast.study()
    slug = study.slug
    refusals = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (build, refusal) in (oversized.DATA_FILES | oversized.CODEBOOKS).items():
            (path := Path(folder) / name).write_bytes(build())
            command = ["create", "other", "--codebook"] if name in oversized.CODEBOOKS else ["import", slug]
            refusals.append(measure("study", *command, path))
            assert refusal in refusals[-1].errors, refusals[-1]
        on_pages = page_refusals(study, Path(folder))
        (path := Path(folder) / "stray-cell.xlsx").write_bytes(
            oversized.xlsx(oversized.POSTS | {"Z1048576": "x"})
        )
        stray_cell = measure("study", "import", slug, path)
        write_array(path := Path(folder) / "array.json")
        array = measure("study", "import", slug, path)
    assert (stray_cell.status, array.status) == (0, 0), (stray_cell, array)
    return {
        "files_refused": len(refusals),
        "worst_refusal_s": max(outcome.seconds for outcome in refusals),
        "worst_refusal_mb": max(outcome.megabytes for outcome in refusals),
        "worst_page_refusal_s": max(outcome.seconds for outcome in on_pages),
        "worst_web_worker_mb": max(outcome.worker_mb for outcome in on_pages),
        "worst_web_worker_with_children_mb": max(outcome.with_children_mb for outcome in on_pages),
        "stray_cell_s": stray_cell.seconds,
        "stray_cell_mb": stray_cell.megabytes,
        "json_array_s": array.seconds,
        "json_array_mb": array.megabytes,
    }
