"""Where a task's files were last found: for `rescore`, and for the commands that tables suggest."""

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from harness.recipes.reading import system_name
from harness.runs.workdir import Workdir
from harness.store import files
from ud_treebanks.tasks import Task
from ud_treebanks.treebank import Treebank


class Origin(BaseModel):
    """Paths start from the work directory, so that a project can be moved whole."""

    task_file: str | None = None
    #: By code: the local `--source`s that held a treebank, and the path of one of the user's own.
    sources: dict[str, list[str]] = {}
    paths: dict[str, str] = {}
    #: The recipe files that were run, by the names of their systems.
    recipes: dict[str, str] = {}


def remember(
    store: Workdir,
    task: Task,
    treebanks: Iterable[Treebank],
    sources: Iterable[str | Path],
    systems: Iterable[str | Path] = (),
) -> None:
    def relative(path: str | Path) -> str:
        whole, start = Path(path).expanduser().resolve(), store.folder.resolve()
        return os.path.relpath(whole, start) if whole.drive == start.drive else str(whole)

    origin = recall(store, task.name)
    origin.task_file = relative(task.own) if task.own else None
    local = [relative(source) for source in sources if Path(source).expanduser().exists()]
    for treebank in treebanks:
        origin.sources[treebank.code] = local
        if treebank.path:
            origin.paths[treebank.code] = relative(treebank.path)
    for system in map(str, systems):
        if system.endswith(".toml"):
            origin.recipes[system_name(system)] = relative(system)
        else:
            origin.recipes.pop(system, None)
    files.write_text(_file(store, task.name), origin.model_dump_json(indent=1) + "\n")


def recall(store: Workdir, task: str) -> Origin:
    try:
        return Origin.model_validate_json(_file(store, task).read_bytes())
    except (FileNotFoundError, ValidationError):
        return Origin()


def located(store: Workdir, path: str) -> Path:
    """Where a remembered path leads."""
    return (store.folder / path).resolve()


def _file(store: Workdir, task: str) -> Path:
    return store.folder / "origins" / f"{files.digest(task)}.json"
