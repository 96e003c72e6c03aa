"""Where data and recipes were last found, for `rescore`, `clean` and suggested commands."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from harness import files
from harness.recipes.reading import system_name
from harness.workdir.workdir import Workdir
from ud_treebanks.task_definitions import Task
from ud_treebanks.treebank import Treebank


class Origin(BaseModel):
    """Where one task's files were. Paths start from the work directory, so a project can move."""

    task_file: str | None = None
    #: By code: the local `--source`s that held a treebank, and the path of a custom one.
    sources: dict[str, list[str]] = {}
    paths: dict[str, str] = {}
    #: By a run's identity, the paths of the user's treebanks that it read, since two runs may mean
    #: different folders by one code.
    runs: dict[str, dict[str, str]] = {}
    #: The recipe file that was last run under each name, and every one that was ever run.
    recipes: dict[str, str] = {}
    all_recipes: list[str] = []
    #: By system: the folder or archive that it is named after.
    imports: dict[str, str] = {}


def remember(
    store: Workdir,
    task: Task,
    treebanks: Iterable[Treebank],
    sources: Iterable[str | Path],
    runs: Mapping[str, Iterable[Treebank]],
    systems: Iterable[str | Path] = (),
    imports: Mapping[str, Path] | None = None,
) -> None:
    local = [_relative(store, source) for source in sources if Path(source).expanduser().exists()]
    with store.hold("origins"):
        origin = recall(store, task.name)
        origin.task_file = _relative(store, task.own) if task.own else None
        for treebank in treebanks:
            origin.sources[treebank.code] = local
            if treebank.path:
                origin.paths[treebank.code] = _relative(store, treebank.path)
        for identity, read in runs.items():
            origin.runs[identity] = {
                other.code: _relative(store, other.path) for other in read if other.path
            }
        for system in map(str, systems):
            if system.endswith(".toml"):
                origin.recipes[system_name(system)] = _relative(store, system)
                origin.all_recipes = sorted({*origin.all_recipes, _relative(store, system)})
            else:
                origin.recipes.pop(system, None)
        origin.imports |= {name: _relative(store, path) for name, path in (imports or {}).items()}
        files.write_text(_file(store, task.name), origin.model_dump_json(indent=1) + "\n")


def recall(store: Workdir, task: str) -> Origin:
    try:
        return Origin.model_validate_json(_file(store, task).read_bytes())
    except (FileNotFoundError, ValidationError):
        return Origin()


def located(store: Workdir, path: str) -> Path:
    """Where a remembered path leads."""
    return (store.folder / path).resolve()


def _relative(store: Workdir, path: str | Path) -> str:
    whole, start = Path(path).expanduser().resolve(), store.folder.resolve()
    return os.path.relpath(whole, start) if whole.drive == start.drive else str(whole)


def _file(store: Workdir, task: str) -> Path:
    return store.folder / "origins" / f"{files.digest(task)}.json"
