"""A whole study as one zip, which restores on another server: a JSON Lines file for each table, and its models."""

import re
import zipfile
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from django.contrib.postgres.expressions import ArraySubquery
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, models, transaction
from django.db.models import Count, OuterRef, Q, Value, Window
from django.db.models.functions import RowNumber

from annotation.core import storage
from annotation.core.errors import Refused
from annotation.db import sql
from annotation.imports import sources
from annotation.labels import decisions
from annotation.models import (
    Answer,
    CodebookVersion,
    Decision,
    Dialogue,
    Exposure,
    Item,
    Lease,
    Measure,
    Measurement,
    Member,
    Note,
    Rater,
    Responder,
    Revision,
    Round,
    Slot,
    Study,
    Suggestion,
)
from annotation.queue import checks
from annotation.schema import codebook_files
from annotation.studies import setup
from reviews.exports.dialogues import Export
from reviews.exports.streams import Sink

VERSION = 2
# Each table after those that it refers to, with the way from it to its study.
TABLES: dict[type[models.Model], str] = {
    Study: "pk",
    **dict.fromkeys([CodebookVersion, Member, Round, Dialogue, Rater, Responder, Measure], "study"),
    **dict.fromkeys([Item, Slot], "round__study"),
    **dict.fromkeys([Lease, Answer, Exposure], "member__study"),
    Revision: "answer__member__study",
    Suggestion: "rater__study",
    Measurement: "measure__study",
    **dict.fromkeys([Decision, Note], "study"),
}
# The version of the archive that first held each, where that is not the first.
SINCE: dict[type[models.Model], int] = dict.fromkeys([Responder, Measure, Measurement], 2)
# Those that have files, and where the files go.
FOLDERS: dict[type[models.Model], str] = {Rater: "raters", Responder: "responders"}
# What belongs to this server, or is a member's own business. A restored row gets the default.
LEFT_OUT = {
    "user_id",
    "job_id",
    "batch",
    "prolific",
    "avoids",
    "declined",
    "consented_at",
    "day_began",
    "day_seconds",
    "codes",
    "alerts",
}
OPTED_OUT = [Lease.State.DECLINED, Lease.State.AVOIDED]
BATCH = 2_000


def _fields(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field.column not in LEFT_OUT]


def _rows(model: type[models.Model], study: Study) -> Iterator[dict[str, Any]]:
    """As they would be if no one had ever been offered an item that they left out."""
    table = model._default_manager.filter(**{TABLES[model]: study.pk}).order_by("pk")
    replacements: dict[str, Any] = {}
    if model is Lease:
        table = table.exclude(state__in=OPTED_OUT)
        # A gap in the ids would show where one was taken out. Nothing refers to a lease.
        replacements = {"id": Window(RowNumber(), order_by="pk")}
    elif model is Slot:
        answers = Answer.objects.filter(item=OuterRef("item")).order_by("member")
        replacements = {"passed": ArraySubquery(answers.values("member"))}
    elif model is Member:
        served = ~Q(leases__state__in=[*OPTED_OUT, Lease.State.PASSED]) & ~Q(
            leases__item__use__in=checks.BEFORE_LABELLING
        )
        replacements = {"served": Count("leases", filter=served), "daily_minutes": Value(0)}
    columns = [field.column for field in _fields(model)]
    table = table.annotate(**{f"public_{name}": value for name, value in replacements.items()})
    selected = [f"public_{name}" if name in replacements else name for name in columns]
    for values in table.values_list(*selected).iterator(BATCH):
        yield dict(zip(columns, values, strict=True))


