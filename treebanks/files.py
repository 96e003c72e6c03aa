"""Naming a file by its content, and writing one so that no reader sees half of it."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock


def blob_id(path: Path) -> str:
    """The id that git gives the file, which is how a release's files are known."""
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def has_blob_id(path: Path, expected: str) -> bool:
    """Whether a file of ours is there and intact. It is hashed again only once it has changed."""
    if not path.is_file():
        return False
    status, record = path.stat(), path.with_name(f".{path.name}.checked")
    stamp = f"{expected} {status.st_size} {status.st_mtime_ns}".encode()
    if record.is_file() and record.read_bytes() == stamp:
        return True
    if blob_id(path) != expected:
        return False
    with suppress(OSError):  # A read-only folder only costs time.
        record.write_bytes(stamp)
    return True


def lock(path: Path) -> FileLock:
    """The lock to hold while making `path`, so that two runs make it once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


@contextmanager
def aside(path: Path) -> Iterator[Path]:
    """Where to make a file or folder that becomes `path` if all goes well. Hold its `lock`."""
    partial = path.with_name(f".{path.name}.partial")
    _remove(partial)  # A killed run may have left one.
    try:
        yield partial
        partial.replace(path)
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
