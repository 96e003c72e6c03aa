"""A stage's code: which files it is made of, and a snapshot of them that a run is keyed by."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from harness.contract import Stage
from harness.errors import HarnessError
from harness.files import digest
from harness.recipes import built_in
from harness.recipes.sources import Sources, files_under
from ud_treebanks.files import blob_id

#: A larger file is not held in memory. A job ends with an error if it has changed.
MAX_HELD_BYTES = 2_000_000
_PROCESSES = re.compile(rb"multiprocessing|ProcessPool|joblib|subprocess|num_workers")
_SCRIPT_NAME = re.compile(r"[\w./-]+\.(?:py|sh|pl|rb|js|awk|R|jl|lua|jar)\b")


@dataclass(frozen=True)
class Code:
    """It travels with a job, which so runs the same code however the files change meanwhile."""

    #: Where the top-level modules lie, the plug-in's own folder first.
    roots: tuple[Path, ...] = ()
    held: Mapping[Path, bytes] = field(default_factory=dict)
    #: The blob ids of the files that the stage reads from disk for itself.
    watched: Mapping[Path, str] = field(default_factory=dict)
    #: The code's part in a model's key. No path enters it.
    digest: str = ""
    #: What format 1 took for `digest`, and the files that it overlooked.
    first_digest: str = ""
    overlooked: tuple[Path, ...] = ()
    #: The stage's own digest of whatever else shapes it; None until it is asked for.
    fingerprint: str | None = None
    #: A digest of the edits to the code of ours that it runs on; "" if that is as shipped.
    edits: str = ""
    #: A digest of the file or folder that a plug-in's setting names, by setting.
    named: Mapping[str, str] = field(default_factory=dict)
    #: The blob ids of those files.
    named_files: Mapping[Path, str] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: Sources, data: Iterable[Path] = ()) -> Self:
        """The code of a Python plug-in, with the `data` files that its recipe lists."""
        held = {path: path.read_bytes() for path in sources.modules}
        first = hashlib.sha256(b"".join(held[p] for p in sources.plain)).hexdigest()[:24]
        # A process that the plug-in starts imports from disk.
        starts_processes = any(map(_PROCESSES.search, held.values()))
        on_disk = [*sources.opened, *data, *(sources.modules[1:] if starts_processes else [])]
        watched = {path: _blob_id(path) for path in on_disk}
        code = cls(tuple(sources.roots), held, watched, first, first)
        return code._counting(path for path in {**held, **watched} if path not in sources.plain)

    def with_scripts(self, named: Iterable[Path], fingerprint: str) -> Self:
        """This code, with the files and folders that the stage runs and all that they import."""
        paths = [file for path in named for file in files_under(path)]
        paths += [called for path in paths for called in _called_by_shell(path)]
        for script in [path for path in dict.fromkeys(paths) if _is_script(path, ".py", b"python")]:
            sources = Sources([script], script.parent)
            paths += [*sources.modules, *sources.opened]
        held, watched = dict(self.held), dict(self.watched)
        for path in dict.fromkeys(paths):
            if path.stat().st_size <= MAX_HELD_BYTES:
                held[path] = path.read_bytes()
            else:
                watched[path] = _blob_id(path)
        code = replace(self, held=held, watched=watched, fingerprint=fingerprint)
        return code._counting(p for p in dict.fromkeys(paths) if code._id(p) not in fingerprint)

    def with_named(self, paths: Mapping[str, Path]) -> Self:
        """This code, with the files and folders that these settings name."""
        ids = {key: {f: _blob_id(f) for f in files_under(path)} for key, path in paths.items()}
        named = {key: digest(list(files.values())) for key, files in ids.items()}
        watched = {file: id for files in ids.values() for file, id in files.items()}
        return replace(self, named=named, named_files=watched)

    def find_edits(self, stage: Stage) -> str:
        sources = [source for path, source in self.held.items() if path.suffix == ".py"]
        return built_in.edits([kind.__module__ for kind in type(stage).__mro__], sources)

    def check_unchanged(self) -> None:
        for path, expected in {**self.watched, **self.named_files}.items():
            if not path.is_file() or _blob_id(path) != expected:
                raise HarnessError(
                    f"{path} has changed since this run began. Put it back to go on with this "
                    "run, or leave it to start a new one; then repeat the command."
                )

    def _counting(self, paths: Iterable[Path]) -> Self:
        if not (more := tuple(paths)):
            return self
        ids = " ".join([self.digest, *map(self._id, more)])
        whole = hashlib.sha256(ids.encode()).hexdigest()[:24]
        return replace(self, digest=whole, overlooked=self.overlooked + more)

    def _id(self, path: Path) -> str:
        if path not in self.held:
            return self.watched[path]
        return hashlib.sha1(b"blob %d\0%b" % (len(self.held[path]), self.held[path])).hexdigest()


def _is_script(path: Path, suffix: str, interpreter: bytes) -> bool:
    with path.open("rb") as file:
        first = file.readline(200)
    return path.suffix == suffix or (first.startswith(b"#!") and interpreter in first)


def _called_by_shell(script: Path) -> list[Path]:
    """The scripts that a shell script names, directly or not, from its folder or the one above."""
    found = [script]
    for path in found:
        if _is_script(path, ".sh", b"sh"):
            for name in _SCRIPT_NAME.findall(path.read_text(errors="replace")):
                near = (os.path.normpath(base / name.lstrip("/")) for base in path.parents[:2])
                found += [it for it in map(Path, near) if it.is_file() and it not in found][:1]
    return found[1:]


def _blob_id(path: Path) -> str:
    status = path.stat()
    return _hashed(path, status.st_size, status.st_ctime_ns)


@cache
def _hashed(path: Path, *version: int) -> str:
    return blob_id(path)