def write(export: Export) -> Iterator[bytes]:
    study, people = export.study, export.people()
    with zipfile.ZipFile(sink := Sink(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("archive.json", orjson.dumps({"format": "congruence-archive", "version": VERSION}))
        for model in TABLES:
            with archive.open(f"{model._meta.model_name}.jsonl", "w", force_zip64=True) as file:
                for row in _rows(model, study):
                    if model is Member:
                        row["name"] = people[row["id"]]
                    elif model is Dialogue:
                        export.rename_within(row["turns"] + row["candidates"])
                    file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
                    yield from sink.drain()
        machines: list[Rater | Responder] = [*study.raters.all(), *study.responders.all()]
        for folder in (each.folder for each in machines if each.folder):
            for path in (f"{folder}/{name}" for name in storage.names(folder)):
                yield from sink.zipped(archive, path, default_storage.open(path))
    yield from sink.drain()


def restore(*, slug: str, path: Path) -> Study:
    """Members come back unable to sign in, until they are invited."""
    setup.check_slug(slug)
    try:
        with sources.opened_zip(sources.Source(path.name, path)) as archive, transaction.atomic():
            if (version := orjson.loads(archive.read("archive.json"))["version"]) > VERSION:
                raise Refused(
                    f"The archive is of version {version}, from a newer release of Congruence. Upgrade first."
                )
            return _Restorer(archive, slug).run(version)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except (*sources.DAMAGED, LookupError, TypeError, ValueError, DataError, IntegrityError) as error:
        raise Refused(
            f"{path.name} is not a whole archive of a study ({type(error).__name__}: {str(error).splitlines()[0]})."
        ) from None


class _Restorer:
    """Every row gets a new id, and everything that refers to it follows."""

    def __init__(self, archive: zipfile.ZipFile, slug: str) -> None:
        self.archive, self.slug = archive, slug
        self.ids: dict[type[models.Model], tuple[array[int], array[int]]] = {}

    def new(self, model: type[models.Model], old: int) -> int:
        before, after = self.ids[model]
        if before[place := bisect_left(before, old)] != old:
            raise KeyError(f"{model.__name__} {old}")
        return after[place]

    def run(self, version: int) -> Study:
        for model in TABLES:
            before, after = self.ids[model] = array("q"), array("q")
            if SINCE.get(model, 1) > version:
                continue
            with self.archive.open(f"{model._meta.model_name}.jsonl") as file:
                while rows := [orjson.loads(line) for line in islice(file, BATCH)]:
                    before.extend(row["id"] for row in rows)
                    after.extend(sql.next_ids(model._meta.db_table, len(rows)))
                    self._insert(model, [self._moved(model, row) for row in rows])
        study = Study.objects.get(pk=self.ids[Study][1][0])
        for codebook in study.codebook_versions.all():
            codebook_files.from_data(codebook.spec)
        for model, folder in FOLDERS.items():
            for old, new in zip(*self.ids[model], strict=True):
                self._copy_files(f"{folder}/{old}", f"{folder}/{new}")
        sql.rows("ANALYZE (SKIP_LOCKED) " + ", ".join(model._meta.db_table for model in TABLES))
        # An older release could leave a decision standing after its answers had changed.
        decisions.reopen_all(study)
        return study

    def _moved(self, model: type[models.Model], row: dict[str, Any]) -> dict[str, Any]:
        row = {name: value for name, value in row.items() if name not in LEFT_OUT} | {
            "id": self.new(model, row["id"])
        }
        for field in _fields(model):
            if field.is_relation and row.get(field.column) is not None:
                row[field.column] = self.new(field.related_model, row[field.column])
        if model is Study:
            row["slug"] = self.slug
        elif model in FOLDERS:
            row["folder"] = row["folder"] and f"{FOLDERS[model]}/{row['id']}"
        elif model is Slot:
            row["passed"] = [
                self.new(Member, member) for member in row["passed"] if member in self.ids[Member][0]
            ]
        elif model is Lease:
            for said in (row["suggestion"] or {}).values():
                said["rater"] = (
                    self.new(Rater, said["rater"]) if said.get("rater") in self.ids[Rater][0] else None
                )
        return row

    def _insert(self, model: type[models.Model], rows: list[dict[str, Any]]) -> None:
        """A column that the archive lacks gets its default, which is how an older archive still opens."""
        fields = model._meta.concrete_fields
        defaults = {
            f.column: f.get_default() for f in fields if f.column not in rows[0] and not f.has_db_default()
        }
        columns = ", ".join(f'"{f.column}"' for f in fields if f.column in rows[0] or f.column in defaults)
        table = model._meta.db_table
        query = (
            f"INSERT INTO {table} ({columns}) SELECT {columns} FROM "
            f"jsonb_populate_recordset(NULL::{table}, %s::jsonb)"
        )
        sql.rows(query, [sql.as_json([defaults | row for row in rows])])

    def _copy_files(self, old: str, new: str) -> None:
        for name in self.archive.namelist():
            if found := re.fullmatch(rf"{old}/((?:[\w-]+/)?\w[\w.-]*)", name):
                with self.archive.open(name) as file:
                    content = file
                    if found[1] == storage.SNAPSHOT:
                        snapshot = orjson.loads(file.read())
                        # An item that was erased after training keeps its place, with no id.
                        known = set(self.ids[Item][0])
                        snapshot["units"] = [
                            [self.new(Item, item) if item in known else 0, key]
                            for item, key in snapshot["units"]
                        ]
                        content = BytesIO(orjson.dumps(snapshot))
                    storage.replace(f"{new}/{found[1]}", content)
