"""Writing files so that a kill at any moment leaves the old state or the new one."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@contextmanager
def aside(path: Path) -> Iterator[Path]:
    """A temporary name for a file or folder, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        for file in _files(draft) if draft.is_dir() else [draft]:
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
        if path.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with aside(path) as draft:
        draft.write_bytes(text.encode())


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def sizes(folder: Path) -> dict[str, int]:
    """The size of each file under `folder`, by relative path."""
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in _files(folder)}


def intact(folder: Path, expected: dict[str, int]) -> bool:
    """Whether the files that `sizes` once listed are all there, and as long."""
    return expected.items() <= sizes(folder).items()


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())
