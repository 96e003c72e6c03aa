"""Finding the code of a recipe's stages, and importing their classes."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from glob import glob
from pathlib import Path

from harness.contract import Stage
from harness.errors import HarnessError
from harness.events import blame
from harness.recipes.code import Code
from harness.recipes.isolation import PLUG_IN_FILE, Namespace, active
from harness.recipes.reading import ALIASES, Entry
from harness.recipes.sources import OUR_PACKAGES, Sources, files_under, root_of
from harness.store.files import digest

#: The recipe's key for files that shape a plug-in's model, where the harness cannot find them.
FILES = "files"
#: Each version of a plug-in is imported once in a process.
_NAMESPACES: dict[object, Namespace] = {}


def find_code(entry: Entry) -> Code:
    """A snapshot of the Python code that a stage is made of. Our own stages have an empty one."""
    place = _place(entry)
    top = place.partition(".")[0]
    if place.endswith(".py"):
        start = [_file(entry)]
        if not start[0].is_file():
            raise HarnessError(f"cannot import {place}: there is no file {start[0]}.")
        root = start[0].parent
    elif top in OUR_PACKAGES:
        return Code()
    elif top and (found := root_of(top)):
        root = found.resolve()
        start = sorted((root / top).rglob("*.py")) or list(root.glob(f"{top}.py"))
    else:
        raise HarnessError(f"cannot import {place}: there is no module named {top!r}.")
    listed = [file for files in listed_files(entry).values() for file in files]
    modules = [file for file in listed if file.suffix == ".py"]
    return Code.of(Sources(start, root, modules), [file for file in listed if file not in modules])


def listed_files(entry: Entry) -> dict[str, list[Path]]:
    """The files of each path, folder or glob under `files`."""
    given = entry.settings.get(FILES, [])
    return {
        str(pattern): [
            file
            for name in sorted(glob(str(pattern), root_dir=entry.folder, recursive=True))  # noqa: PTH207
            for file in files_under((entry.folder / name).resolve())
        ]
        for pattern in (given if isinstance(given, list) else [given])
    }


def namespaces(code: Mapping[str, Code]) -> dict[str, list[Namespace]]:
    """Each stage's namespace, if it has one. Stages from one folder share their modules."""
    found: dict[str, list[Namespace]] = {name: [] for name in code}
    for name in [name for name in code if code[name].roots]:
        same = [other for other in code.values() if other.roots[:1] == code[name].roots[:1]]
        roots = tuple(dict.fromkeys(root for other in same for root in other.roots))
        sources = {path: source for other in same for path, source in other.held.items()}
        version = roots, frozenset(sources.items())
        found[name].append(_NAMESPACES.setdefault(version, Namespace(roots, sources)))
    return found


def stage_class(entry: Entry, own: list[Namespace]) -> type[Stage]:
    place, name = _place(entry), entry.target.rpartition(":")[2]
    with blame(f"cannot import {place}"), redirect_stdout(sys.stderr), active(own):
        if place.endswith(".py"):
            # A stored model that is a pickle names its classes by this.
            content = hashlib.sha256(own[0].sources[_file(entry)]).hexdigest()[:24]
            label = digest([str(entry.folder / place), content])
            module = own[0].run_file(_file(entry), PLUG_IN_FILE + label)
        else:
            module = importlib.import_module(place)
        found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, Stage)):
        raise HarnessError(f"{place} has no subclass of harness.contract.Stage named {name}.")
    if inspect.isabstract(found):
        missing = " and ".join(sorted(found.__abstractmethods__))
        raise HarnessError(f"{entry.target} must define {missing}.")
    return found


def _place(entry: Entry) -> str:
    if not (place := entry.target.rpartition(":")[0]):
        raise HarnessError(f'"{entry.target}" is not of the form module:Class or file.py:Class.')
    return ALIASES.get(place, place)


def _file(entry: Entry) -> Path:
    path = entry.folder / _place(entry)
    return path.parent.resolve() / path.name
