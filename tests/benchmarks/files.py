"""Import and export by command, as whole processes, start-up included. FILES_SCALE=10 gives ten times the size."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from tests.benchmarks import _synthetic
from tests.support import cast, site

DIALOGUES = 100_000 * int(os.environ.get("FILES_SCALE", 1))


def timed(*arguments):
    """Seconds, and the process's peak memory in MB."""
    start = time.perf_counter()
    command = [*site.MANAGE, "study", *map(str, arguments)]
    process = subprocess.Popen(command, env=site.environment(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def run():
    with tempfile.TemporaryDirectory() as name:
        folder, found = Path(name), {}
        for slug in ("plain", "answered", "table"):
            cast.study(codebook=_synthetic.CODEBOOK, slug=slug)
        found["import"] = timed(
            "import", "plain", _synthetic.write(folder / "in.jsonl", _synthetic.dialogues(DIALOGUES))
        )
        _synthetic.write(folder / "in.jsonl", _synthetic.answered(_synthetic.dialogues(DIALOGUES)))
        found["import_with_answers"] = timed("import", "answered", folder / "in.jsonl")
        found["export"] = timed("export", "answered", "--output", folder / "out.jsonl")
        with (folder / "out.jsonl").open("rb") as file:
            assert sum(line.count(b'"annotator"') for line in file) == 2 * DIALOGUES
        found["export_csv"] = timed("export", "answered", "--format", "csv", "--output", folder / "out.csv")
        found["import_csv_with_answers"] = timed("import", "table", folder / "out.csv")
    return {f"{name}_s": seconds for name, (seconds, _) in found.items()} | {
        "peak_mb": max(mb for _, mb in found.values())
    }
