"""Importing the class that a recipe names for a stage, and hashing a plug-in's code."""

import ast
import hashlib
import importlib
import inspect
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from harness.contract import Stage
from harness.errors import HarnessError
from harness.events import blame
from harness.recipes.reading import Entry
from harness.store.files import digest

# Our own stages raise their `version` instead, so that mending a comment costs no training.
VERSIONED_PACKAGES = ("harness", "ud_systems")
#: For each module that a plug-in's file imports from beside it, the folder that had it last.
_NEIGHBOURS: dict[str, Path] = {}


def stage_class(entry: Entry) -> type[Stage]:
    place, _, name = entry.target.rpartition(":")
    if not place:
        raise HarnessError(f'"{entry.target}" is not of the form module:Class or file.py:Class.')
    with blame(f"cannot import {place}"), redirect_stdout(sys.stderr):
        in_file = place.endswith(".py")
        module = _run_file(entry.folder / place) if in_file else importlib.import_module(place)
    found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, Stage)):
        raise HarnessError(f"{place} has no subclass of harness.contract.Stage named {name}.")
    if inspect.isabstract(found):
        missing = " and ".join(sorted(found.__abstractmethods__))
        raise HarnessError(f"{entry.target} must define {missing}.")
    return found


def code_digest(entry: Entry) -> str:
    """A hash of a plug-in's code, so that editing it makes its models stale.

    For a file that is the file and what it imports from its folder; for a module, its package.
    """
    place = entry.target.rpartition(":")[0]
    if place.endswith(".py"):
        return _hash(_with_neighbours(entry.folder / place))
    package = place.partition(".")[0]
    if package in VERSIONED_PACKAGES:
        return ""
    module = sys.modules[package]
    sources = [path for root in getattr(module, "__path__", ()) for path in _sources(Path(root))]
    return _hash(sources or [Path(inspect.getfile(module))])


def _hash(paths: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:24]


def _sources(package: Path) -> list[Path]:
    return sorted(package.rglob("*.py"))


def _with_neighbours(path: Path) -> list[Path]:
    """A file, and the modules and packages beside it that it imports, directly or not."""
    found = [path]
    for file in found:
        for node in ast.walk(ast.parse(file.read_bytes(), file)):
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules = [node.module]
            else:
                continue
            tops = {module.partition(".")[0] for module in modules} - {*VERSIONED_PACKAGES}
            for top in sorted(tops):
                near = [path.with_name(f"{top}.py"), *_sources(path.with_name(top))]
                found += [other for other in near if other.is_file() and other not in found]
    return found


def _forget_namesakes(path: Path) -> None:
    """Unload another plug-in's modules where this file's neighbours have the same names."""
    for neighbour in _with_neighbours(path)[1:]:
        top = neighbour.relative_to(path.parent).parts[0].removesuffix(".py")
        if _NEIGHBOURS.get(top, path.parent) != path.parent:
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
        _NEIGHBOURS[top] = path.parent


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise HarnessError(f"there is no file {path}.")
    name = f"harness_plugin_{digest([str(path), _hash([path])])}"
    if name not in sys.modules:
        _forget_namesakes(path)
        sys.path.insert(0, str(path.parent))  # As for a script, so that its neighbours import.
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            # Python's bytecode cache would miss an edit that keeps the size and the second.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
