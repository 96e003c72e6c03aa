"""Finding the code of a recipe's stages, and importing their classes."""

import hashlib
import importlib
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from glob import escape, glob
from pathlib import Path

from harness.contract import Stage
from harness.errors import HarnessError
from harness.events import blame
from harness.files import digest
from harness.recipes.code import Code
from harness.recipes.data_files import OUTPUT_NAME
from harness.recipes.imports import OUR_PACKAGES, ImportedFiles, files_under, root_of
from harness.recipes.isolation import PLUG_IN_FILE, Namespace, active
from harness.recipes.reading import StageEntry

#: The recipe's key for files that shape a plug-in's model, where the harness cannot find them.
FILES = "files"
#: Its key for the files and folders that a stage writes, and which so must not count.
OUTPUTS = "outputs"
#: Each version of a plug-in is imported once in a process.
_NAMESPACES: dict[object, Namespace] = {}


def find_code(entry: StageEntry) -> Code:
    """A snapshot of the Python code that a stage is made of. Our own stages have an empty one."""
    place = _place(entry)
    top = place.partition(".")[0]
    if place.endswith(".py"):
        start = [_file(entry)]
        if not start[0].is_file():
            raise HarnessError(f"cannot import {place}: there is no file {start[0]}.")
        root = start[0].parent
    elif top in OUR_PACKAGES:
        return Code(outputs=listed_outputs(entry))
    elif top and (found := root_of(top)):
        root = found.resolve()
        start = sorted((root / top).rglob("*.py")) or list(root.glob(f"{top}.py"))
    else:
        raise HarnessError(f"cannot import {place}: there is no module named {top!r}.")
    listed = [file for files in listed_files(entry).values() for file in files]
    modules = [file for file in listed if file.suffix == ".py"]
    data = [file for file in listed if file not in modules]
    return Code.of(ImportedFiles(start, root, modules), data, listed_outputs(entry))


def listed_outputs(entry: StageEntry) -> tuple[Path, ...]:
    given = entry.settings.get(OUTPUTS, [])
    names = given if isinstance(given, list) else [given]
    return tuple(Path(os.path.normpath(entry.folder / str(name))) for name in names)


def listed_files(entry: StageEntry) -> dict[str, list[Path]]:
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


def named_files(stage: Stage, entry: StageEntry) -> dict[str, list[Path]]:
    """The files that a plug-in's settings name, and that its fingerprint leaves out."""
    covered = stage.path_settings if stage.fingerprint() else ()
    outputs = listed_outputs(entry)
    found = {}
    for setting, value in stage.model_dump(exclude={*covered, FILES}).items():
        for place, name in [] if OUTPUT_NAME.search(setting) else _texts(value, setting):
            for base in dict.fromkeys([Path.cwd(), entry.folder]):
                path = Path(os.path.normpath(base / os.path.expanduser(name)))  # noqa: PTH111
                if _is_input(path, name, base) and path not in outputs:
                    found[f"{place}+" if place in found else place] = list(files_under(path))
    return found


def _texts(value: object, place: str) -> Iterator[tuple[str, str | Path]]:
    """The texts and paths in a setting's value, each with its place, such as "lexicons.0"."""
    if isinstance(value, str | Path):
        yield place, value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(item, f"{place}.{key}")


def _is_input(path: Path, name: str | Path, base: Path) -> bool:
    """A bare word such as "fast" does not mean a folder of that name, and "." is too wide."""
    with suppress(OSError, ValueError):  # Not every text can be a file's name.
        if path.is_dir():
            return (isinstance(name, Path) or "/" in name) and not base.is_relative_to(path)
        return path.is_file()
    return False


