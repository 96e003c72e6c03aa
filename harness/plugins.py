"""Importing the class that a recipe names for a stage."""

import hashlib
import importlib
import inspect
import sys
from pathlib import Path
from types import ModuleType

from harness.contract import Stage
from harness.errors import HarnessError
from harness.recipes import Entry

# Our own stages raise their `version` instead, so that mending a comment costs no training.
VERSIONED_PACKAGES = ("harness", "systems")


def stage_class(entry: Entry) -> type[Stage]:
    place, _, name = entry.target.rpartition(":")
    if not place:
        raise HarnessError(f'"{entry.target}" is not of the form module:Class or file.py:Class.')
    try:
        in_file = place.endswith(".py")
        module = _run_file(entry.folder / place) if in_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise HarnessError(f"Cannot import {place}: {type(error).__name__}: {error}") from error
    found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, Stage)):
        raise HarnessError(f"{place} has no subclass of harness.contract.Stage named {name}.")
    if inspect.isabstract(found):
        missing = " and ".join(sorted(found.__abstractmethods__))
        raise HarnessError(f"{entry.target} must define {missing}.")
    return found


def code_digest(entry: Entry) -> str:
    """A hash of a plug-in's file, so that editing it makes its models stale."""
    place = entry.target.rpartition(":")[0]
    if place.endswith(".py"):
        return _hash(entry.folder / place)
    if place.partition(".")[0] in VERSIONED_PACKAGES:
        return ""
    return _hash(Path(inspect.getfile(stage_class(entry))))


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:24]


def _run_file(path: Path) -> ModuleType:
    # Compiled afresh: Python's bytecode cache misses an edit that keeps the size and the second.
    name = f"harness_plugin_{_hash(path)}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
