"""Writes a command's output so that a failure leaves no half-written file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from annotation.core.errors import Refused


@contextmanager
def whole_or_not_at_all(output: Path, *, folder: bool = False) -> Iterator[Path]:
    """Yields a path to write to, and moves it into place once it is complete."""
    if output.exists() and not (output.is_dir() if folder else output.is_file()):
        raise Refused(f"Cannot write {output}: it is not a {'folder' if folder else 'file'}.")
    try:
        with TemporaryDirectory(dir=output.resolve().parent) as scratch:
            partial = Path(scratch) / "partial"
            yield partial
            partial.replace(output.resolve())
    except OSError as error:
        raise Refused(f"Cannot write {output}: {error.strerror}.") from None