def with_inherited(entry: StageEntry, kind: type[Stage]) -> StageEntry:
    """The entry with the settings of the one that it replaced, if `kind` subclasses that stage.

    Its namespace must be active.
    """
    old = entry.replaced
    base = next((base for base in kind.__mro__ if old and _is_class_of(old, base)), None)
    if not (old and base and issubclass(base, Stage)):
        return replace(entry, replaced=None)
    old = with_inherited(old, base)
    # A default that the subclass changes is the point of that subclass.
    changed = {
        name
        for name, field in base.model_fields.items()
        if kind.model_fields[name].default != field.default
    }
    settings = {
        key: value for key, value in old.settings.items() if key not in changed
    } | entry.settings
    if FILES in old.settings and FILES not in kind.model_fields:
        files = [file for found in listed_files(old).values() for file in found]
        settings[FILES] = [*listed_files(entry), *(escape(str(file)) for file in files)]
    if OUTPUTS in old.settings and OUTPUTS not in kind.model_fields:
        settings[OUTPUTS] = [str(path) for path in (*listed_outputs(entry), *listed_outputs(old))]
    quick = {key: value for key, value in old.quick.items() if key not in changed}
    stated = {*changed, *entry.settings}
    borrowing = {key: value for key, value in old.if_borrowing.items() if key not in stated}
    return replace(
        entry,
        settings=settings,
        quick=quick | entry.quick,
        if_borrowing=borrowing | entry.if_borrowing,
        replaced=None,
    )


def _is_class_of(entry: StageEntry, kind: type) -> bool:
    place, name = _place(entry), entry.target.rpartition(":")[2]
    if not place.endswith(".py"):
        return getattr(sys.modules.get(place), name, None) is kind
    # A recipe's file and an import of that file make two modules, so go by the file.
    file = getattr(sys.modules.get(kind.__module__), "__file__", "")
    return kind.__name__ == name and Path(file).resolve() == _file(entry).resolve()


def namespaces_of(code: Mapping[str, Code]) -> dict[str, list[Namespace]]:
    """Each stage's namespace, if it has one. Stages from one folder share their modules."""
    found: dict[str, list[Namespace]] = {name: [] for name in code}
    for name in [name for name in code if code[name].roots]:
        same = [other for other in code.values() if other.roots[:1] == code[name].roots[:1]]
        roots = tuple(dict.fromkeys(root for other in same for root in other.roots))
        sources = {path: source for other in same for path, source in other.held.items()}
        # A module may read its data as it is imported, so other data needs another import.
        data = frozenset(item for other in same for item in other.named.items() if "/" in item[0])
        version = roots, frozenset(sources.items()), data
        namespace = _NAMESPACES.setdefault(version, Namespace(roots, sources))
        namespace.access.allowed |= code[name].readable
        namespace.access.unrestricted |= bool(code[name].fingerprint)
        found[name].append(namespace)
    return found


def stage_class(entry: StageEntry, namespaces: list[Namespace]) -> type[Stage]:
    place, name = _place(entry), entry.target.rpartition(":")[2]
    with blame(f"cannot import {place}"), redirect_stdout(sys.stderr), active(namespaces):
        if place.endswith(".py"):
            # A stored model that is a pickle names its classes by this.
            content = hashlib.sha256(namespaces[0].sources[_file(entry)]).hexdigest()[:24]
            label = digest([str(entry.folder / place), content])
            module = namespaces[0].run_file(_file(entry), PLUG_IN_FILE + label)
        else:
            module = importlib.import_module(place)
        found = getattr(module, name, None)
    if not (isinstance(found, type) and issubclass(found, Stage)):
        raise HarnessError(f"{place} has no subclass of harness.contract.Stage named {name}.")
    if inspect.isabstract(found):
        missing = " and ".join(sorted(found.__abstractmethods__))
        raise HarnessError(f"{entry.target} must define {missing}.")
    return found


def _place(entry: StageEntry) -> str:
    if not (place := entry.target.rpartition(":")[0]):
        raise HarnessError(f'"{entry.target}" is not of the form module:Class or file.py:Class.')
    return place


def _file(entry: StageEntry) -> Path:
    path = entry.folder / _place(entry)
    return path.parent.resolve() / path.name
