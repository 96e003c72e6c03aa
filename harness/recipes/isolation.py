"""Running a plug-in from its snapshot, with its modules importable only while it is called.

Python has one `sys.modules` and one `sys.path`. So that two plug-ins may each have a `rules.py`,
and one process may run two versions of it, both are swapped whenever the harness calls a stage.
"""

import os
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from itertools import product
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

from harness.recipes.file_access import FileAccess
from harness.recipes.imports import OUR_PACKAGES, is_installed

#: How the name of the module of a recipe's `file.py` begins.
PLUG_IN_FILE = "harness_plugin_"

_lock = RLock()
_active: list["Namespace"] = []
#: Those of them whose reads of files are checked.
_checked: list["Namespace"] = []


class Namespace:
    """The modules of the plug-ins in one folder, and the finder that imports them."""

    def __init__(self, roots: Sequence[Path], sources: Mapping[Path, bytes]) -> None:
        self.roots, self.sources = roots, sources
        self.path = [] if is_installed(roots[0]) else [str(roots[0])]
        self.modules: dict[str, ModuleType] = {}
        self.names = {
            source.relative_to(root).parts[0].removesuffix(".py")
            for source in sources
            for root in roots
            if source.is_relative_to(root)
        } - {"__main__", *OUR_PACKAGES}
        self.access = FileAccess(roots, sources)
        _watch_opened_files()

    def run_file(self, path: Path, name: str) -> ModuleType:
        """The module of a plug-in's own file. The namespace must be active."""
        if name not in sys.modules:
            self.names.add(name)
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                _Snapshot(name, path, self.sources[path]).exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top, leaf = name.partition(".")[0], name.rpartition(".")[2]
        if top in OUR_PACKAGES or (path and top not in self.names and all(map(is_installed, path))):
            return None
        if name.startswith(PLUG_IN_FILE):
            loader = _ReadyMade(self._all_classes())
            self.names.add(name)
            return ModuleSpec(name, loader)
        unkeyed = None
        for place in path or [*sys.path, *map(str, self.roots)]:
            folders = Path(os.path.abspath(place)), Path(place).resolve()  # noqa: PTH100
            for folder, ending in product(folders, (f"{leaf}/__init__.py", f"{leaf}.py")):
                file = folder / ending
                if file in self.sources:
                    self.names.add(top)
                    snapshot = _Snapshot(name, file, self.sources[file])
                    return spec_from_file_location(name, file, loader=snapshot)
            spec = PathFinder.find_spec(name, [place])
            if spec and spec.origin and (is_installed(place) or not spec.origin.endswith(".py")):
                return spec
            unkeyed = unkeyed or (spec and spec.origin)
        known = [source for other in _active for source in other.sources]
        # A library may import from a folder of its own, such as a cache.
        if unkeyed and Path(unkeyed).resolve() not in known and _importer() in known:
            raise ImportError(
                f"the harness could not foresee that {unkeyed} is part of this stage, so its "
                "models would not follow edits to it. List it under `files` in the stage's table."
            )
        return None

    def _all_classes(self) -> ModuleType:
        """What a pickle means by a plug-in's file that has since been moved or edited."""
        merged = ModuleType(PLUG_IN_FILE)
        for name in sorted(self.names):
            if name.startswith(PLUG_IN_FILE) and name in sys.modules:
                vars(merged).update(vars(sys.modules[name]))
        return merged

    def _install(self) -> None:
        self._hidden, self._outer_path = self._take(), list(sys.path)
        sys.modules.update(self.modules)
        sys.path[:0] = self.path
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def _uninstall(self) -> None:
        sys.meta_path.remove(self)
        added = [p for p in sys.path if p not in self._outer_path or p in self.path]
        self.path = [place for place in dict.fromkeys(added) if not is_installed(place)]
        sys.path[:] = [*self._outer_path, *filter(is_installed, added)]
        self.modules = self._take()
        sys.modules.update(self._hidden)

    def _take(self) -> dict[str, ModuleType]:
        """Remove the modules that have our names, unless they are libraries."""
        installed = is_installed(self.roots[0])
        tops = {top for top in self.names & sys.modules.keys() if installed or not _is_library(top)}
        names = [name for name in sys.modules if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in names}


@contextmanager
def active(namespaces: Sequence[Namespace], check_reads: bool = True) -> Iterator[None]:
    """Make the modules of these importable, and of no others. The last comes first on the path."""
    with _lock:
        active_before, checked_before = list(_active), list(_checked)
        _switch(namespaces)
        _checked[:] = namespaces if check_reads else []
        try:
            yield
        finally:
            _switch(active_before)
            _checked[:] = checked_before


@cache
def _watch_opened_files() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _checked:
            file, _, flags = arguments
            if not isinstance(file, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                for namespace in _checked:
                    namespace.access.check(Path(os.path.abspath(os.fsdecode(file))))  # noqa: PTH100

    sys.addaudithook(audit)


def _switch(namespaces: Sequence[Namespace]) -> None:
    while _active:
        _active.pop()._uninstall()
    for namespace in reversed(dict.fromkeys(reversed(namespaces))):
        namespace._install()
        _active.append(namespace)


def _importer() -> Path | None:
    """The file whose code is importing."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    return next((Path(f) for f in files if f != __file__ and "importlib" not in f), None)


def _is_library(name: str) -> bool:
    file = getattr(sys.modules[name], "__file__", None)
    return is_installed(file) if file else name in sys.stdlib_module_names


class _Snapshot(SourceFileLoader):
    """Compiles the bytes that it is given. The bytecode cache would go by the file on disk."""

    def __init__(self, name: str, path: Path, source: bytes) -> None:
        super().__init__(name, str(path))
        self.source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)


class _ReadyMade(Loader):
    """Gives a module that exists already."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self.module
