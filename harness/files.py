"""What the work directory does with files, beyond `ud_treebanks.files`."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from ud_treebanks.files import atomic_write, blob_id

#: The coarsest step in which a filesystem dates its files.
CLOCK_STEP_SECONDS = 2


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def plain(value: object) -> Any:
    """Settings as JSON holds them, spelled one way: 1.0 as 1, and a set in order."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return to_jsonable_python(value)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(text.encode())


def has_content(path: Path, sha1: str | None) -> bool:
    """Whether a file has this git blob id. It is read each time, since damage can keep its date."""
    return path.is_file() and blob_id(path) == sha1


def sizes(folder: Path) -> dict[str, int]:
    """The size of each file under `folder`, by relative path."""
    found = sorted(filter(Path.is_file, folder.rglob("*")))
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in found}


def checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file under `folder`, by relative path."""
    return {name: checksum(folder / name) for name in sizes(folder)}


def checksum(path: Path) -> str:
    stamp = _stamp(path)
    return _checksum(path, stamp) if stamp else _checksum.__wrapped__(path, stamp)


def intact(folder: Path, expected: Mapping[str, str], note: Path | None = None) -> bool:
    """Whether the files that `checksums` once listed are all there, with the same content.

    With a `note` file to remember it in, no later process reads them again until they are touched.
    """
    try:
        stamps = [_stamp(folder / name) for name in expected]
        state = digest([expected, stamps]).encode()
        if note and note.is_file() and note.read_bytes() == state:
            return True
        if any(checksum(folder / name) != content for name, content in expected.items()):
            return False
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return False
    if note and all(stamps):
        with suppress(OSError):  # A read-only folder only costs time.
            note.write_bytes(state)
    return True


def _stamp(path: Path) -> tuple[int, ...] | None:
    """What any write to a file changes. None if the last is too recent to tell from the next."""
    status = path.stat()
    if time.time() - status.st_ctime < CLOCK_STEP_SECONDS:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=4096)
def _checksum(path: Path, stamp: tuple[int, ...] | None) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
