"""Opening a file, naming it by its content, and writing one so that no reader sees half of it."""

import gzip
import hashlib
import io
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


def lock(path: Path) -> "FileLock":
    """The lock to hold while making `path`, so that two runs make it once."""
    from filelock import FileLock  # Importing it is slow, and scoring a file needs no lock.

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


@contextmanager
def aside(path: Path, locked: bool = False) -> Iterator[Path]:
    """A temporary name for a file or folder, which replaces `path` if the block succeeds.

    If the caller holds the path's `lock`, the name is fixed, and what a kill left there is cleared.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name if locked else uuid.uuid4().hex}.draft")
    remove(draft)
    try:
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
        if path.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
