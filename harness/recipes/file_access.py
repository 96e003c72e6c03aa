"""Refusing a plug-in's read of a file that is in no key, since an edit to it would go unseen."""

import os
import time
import traceback
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError
from harness.recipes.imports import OUR_PACKAGES, is_installed

_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/zoneinfo/")


@dataclass
class FileAccess:
    """What the plug-ins of one folder may read."""

    roots: Sequence[Path]
    modules: Collection[Path]
    #: The files that are in their keys, and the files and folders that they write.
    allowed: set[Path] = field(default_factory=set)
    #: True if a stage's `fingerprint` answers for what it reads.
    unrestricted: bool = False
    #: A file that has changed since is taken for one that the job has made.
    since: float = field(default_factory=time.time)

    def check(self, path: Path) -> None:
        if self.unrestricted or not self._is_opened_by_plug_in(path) or self._allows(path):
            return
        raise HarnessError(
            f"it reads {path}, and its models would not follow edits to that. List it in the "
            "stage's table: under `files`, or under `outputs` if the stage wrote it."
        )

    def _is_opened_by_plug_in(self, path: Path) -> bool:
        """A library has files of its own, so its reads count only in the plug-in's folders."""
        for frame, _ in traceback.walk_stack(None):
            module = str(frame.f_globals.get("__name__"))
            file = frame.f_code.co_filename
            if module in (__name__, "harness.recipes.isolation"):
                continue
            if Path(file) in self.modules:
                return True
            if module.partition(".")[0] in (*OUR_PACKAGES, "importlib", "linecache"):
                return False
            if "-packages" in file and not any(map(path.is_relative_to, self.roots)):
                return False
        return False

    def _allows(self, path: Path) -> bool:
        if is_installed(path) or str(path).startswith(_SYSTEM_FOLDERS) or not os.path.isfile(path):  # noqa: PTH113
            return True
        if path.stat().st_ctime >= self.since or ".cache" in path.parts:
            return True
        allowed = {place.resolve() for place in self.allowed}
        path = path.resolve()
        return not allowed.isdisjoint([path, *path.parents]) or any(
            map(_holds_models, path.parents)
        )


def _holds_models(folder: Path) -> bool:
    """Whether it is a work directory or an exported model."""
    is_export = (folder / "model.json").is_file() and (folder / "stages").is_dir()
    return is_export or (folder / "format.json").is_file()
