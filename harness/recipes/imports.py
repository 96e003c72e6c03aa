"""Finding, without running it, every file of the user's that some Python code may import.

It errs on the side of too many. What it still misses is refused at import (see `isolation`).
"""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec
from itertools import product
from pathlib import Path
from typing import NamedTuple

#: `built_in` follows the code of these, in a way that lets a release keep its keys.
OUR_PACKAGES = ("harness", "ud_reports", "ud_systems", "ud_treebanks")

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
# `Path(__file__).parent` and `dirname(__file__)` alone mean the file's own folder.
_LOOKS_UP = rb"\w\.parent\b|\.parents|dirname.*dirname|dirname\((?!__file__)\w+\)|pardir"
_IMPORTERS = {"import_module", "__import__", "run_module"}


class SourceScan(NamedTuple):
    """What a file's text says of its imports."""

    #: Top-level names, in the order of the import statements.
    imported: list[str]
    #: Its short string literals. Any may be the name of a module, a file or a folder.
    literals: list[str]
    changes_path: bool
    #: Whether it speaks of the folders above its own, or of the current one.
    looks_up: bool
    looks_at_cwd: bool
    imports_by_string: bool
    computes_names: bool


class ImportedFiles:
    """The files that `start` leads to. `folder` is first on their import path."""

    def __init__(self, start: Sequence[Path], folder: Path, listed: Sequence[Path] = ()) -> None:
        self.roots = [folder]
        #: The files that are imported, or may be.
        self.modules = list(start)
        #: The files that are run by their paths, or are compiled.
        self.opened: list[Path] = []
        if len(start) == 1 and start[0].parent == folder:
            self._follow_statements(folder)
        #: Those that import statements alone find in `folder`. Keys begin with them, in this order.
        self.direct = list(self.modules)
        self._add(listed)
        followed = 0
        # A new root may hold a module that an earlier file imports.
        while not is_installed(folder) and followed < len(self.roots):
            followed = len(self.roots)
            for file in self.modules:
                self._follow(file)

    def _follow_statements(self, folder: Path) -> None:
        for file in self.modules:  # The list grows as it is walked.
            for name in scan(file.read_bytes()).imported:
                if name not in ("harness", "systems"):
                    self._add(_module_files(folder, name))

    def _follow(self, file: Path) -> None:
        scanned = scan(file.read_bytes())
        names = list(scanned.imported)
        if scanned.changes_path:
            self._add_roots(named_folders(file, scanned))
        if scanned.imports_by_string:
            names += [text.partition(".")[0] for text in scanned.literals]
        if scanned.computes_names:
            beside = [*self.roots[0].glob("*.py"), *self.roots[0].glob("*/__init__.py")]
            names += sorted(path.relative_to(self.roots[0]).parts[0] for path in beside)
        for name in dict.fromkeys(name.removesuffix(".py") for name in names):
            if name.isidentifier() and name not in OUR_PACKAGES:
                self._find(name, elsewhere=name in scanned.imported)
        scripts = [text for text in scanned.literals if text.endswith(".py")]
        for folder, name in product(named_folders(file, scanned) if scripts else [], scripts):
            path = Path(os.path.normpath(folder / name))
            if os.path.isfile(path) and path not in (file, *self.opened):  # noqa: PTH113
                self.opened.append(path)
                self._add([path])

    def _find(self, name: str, elsewhere: bool) -> None:
        found = [file for root in self.roots for file in _module_files(root, name)]
        for root in self.roots:
            self.opened += sorted({*root.glob(f"{name}.*so")} - {*self.opened})
        home = root_of(name) if elsewhere and not found else None
        # An editable install puts our clone on the path, with folders such as `treebanks/`.
        if home and not is_installed(home) and not (home / name / f"ud_{name}").is_dir():
            self._add_roots([home])
            found = _module_files(home, name)
        self._add(found)

    def _add(self, files: Sequence[Path]) -> None:
        self.modules += [file for file in dict.fromkeys(files) if file not in self.modules]

    def _add_roots(self, roots: Sequence[Path]) -> None:
        self.roots += [root for root in dict.fromkeys(roots) if root not in self.roots]


def is_installed(path: Path | str) -> bool:
    """Whether a path lies among the libraries, and not in a folder that the user edits."""
    return bool(re.search("(site|dist)-packages", str(path))) or f"{path}{os.sep}".startswith(
        _STANDARD_LIBRARY
    )


def root_of(name: str) -> Path | None:
    """The folder from which Python would import a top-level module now."""
    specs = (finder.find_spec(name, None) for finder in sys.meta_path)
    spec: ModuleSpec | None = next(filter(None, specs), None)
    if spec is None:
        return None
    places = list(spec.submodule_search_locations or ())
    if spec.has_location and spec.origin:
        places.append(spec.origin)
    return Path(places[0]).absolute().parent if places else None


def files_under(path: Path) -> Iterator[Path]:
    """A file, or those of a folder: no hidden ones, bytecode, environments or work directories."""
    if not path.is_dir():
        yield path
    elif not any((path / mark).exists() for mark in ("pyvenv.cfg", "conda-meta", "format.json")):
        for inner in sorted(path.iterdir()):
            real = inner.is_file() or (inner.is_dir() and not inner.is_symlink())
            if real and not inner.name.startswith((".", "__pycache__")):
                yield from files_under(inner)


def _module_files(root: Path, name: str) -> list[Path]:
    """A module's file, or all those of a package."""
    return [f for f in [root / f"{name}.py", *sorted((root / name).rglob("*.py"))] if f.is_file()]


def named_folders(file: Path, scanned: SourceScan) -> list[Path]:
    """The folders that a file may mean: its own, and those that one or two literals lead to."""
    found = list(file.parents[: 3 if scanned.looks_up else 1])
    if scanned.looks_at_cwd:
        found.append(Path.cwd())
    bases = [*found, Path.cwd()]
    for _ in range(2):
        joined = (os.path.normpath(base / text) for base in bases for text in scanned.literals)
        bases = [Path(folder) for folder in dict.fromkeys(joined) if os.path.isdir(folder)]  # noqa: PTH112
        found += bases
    return [path for path in dict.fromkeys(found) if not is_installed(path) and path != path.parent]


@lru_cache(maxsize=4096)
def scan(source: bytes) -> SourceScan:
    nodes: list[ast.AST] = []
    with suppress(SyntaxError, ValueError):  # If the file is ever imported, Python says more.
        nodes += ast.walk(ast.parse(source))
    imported, literals, first_arguments = [], [], []
    for node in nodes:
        if isinstance(node, ast.Import):
            imported += sorted({alias.name.partition(".")[0] for alias in node.names})
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.append(node.module.partition(".")[0])
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            literals += re.findall(r"\A[^\0\n]{1,200}\Z", node.value)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in _IMPORTERS:
            first_arguments += node.args[:1]
    return SourceScan(
        imported,
        list(dict.fromkeys(literals)),
        changes_path=bool(re.search(rb"sys\.path|addsitedir|from sys import.*path", source)),
        looks_up=bool(re.search(_LOOKS_UP, source)),
        looks_at_cwd=b"cwd(" in source or "." in literals,
        imports_by_string=bool(first_arguments),
        computes_names=not all(isinstance(name, ast.Constant) for name in first_arguments),
    )
