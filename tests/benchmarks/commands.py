"""Whole commands, start-up included, on the shapes of the `pages` benchmark. BENCHMARK_SHAPES picks shapes."""

import tempfile
import time
from pathlib import Path

from annotation.db import sql
from tests.benchmarks import _shapes
from tests.support.site import manage

COMMANDS = {
    "agreement": "agreement {slug}",
    "trust": "trust {slug}",
    "report": "report {slug} --output {out}",
    **{
        name: f"study export {{slug}} --format {name} --output {{out}}.zip"
        for name in ("jsonl", "csv", "parquet", "xlsx", "dataset", "archive")
    },
    "restore": "study restore copy {out}.zip",
    "backup": "backup {out}",
    "erase": "study erase {slug} d0",
    "undo": "study undo {slug}",
}


def run():
    found = {}
    for shape in _shapes.wanted():
        study = _shapes.study(shape)
        sql.rows("VACUUM ANALYZE")
        with tempfile.TemporaryDirectory() as folder:
            for name, command in COMMANDS.items():
                began = time.perf_counter()
                result = manage(
                    *(word.format(slug=study.slug, out=Path(folder) / "out") for word in command.split())
                )
                assert result.returncode == 0, result.stderr
                found[f"{shape}_{name}_s"] = time.perf_counter() - began
                print(shape, name, round(found[f"{shape}_{name}_s"], 1), flush=True)
        sql.rows("TRUNCATE annotation_study CASCADE")
    return found
