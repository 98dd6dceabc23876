"""Runs a parser in a process of its own, which is stopped if it takes too much memory.

Workbooks and Parquet files can say "this text, a million times" in a few bytes. Their parsers build all of it before
they return, and cannot be interrupted.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from annotation.core import scratch
from annotation.imports.sources import Source

MIN_BYTES = 160 * 1024**2
MAX_BYTES = 4 * 1024**3
# A workbook of short cells takes some 40 times its size.
BYTES_PER_FILE_BYTE = 100
POLL_SECONDS = 0.005


class TooMuchMemory(Exception):
    pass


class Unreadable(Exception):
    pass


def max_bytes(source: Source) -> int:
    return min(MAX_BYTES, max(MIN_BYTES, source.received_bytes * BYTES_PER_FILE_BYTE))


@contextmanager
def output_of(script: str, source: Source, *arguments: str) -> Iterator[IO[bytes]]:
    """Runs a script of this folder, with the file as its standard input, and yields what it wrote.

    A script that cannot parse the file writes only the reason, and exits with `os.EX_DATAERR`. One that lacks
    memory exits with `os.EX_OSERR`.
    """
    command = [sys.executable, "-P", str(Path(__file__).with_name(script)), *arguments]
    with source.path.open("rb") as file, scratch.nameless_file() as output:
        with subprocess.Popen(command, stdin=file, stdout=output, stderr=subprocess.DEVNULL) as process:
            try:
                _wait(process, max_bytes(source))
            finally:
                process.kill()
        output.seek(0)
        if process.returncode == os.EX_DATAERR:
            raise Unreadable(output.read(500).decode(errors="replace"))
        # A parser that is denied memory aborts, and the system kills one that has used it up.
        if process.returncode < 0 or process.returncode == os.EX_OSERR:
            raise TooMuchMemory
        if process.returncode:
            raise Unreadable("its parser failed")
        yield output


def _wait(process: subprocess.Popen[bytes], max_resident_bytes: int) -> None:
    """Watches from outside, since macOS does not enforce a process's own limit on memory."""
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            if watched.memory_info().rss > max_resident_bytes:
                raise TooMuchMemory
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)
