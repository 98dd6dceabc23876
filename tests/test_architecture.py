"""What docs/architecture.md promises about where things are decided."""

import re
from pathlib import Path

import pytest

from annotation.models.raters import RATER_TYPES
from annotation.schema.kinds import KINDS
from tests.support.data import ROOT

APPS = ["annotation", "reviews", "modelserve"]
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for folder, pattern in [*((app, "*.py") for app in APPS), ("static/js", "*.js")]
    for path in (ROOT / folder).rglob(pattern)
    if "migrations" not in path.parts
}
COMPARED = r"\s*(?:===?|!==?|in|not in)\s*[(\[]?"


def files_with(pattern):
    return {path for path, source in SOURCES.items() if re.search(pattern, source)}


def test_only_a_kinds_own_files_ask_which_kind_a_question_is():
    names = "|".join([*KINDS, *(kind.level for kind in KINDS.values() if kind.level)])
    askers = files_with(rf"""(?<!entry)\.(?:kind|level){COMPARED}["'](?:{names})["']""")
    assert {path for path in askers if "/kinds/" not in path} == set()


def test_only_the_raters_model_asks_which_type_a_rater_is():
    types = "|".join(f'Rater.{name.upper()}|"{name}"' for name in RATER_TYPES)
    assert (
        files_with(rf"(?:\.recipe{COMPARED}|(?:filter|exclude)\([^()]*recipe(?:__in)?=\[?)(?:{types})")
        == set()
    )


def test_one_module_knows_how_a_cell_is_marked_as_trained_on():
    owners = files_with(r"""["']seen["'] (?:not )?in |\? 'seen'|\["seen"\] = """)
    assert owners == {"annotation/schema/suggestions.py"}


@pytest.mark.parametrize("app", APPS)
def test_every_module_that_declares_a_job_or_registers_a_hook_is_in_its_apps_hooks(app):
    declaring = files_with(r"(?m)^@(?:[\w.]+\.register|(?:runner\.)?job\()")
    modules = {path.removesuffix(".py").replace("/", ".") for path in declaring if path.startswith(app)}
    assert modules and modules <= set(re.findall(r"import ([\w.]+)", SOURCES[f"{app}/hooks.py"]))


def test_every_path_that_the_architecture_page_names_exists():
    text = (ROOT / "docs" / "architecture.md").read_text()
    paths = re.findall(r"`((?:annotation|reviews|modelserve|static|templates|tests)/[\w/.]*)`", text)
    assert paths and [path for path in paths if not Path(ROOT, path).exists()] == []
