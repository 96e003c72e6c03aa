"""What the run store does with files, beyond `treebanks.files`."""

import hashlib
import json
from pathlib import Path

from treebanks.files import aside


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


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
