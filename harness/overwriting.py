"""The one guard against replacing what a person may have edited."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from ud_treebanks.files import atomic_write

#: In a work directory: the SHA-256 of each output that `write_outputs` wrote, one to a line.
WRITTEN = "written.sha256"


class WouldOverwrite(HarnessError):
    """An output is already there, and `--overwrite` was not given."""


def check_overwrite(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse if any path is a file or folder with something in it. Call it before slow work."""
    taken = [] if overwrite else [path for path in paths if _has_content(path)]
    if taken:
        others = f" (and {len(taken) - 1} more)" if len(taken) > 1 else ""
        raise WouldOverwrite(
            f"{taken[0]}{others} already exists, and may have been edited. "
            "Write somewhere else, or add --overwrite to replace it."
        )


def write_outputs(outputs: Mapping[Path, bytes], overwrite: bool, workdir: Path) -> None:
    """Write all the files or none. An earlier output that nobody has changed may be replaced."""
    record = workdir / WRITTEN
    written = set(record.read_text("ascii", "replace").split()) if record.is_file() else set()
    digests = {_digest(content) for content in outputs.values()}
    ours = written | digests
    check_overwrite(
        [path for path in outputs if not (path.is_file() and _digest(path.read_bytes()) in ours)],
        overwrite,
    )
    # With no work directory, or a read-only one, the next change merely needs --overwrite.
    with suppress(OSError), record.open("a", encoding="ascii") as file:
        file.writelines(f"{digest}\n" for digest in sorted(digests - written))
    for path, content in outputs.items():
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # A pipe or a device, which cannot be renamed over.
        else:
            with atomic_write(path.resolve()) as temporary:
                temporary.write_bytes(content)


def _has_content(path: Path) -> bool:
    if path.is_dir():
        return any(path.iterdir())
    return path.is_file() and path.stat().st_size > 0


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
