"""Finding the code of a recipe's stages, and importing their classes."""

import hashlib
import importlib
import inspect
import os
import re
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
from harness.recipes.isolation import PLUG_IN_FILE, Namespace, active
from harness.recipes.reading import ALIASES, Entry
from harness.recipes.sources import OUR_PACKAGES, Sources, files_under, root_of

#: The recipe's key for files that shape a plug-in's model, where the harness cannot find them.
FILES = "files"
#: A setting that is called so names a place to write in.
_OUTPUT = re.compile(r"(?i)(^|_)(log|out|output|cache|te?mp|save|work)s?(dir|file)?($|_)")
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


def named_paths(stage: Stage, entry: Entry) -> dict[str, Path]:
    """The files and folders that a plug-in's settings name, and that its fingerprint leaves out."""
    covered = stage.path_settings if stage.fingerprint() else ()
    found = {}
    for setting, value in stage.model_dump(exclude={*covered, FILES}).items():
        for place, name in [] if _OUTPUT.search(setting) else _texts(value, setting):
            for base in dict.fromkeys([Path.cwd(), entry.folder]):
                path = Path(os.path.normpath(base / os.path.expanduser(name)))  # noqa: PTH111
                if _is_input(path, name, base):
                    found[f"{place}+" if place in found else place] = path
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


def with_inherited(entry: Entry, kind: type[Stage]) -> Entry:
    """The entry with the settings of the one that it replaced, if `kind` subclasses that stage.

    Its namespace must be active.
    """
    old = entry.replaced
    base = next((base for base in kind.__mro__ if old and _is_class_of(old, base)), None)
    if not (old and base and issubclass(base, Stage)):
        return replace(entry, replaced=None)
    old = with_inherited(old, base)
    # A default that the subclass changes is the point of that subclass.
    own = {
        name
        for name, field in base.model_fields.items()
        if kind.model_fields[name].default != field.default
    }
    settings = {
        key: value for key, value in old.settings.items() if key not in own
    } | entry.settings
    if FILES in old.settings and FILES not in kind.model_fields:
        files = [file for found in listed_files(old).values() for file in found]
        settings[FILES] = [*listed_files(entry), *(escape(str(file)) for file in files)]
    quick = {key: value for key, value in old.quick.items() if key not in own}
    borrowing = {k: v for k, v in old.if_borrowing.items() if k not in {*own, *entry.settings}}
    return replace(
        entry,
        settings=settings,
        quick=quick | entry.quick,
        if_borrowing=borrowing | entry.if_borrowing,
        replaced=None,
    )


def _is_class_of(entry: Entry, kind: type) -> bool:
    place, name = _place(entry), entry.target.rpartition(":")[2]
    if not place.endswith(".py"):
        return getattr(sys.modules.get(place), name, None) is kind
    # A recipe's file and an import of that file make two modules, so go by the file.
    file = getattr(sys.modules.get(kind.__module__), "__file__", "")
    return kind.__name__ == name and Path(file).resolve() == _file(entry).resolve()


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
