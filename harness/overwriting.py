"""The one guard against replacing what a person may have edited."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.files import checksum
from ud_treebanks.files import atomic_write


class WouldOverwrite(HarnessError):
    """An output is already there, and `--overwrite` was not given."""


def check_overwrite(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse if any path is a file or folder with something in it. Call it before slow work."""
    taken = [] if overwrite else [path for path in paths if _is_taken(path)]
    if taken:
        others = f" (and {len(taken) - 1} more)" if len(taken) > 1 else ""
        raise WouldOverwrite(
            f"{taken[0]}{others} already exists, and may have been edited. "
            "Write somewhere else, or add --overwrite to replace it."
        )


@dataclass(frozen=True)
class WrittenOutputs:
    """A record of what the harness wrote, and so may replace: a SHA-256 to a line."""

    file: Path

    def may_be_edited(self, path: Path) -> bool:
        return _is_taken(path) and not (path.is_file() and checksum(path) in self._checksums())

    def add(self, checksums: Iterable[str]) -> None:
        new = sorted(set(checksums) - self._checksums())
        # With no such folder, or a read-only one, the next change merely needs --overwrite.
        with suppress(OSError), self.file.open("a", encoding="ascii") as file:
            file.writelines(f"{line}\n" for line in new)

    def _checksums(self) -> set[str]:
        return (
            set(self.file.read_text("ascii", "replace").split()) if self.file.is_file() else set()
        )


def write_outputs(outputs: Mapping[Path, bytes], overwrite: bool, workdir: Path) -> None:
    """Write all the files or none. An earlier output that nobody has changed may be replaced."""
    written = WrittenOutputs(workdir / "written.sha256")
    changed = [path for path, content in outputs.items() if not holds(path, content)]
    check_overwrite(filter(written.may_be_edited, changed), overwrite)
    written.add(hashlib.sha256(content).hexdigest() for content in outputs.values())
    for path, content in outputs.items():
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # A pipe or a device, which cannot be renamed over.
        else:
            with atomic_write(path.resolve()) as temporary:
                temporary.write_bytes(content)


def holds(path: Path, content: bytes) -> bool:
    """Whether writing this content would leave the file as it is."""
    return path.is_file() and path.read_bytes() == content


def _is_taken(path: Path) -> bool:
    if path.is_dir():
        return any(path.iterdir())
    return path.is_file() and path.stat().st_size > 0
