"""A file that appears only once it is whole, and never in place of another."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO


def new_private_file(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Only its owner may read it. Raises `FileExistsError`, at once or if the name is taken meanwhile."""
    _refuse_existing(path)
    # Linux has files without a name, on most file systems. One leaves nothing behind, even after `kill -9`.
    with suppress(AttributeError, OSError):
        if Path("/proc/self/fd").is_dir():
            return _named_at_the_end(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), path)
    return _renamed_at_the_end(path)


@contextmanager
def _named_at_the_end(descriptor: int, path: Path) -> Iterator[IO[bytes]]:
    with os.fdopen(descriptor, "wb") as draft:
        yield draft
        _sync(draft)
        # Python follows the link in /proc only if it is given a descriptor, which this absolute path then ignores.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


@contextmanager
def _renamed_at_the_end(path: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}-") as folder:
        (name := Path(folder, "unfinished")).touch(0o600)
        with name.open("wb") as draft:
            yield draft
            _sync(draft)
        _refuse_existing(path)
        name.rename(path)


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(path)


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
