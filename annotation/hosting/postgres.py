"""The private PostgreSQL server. The first process that needs it starts it, and the last one stops it."""

import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from annotation.core.errors import Refused
from annotation.hosting import binaries, folder

HOME = folder.DATA / "postgres"
USER = "congruence"
DATABASE = "postgres"
OPTIONS = [
    "listen_addresses=",
    "unix_socket_directories=.",
    "shared_buffers=256MB",
    "work_mem=32MB",
    "max_wal_size=2GB",
    "wal_init_zero=off",
    "random_page_cost=1.1",
    # Failed statements and their details quote dialogue text.
    "log_min_error_statement=panic",
    "log_error_verbosity=terse",
]


def connection_settings() -> dict[str, str]:
    return {"HOST": str(folder.short_path() / HOME.name), "PORT": "5432", "USER": USER, "NAME": DATABASE}


@contextmanager
def running() -> Iterator[None]:
    """Each user of the server holds a shared lock, so whoever can then lock it exclusively was the last."""
    run_folder = folder.private("run")
    try:
        with folder.locked(run_folder / "postgres-users", fcntl.LOCK_SH):
            start()
            yield
    finally:
        with (
            suppress(BlockingIOError),
            folder.locked(run_folder / "postgres-users", fcntl.LOCK_EX | fcntl.LOCK_NB),
        ):
            _stop()


def start() -> None:
    """Returns once the server takes connections, whether or not it was running."""
    with folder.locked(folder.private("run") / "postgres-start"):
        started = None
        while not _accepts_connections():
            if not alive():
                if started:
                    raise _failure()
                if not HOME.exists():
                    _create()
                # After a kill, the pid in these files may now belong to another process.
                for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
                    (HOME / name).unlink(missing_ok=True)
                started = _spawn("postgres", HOME, *(f"--{option}" for option in OPTIONS))
            time.sleep(0.02)


def alive() -> bool:
    """Every process of the server inherits a file lock, so the server is alive for as long as that is held."""
    with suppress(BlockingIOError), folder.locked(_alive_lock_path(), fcntl.LOCK_SH | fcntl.LOCK_NB):
        return False
    return True


def _alive_lock_path() -> Path:
    return folder.private("run") / "postgres-alive"


def _accepts_connections() -> bool:
    target = psycopg.conninfo.make_conninfo(
        host=connection_settings()["HOST"], port=5432, user=USER, dbname=DATABASE
    )
    return psycopg.pq.PGconn.ping(target.encode()) == psycopg.pq.Ping.OK


def _create() -> None:
    partial = HOME.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(mode=0o700)
    locale = ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
    if _spawn("initdb", partial, f"--username={USER}", "--auth=trust", "--encoding=UTF8", *locale).wait():
        raise _failure()
    partial.rename(HOME)


def _spawn(name: str, home: Path, *arguments: str) -> subprocess.Popen[bytes]:
    # PostgreSQL refuses to run as root, and no other user may be able to walk down to the data folder.
    # So the process enters the folder as root, becomes nobody, and reaches the folder through /proc.
    nobody = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    if nobody and home.stat().st_uid != nobody.pw_uid:
        for path in [*home.rglob("*"), home]:
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    with (folder.private("logs") / "postgres.log").open("ab") as log, _alive_lock_path().open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.Popen(
            [binaries.program(name), "-D", "/proc/self/cwd" if nobody else home, *arguments],
            cwd=home,
            user=nobody.pw_uid if nobody else None,
            group=nobody.pw_gid if nobody else None,
            extra_groups=[] if nobody else None,
            env={"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def _failure() -> Refused:
    last_lines = (folder.private("logs") / "postgres.log").read_text(errors="replace").splitlines()[-5:]
    return Refused.listing("PostgreSQL did not start. Its log ends:", last_lines)


def _stop() -> None:
    with suppress(FileNotFoundError, ProcessLookupError):
        if alive():
            os.kill(int((HOME / "postmaster.pid").read_text().partition("\n")[0]), signal.SIGINT)
        while alive():
            time.sleep(0.01)
