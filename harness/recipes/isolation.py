"""Running a plug-in from its snapshot, with its modules in sight only while it is at work.

Python has one `sys.modules` and one `sys.path`. So that two plug-ins may each have a `rules.py`,
and one process may run two versions of it, both are swapped whenever the harness calls a stage.
"""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from threading import RLock
from types import CodeType, ModuleType

from harness.recipes.sources import FORMER_NAMES, OUR_PACKAGES, is_installed

#: How the name of the module of a recipe's `file.py` begins.
PLUG_IN_FILE = "harness_plugin_"

_lock = RLock()
_active: list["Namespace"] = []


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
        } - {"__main__", *OUR_PACKAGES} | {*FORMER_NAMES}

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
        former = top in FORMER_NAMES and not self._has(top)
        if former and (path is None or sys.modules[top].__name__ != top):
            return ModuleSpec(name, _Alias(lambda: importlib.import_module(f"ud_{name}")))
        if name.startswith(PLUG_IN_FILE):
            merged = self._all_classes()
            self.names.add(name)
            return ModuleSpec(name, _Alias(lambda: merged))
        unkeyed = None
        for place in path or [*sys.path, *map(str, self.roots)]:
            folders = Path(os.path.abspath(place)), Path(place).resolve()  # noqa: PTH100
            for file in (
                it / end for it in folders for end in (f"{leaf}/__init__.py", f"{leaf}.py")
            ):
                if file in self.sources:
                    self.names.add(top)
                    loader = _Snapshot(name, file, self.sources[file])
                    return spec_from_file_location(name, file, loader=loader)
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

    def _has(self, top: str) -> bool:
        """Whether the user has a module of this name."""
        return any(
            source.is_relative_to(root / top) or source == root / f"{top}.py"
            for source in self.sources
            for root in self.roots
        )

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
        own = is_installed(self.roots[0])
        tops = {top for top in self.names if top in sys.modules and (own or not _is_library(top))}
        return {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] in tops}


@contextmanager
def active(namespaces: Sequence[Namespace]) -> Iterator[None]:
    """Put these in sight, and no others. The last has the first say."""
    with _lock:
        before = list(_active)
        _switch(namespaces)
        try:
            yield
        finally:
            _switch(before)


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
    return name not in FORMER_NAMES and (
        is_installed(file) if file else name in sys.stdlib_module_names
    )


class _Snapshot(SourceFileLoader):
    """Compiles the bytes that it is given. The bytecode cache would go by the file on disk."""

    def __init__(self, name: str, path: Path, source: bytes) -> None:
        super().__init__(name, str(path))
        self.source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)


class _Alias(Loader):
    """Gives another module for a name, such as `ud_treebanks` for `treebanks`."""

    def __init__(self, real: Callable[[], ModuleType]) -> None:
        self.real = real

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self.real()
