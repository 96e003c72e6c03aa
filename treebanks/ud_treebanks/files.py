"""Opening a file, naming it by its content, and writing one so that no reader sees half of it."""

import gzip
import hashlib
import io
import logging
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from ud_treebanks.errors import DataError

if TYPE_CHECKING:
    from filelock import FileLock

log = logging.getLogger(__name__)


@contextmanager
def open_data(path: Path | str) -> Iterator[BinaryIO]:
    """A file of the user's to read, whether or not it is gzipped."""
    with Path(path).open("rb") as file, unzipped(file, str(path)) as content:
        yield content


@contextmanager
def unzipped(file: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """The content of an open file or pipe, whether or not it is gzipped. Errors call it `name`."""
    if not (isinstance(file, io.BufferedReader) and file.peek(2).startswith(b"\x1f\x8b")):
        yield file
        return
    try:
        yield cast(BinaryIO, gzip.GzipFile(fileobj=file))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{name} is not a whole gzip file ({error})") from None


def blob_id(path: Path) -> str:
    """The id that git gives the file, which is how a release's files are known."""
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as file:
        return hashlib.file_digest(
            file, lambda: hashlib.sha1(header, usedforsecurity=False)
        ).hexdigest()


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


def keep_if_edited(path: Path, expected: str) -> None:
    """Before a data file is restored, rename what is in its place, which may hold corrections."""
    if path.is_file() and (found := blob_id(path)) != expected:
        kept = path.replace(path.with_name(f"{path.name}.edited-{found[:8]}"))
        log.warning("%s has changed, and is restored. The changed file is now %s", path, kept.name)


def lock(path: Path) -> "FileLock":
    """The lock to hold while making `path`, so that two runs make it once."""
    from filelock import FileLock  # Importing it is slow, and scoring a file needs no lock.

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


@contextmanager
def atomic_write(path: Path, locked: bool = False) -> Iterator[Path]:
    """A temporary name for a file or folder, which replaces `path` if the block succeeds.

    If the caller holds the path's `lock`, the name is fixed, and what a kill left there is cleared.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name if locked else uuid.uuid4().hex}.draft")
    previous = temporary.with_suffix(".previous")
    if previous.exists() and not path.exists():
        previous.replace(path)
    remove(temporary)
    remove(previous)
    try:
        yield temporary
        for file in filter(Path.is_file, [temporary, *temporary.rglob("*")]):
            _sync(file)
        if temporary.is_dir() and path.is_dir():
            _replace_folder(temporary, path, previous)
        else:
            temporary.replace(path)
    finally:
        remove(temporary)


def _sync(file: Path) -> None:
    # Windows syncs only what is open for writing, which a read-only file cannot be.
    with suppress(PermissionError), file.open("r+b") as opened:
        os.fsync(opened.fileno())


def _replace_folder(new: Path, path: Path, previous: Path) -> None:
    """No rename replaces a folder, so the old one is moved away, and deleted only at the end."""
    path.replace(previous)
    try:
        new.replace(path)
    except BaseException:
        previous.replace(path)
        raise
    remove(previous)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
