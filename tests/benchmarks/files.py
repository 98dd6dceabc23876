"""Import and export by command, as whole processes, start-up included, beside Potato loading the same dialogues.

`import_ratio` is Potato's time over ours. `answers_ratio` and `csv_answers_ratio` are the time with two answers for
each dialogue over the time without. BENCHMARK_ITEMS sets the number of dialogues.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from annotation.models import Answer
from tests.benchmarks import _peers, _synthetic
from tests.support import cast, site

DIALOGUES = int(os.environ.get("BENCHMARK_ITEMS", "100000"))


def timed(*arguments):
    """Seconds, and the process's peak memory in MB."""
    start = time.perf_counter()
    command = [*site.MANAGE, "study", *map(str, arguments)]
    process = subprocess.Popen(command, env=site.environment(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def run():
    runs = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for slug in ("plain", "answered", "table"):
            cast.study(codebook=_synthetic.CODEBOOK, slug=slug)
        _synthetic.write(folder / "in.jsonl", _synthetic.dialogues(DIALOGUES))
        runs["import"] = timed("import", "plain", folder / "in.jsonl")
        _synthetic.write(folder / "in.jsonl", _synthetic.answered(_synthetic.dialogues(DIALOGUES)))
        runs["import_with_answers"] = timed("import", "answered", folder / "in.jsonl")
        runs["export"] = timed("export", "answered", "--output", folder / "out.jsonl")
        with (folder / "out.jsonl").open("rb") as file:
            assert sum(line.count(b'"annotator"') for line in file) == 2 * DIALOGUES
        runs["export_csv"] = timed("export", "answered", "--format", "csv", "--output", folder / "out.csv")
        runs["import_csv_with_answers"] = timed("import", "table", folder / "out.csv")
        assert Answer.objects.filter(member__study__slug="table").count() == 2 * DIALOGUES
    figures = {f"{name}_s": seconds for name, (seconds, _) in runs.items()}
    figures["potato_import_s"] = _peers.potato_load_seconds(DIALOGUES)
    return figures | {
        "import_ratio": figures["potato_import_s"] / figures["import_s"],
        "answers_ratio": figures["import_with_answers_s"] / figures["import_s"],
        "csv_answers_ratio": figures["import_csv_with_answers_s"] / figures["import_s"],
        "peak_mb": max(mb for _, mb in runs.values()),
    }
