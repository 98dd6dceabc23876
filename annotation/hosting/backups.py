"""A whole site as one zip: a dump of the database, the stored files and the secret key."""

import os
import shutil
import subprocess
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import orjson
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from annotation.core import scratch, storage
from annotation.core.errors import Refused
from annotation.core.output import whole_or_not_at_all
from annotation.db import sql
from annotation.hosting import binaries, folder
from annotation.imports import sources

VERSION = 1
# The names inside the zip.
MANIFEST = "backup.json"
DUMP = "database.dump"
KEY = "secret-key"
FILES = "files/"
# Uploads are unmasked text that is about to be deleted, and checkpoints are of no use without their running job.
KEPT_FOLDERS = ("raters", "responders", "attachments")
# Responses to forms serve only to answer a repeat.
EXCLUDE_SUBMISSIONS = "--exclude-table-data=annotation_submission"


def refuse_newer(applied: Iterable[tuple[str, str]], subject: str) -> None:
    """Refuses a database or backup that has had a migration which this release does not know."""
    on_disk = MigrationLoader(None).disk_migrations
    if unknown := sorted(set(applied) - on_disk.keys()):
        raise Refused(
            f"{subject} is from a newer release of Congruence (it has {'.'.join(unknown[-1])}). "
            "Upgrade first. Nothing was changed."
        )


def write(output: Path, *, files: bool = True) -> None:
    """The dump is a snapshot of one moment, so people can go on labelling while it is written."""
    manifest = {
        "format": "congruence-backup",
        "version": VERSION,
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
    }
    with whole_or_not_at_all(output) as partial:
        partial.touch(mode=0o600)
        with zipfile.ZipFile(partial, "w") as archive:
            archive.writestr(MANIFEST, orjson.dumps(manifest))
            archive.writestr(KEY, settings.SECRET_KEY)
            _run("pg_dump", "--format=custom", EXCLUDE_SUBMISSIONS, f"--file={partial.with_name(DUMP)}")
            archive.write(partial.with_name(DUMP), DUMP)
            stored_names = _stored_files() if files else []
            for name in stored_names:
                with (
                    default_storage.open(name) as stored,
                    archive.open(FILES + name, "w", force_zip64=True) as copy,
                ):
                    shutil.copyfileobj(stored, copy)
    # In plain SQL, since this also runs before the database is migrated.
    sql.rows(
        """INSERT INTO annotation_event (study_id, actor, action, detail, created_at)
           SELECT id, '', 'backup', %s, now() FROM annotation_study""",
        [str(output.resolve())],
    )


def _stored_files() -> list[str]:
    folders = default_storage.listdir("")[0]
    return [f"{top}/{name}" for top in KEPT_FOLDERS if top in folders for name in storage.names(top)]


def restore(path: Path) -> None:
    """Restores a backup into a site that has no user and no study. The caller then runs the migrations."""
    tables = connection.introspection.table_names()
    if any(
        table in tables and sql.rows(f"SELECT 1 FROM {table} LIMIT 1")
        for table in ("auth_user", "annotation_study")
    ):
        raise Refused(
            "This site has users or studies already. Restore into an empty data folder, or an empty database."
        )
    try:
        with zipfile.ZipFile(path) as archive, scratch.folder() as dump_folder:
            manifest = orjson.loads(archive.read(MANIFEST))
            applied = list(map(tuple, manifest["migrations"]))
            if manifest["version"] > VERSION:
                applied.append(("backup", f"version {manifest['version']}"))
            refuse_newer(applied, path.name)
            if damaged := archive.testzip():
                raise Refused(f"{path.name} is damaged, at {damaged}. Nothing was changed.")
            key = archive.read(KEY)
            dump = archive.extract(DUMP, dump_folder)
            for name in (name for name in archive.namelist() if name.startswith(FILES)):
                if (parts := PurePosixPath(name).parts)[1] not in KEPT_FOLDERS or ".." in parts:
                    raise Refused(f"{path.name} holds a file that no backup has: {name}.")
                with archive.open(name) as file:
                    storage.replace(name.removeprefix(FILES), file)
            for table in tables:
                sql.rows(f"DROP TABLE IF EXISTS {connection.ops.quote_name(table)} CASCADE")
            _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", dump)
    except OSError as error:
        raise Refused(f"Cannot restore {path}: {error.strerror}.") from None
    except (*sources.ARCHIVE_ERRORS, LookupError, TypeError, ValueError):
        raise Refused(
            f"{path.name} is not a whole backup. A study's archive is opened by `study restore`."
        ) from None
    (folder.private("secrets") / "key").write_bytes(key)
    # A backup has no uploads and no checkpoints, so no unfinished job can go on.
    sql.rows(
        "UPDATE annotation_job SET state = 'cancelled', finished_at = now() WHERE state IN ('draft', "
        "'queued', 'running')"
    )
    sql.rows(
        "UPDATE annotation_job SET params = params - 'stored', result = result - 'checkpoint' - 'digest'"
    )
    sql.rows("ANALYZE")


def _run(program: str, *arguments: str) -> None:
    database = connection.settings_dict
    setting_by_variable = {"PGHOST": "HOST", "PGPORT": "PORT", "PGUSER": "USER", "PGPASSWORD": "PASSWORD"}
    environment = os.environ | {
        variable: str(database[setting])
        for variable, setting in setting_by_variable.items()
        if database[setting]
    }
    environment |= {
        f"PG{name.upper()}": str(value)
        for name, value in database["OPTIONS"].items()
        if name.startswith("ssl")
    }
    process = subprocess.run(
        [binaries.program(program), f"--dbname={database['NAME']}", *arguments],
        env=environment,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise Refused(f"{program} failed: {(process.stderr.strip().splitlines() or [''])[0]}")
