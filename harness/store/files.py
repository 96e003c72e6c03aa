"""What the run store does with files, beyond `ud_treebanks.files`."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from ud_treebanks.files import aside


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
    with aside(path) as draft:
        draft.write_bytes(text.encode())


def sizes(folder: Path) -> dict[str, int]:
    """The size of each file under `folder`, by relative path."""
    found = sorted(filter(Path.is_file, folder.rglob("*")))
    return {file.relative_to(folder).as_posix(): file.stat().st_size for file in found}


def intact(folder: Path, expected: dict[str, int]) -> bool:
    """Whether the files that `sizes` once listed are all there, and as long."""
    return expected.items() <= sizes(folder).items()
