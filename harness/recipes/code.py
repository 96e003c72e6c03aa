"""A stage's code: which files it is made of, and a snapshot of them that a run is keyed by."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from harness.contract import Stage
from harness.errors import HarnessError
from harness.files import digest
from harness.recipes import built_in
from harness.recipes.data_files import data_files
from harness.recipes.imports import ImportedFiles, files_under
from harness.recipes.libraries import library_files
from harness.recipes.mentioned_files import mentioned_files
from ud_treebanks.files import blob_id

#: A larger file is not held in memory. A job ends with an error if it has changed.
MAX_HELD_BYTES = 2_000_000
_PROCESSES = re.compile(rb"multiprocessing|ProcessPool|joblib|subprocess|num_workers")
_SCRIPT_NAME = re.compile(r"[\w./-]+\.(?:py|sh|pl|rb|js|awk|R|jl|lua|jar)\b")


@dataclass(frozen=True)
class Code:
    """A snapshot of a stage's code. A job carries it, and so is not affected by later edits."""

    #: Where the top-level modules lie, the plug-in's own folder first.
    roots: tuple[Path, ...] = ()
    held: Mapping[Path, bytes] = field(default_factory=dict)
    #: The blob ids of the files that the stage reads from disk for itself.
    watched: Mapping[Path, str] = field(default_factory=dict)
    #: The code's part in a model's key. No path enters it.
    digest: str = ""
    #: `digest` is that of the modules which import statements find beside the plug-in, extended by
    #: the other files.
    direct_digest: str = ""
    indirect_files: tuple[Path, ...] = ()
    #: The stage's own digest of whatever else shapes it; None until it is asked for.
    fingerprint: str | None = None
    #: A digest of the edits to the code of ours that it runs on; "" if that is as shipped.
    edits: str = ""
    #: A digest of each further input: a setting's file or folder, by setting; a data file that the
    #: source names, as "./NAME"; and an installed library, as "<NAME>".
    named: Mapping[str, str] = field(default_factory=dict)
    #: The blob ids of those files.
    named_files: Mapping[Path, str] = field(default_factory=dict)
    #: The files and folders that the stage writes, or that its fingerprint covers.
    outputs: tuple[Path, ...] = ()

    @classmethod
    def of(cls, imported: ImportedFiles, listed: Iterable[Path], outputs: Iterable[Path]) -> Self:
        """The code of a Python plug-in, with the data files and outputs that its recipe lists."""
        held = {path: path.read_bytes() for path in imported.modules}
        direct = hashlib.sha256(b"".join(held[path] for path in imported.direct)).hexdigest()[:24]
        on_disk = [*imported.opened, *listed]
        if any(map(_PROCESSES.search, held.values())):
            on_disk += imported.modules[1:]  # A process that the plug-in starts imports from disk.
        watched = {path: _blob_id(path) for path in on_disk}
        code = cls(tuple(imported.roots), held, watched, direct, direct, outputs=tuple(outputs))
        indirect = [path for path in {**held, **watched} if path not in imported.direct]
        return code._extended(indirect)._with_inputs_of(held)

    def with_scripts(self, stage: Stage, folder: Path) -> Self:
        """This code, with what the stage runs in its recipe's folder, and what that may read."""
        named, fingerprint = stage.code_files(), stage.fingerprint()
        paths = [file for path in named for file in files_under(path)]
        paths += [called for path in paths for called in _called_by_shell(path)]
        for script in [path for path in dict.fromkeys(paths) if _is_script(path, ".py", b"python")]:
            imported = ImportedFiles([script], script.parent)
            paths += [*imported.modules, *imported.opened]
        held, watched = dict(self.held), dict(self.watched)
        for path in dict.fromkeys(paths):
            if path.stat().st_size <= MAX_HELD_BYTES:
                held[path] = path.read_bytes()
            else:
                watched[path] = _blob_id(path)
        code = replace(self, held=held, watched=watched, fingerprint=fingerprint)
        code = code._extended(
            [path for path in dict.fromkeys(paths) if code._id(path) not in fingerprint]
        )
        scripts = [path for path in held if path in paths and _is_script(path, ".py", b"python")]
        code = code._with_inputs_of({path: held[path] for path in scripts}, [folder])
        if not (arguments := stage.command_arguments()):
            return code
        inline = [argument for argument in arguments if " " in argument]  # As after `sh -c`.
        searched = [path for path in named if path.is_file()]
        return code._with_data(mentioned_files(inline, searched, folder, code.outputs))

    def with_named(self, inputs: Mapping[str, Sequence[Path]]) -> Self:
        """This code, with the files of some further inputs."""
        named, named_files = dict(self.named), dict(self.named_files)
        for name, files in inputs.items():
            ids = {file: _blob_id(file) for file in files}
            named[name] = digest(list(ids.values()))
            named_files |= ids
        return replace(self, named=named, named_files=named_files)

    @property
    def readable(self) -> set[Path]:
        return {*self.held, *self.watched, *self.named_files, *self.outputs}

    def find_edits(self, stage: Stage) -> str:
        sources = [source for path, source in self.held.items() if path.suffix == ".py"]
        return built_in.edits([kind.__module__ for kind in type(stage).__mro__], sources)

    def check_unchanged(self) -> None:
        for path, expected in {**self.watched, **self.named_files}.items():
            if not path.is_file() or _blob_id(path) != expected:
                raise HarnessError(
                    f"{path} has changed since this run began. Put it back to go on with this "
                    "run, or leave it to start a new one; then repeat the command. If the stage "
                    "writes it, list it under `outputs` in the stage's table."
                )

    def _with_inputs_of(self, modules: dict[Path, bytes], folders: Sequence[Path] = ()) -> Self:
        """This code, with the data files that these modules name and the libraries they import."""
        found = [data_files(module, source, folders) for module, source in modules.items()]
        written = [path for _, paths in found for path in paths]
        code = replace(self, outputs=(*self.outputs, *written))
        libraries = {f"<{name}>": files for name, files in library_files(modules).items()}
        return code.with_named(libraries)._with_data(path for paths, _ in found for path in paths)

    def _with_data(self, paths: Iterable[Path]) -> Self:
        """This code, with those of some data files that it has not yet and does not write."""
        known, outputs = self.readable, set(self.outputs)
        inputs: dict[str, list[Path]] = {}
        for path in dict.fromkeys(paths):
            if known.isdisjoint([path, path.resolve()]) and outputs.isdisjoint(path.parents):
                name = f"./{path.name}"
                inputs.setdefault(f"{name}+" if name in self.named else name, []).append(path)
        return self.with_named(inputs)

    def _extended(self, paths: Sequence[Path]) -> Self:
        if not paths:
            return self
        ids = " ".join([self.digest, *map(self._id, paths)])
        extended = hashlib.sha256(ids.encode()).hexdigest()[:24]
        return replace(self, digest=extended, indirect_files=(*self.indirect_files, *paths))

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
                new = [file for file in map(Path, near) if file.is_file() and file not in found]
                found += new[:1]
    return found[1:]


def _blob_id(path: Path) -> str:
    status = path.stat()
    return _hashed(path, status.st_size, status.st_ctime_ns)


@cache
def _hashed(path: Path, *version: int) -> str:
    return blob_id(path)
