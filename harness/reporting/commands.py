"""The `run-all` command that repeats a stored run, for a table to suggest."""

from contextlib import suppress
from pathlib import Path

from harness.recipes.overrides import print_value
from harness.workdir.origins import Origin, located
from harness.workdir.results import Result, is_quick
from harness.workdir.workdir import Workdir, usual_workdir
from ud_reports.significance import RunCommand
from ud_treebanks.task_definitions import DEFAULT_RELEASE, task_name


def run_command(store: Workdir, origin: Origin, run: Result) -> RunCommand:
    """`origin` says where the user's files were. A name stands in for a path that it lacks."""

    def path_or(name: str, remembered: str | None) -> str:
        return _shortest(located(store, remembered)) if remembered else name

    words = ["harness", "run-all", "--system", path_or(run.system, origin.recipes.get(run.system))]
    if run.task != task_name(run.release):
        words += ["--task", path_or(run.task, origin.task_file)]
    elif run.release != DEFAULT_RELEASE:
        words += ["--release", run.release]
    words += ["--input", run.input, "--scoring", run.scoring]
    for key, value in run.settings.items():
        words += ["--set", f"{key}={print_value(value)}"]
    if len(run.train_on) > 1:
        for code in run.train_on:
            words += ["--train-on", path_or(code, origin.runs.get(run.identity, {}).get(code))]
    elif run.parent:
        words += ["--parent", f"{run.treebank}={path_or(run.parent, origin.paths.get(run.parent))}"]
    if run.split == "dev":
        words += ["--split", "dev"]
    if run.split == "cross-validation":
        words += ["--folds", str(run.folds)]
    if run.limit:
        words += ["--limit", str(run.limit)]
    if run.train_limit:
        words += ["--train-words", str(run.train_limit)]
    if run.language:
        words += ["--language", run.language]
    if run.quick and not is_quick(run.release):
        words.append("--quick")
    for source in origin.sources.get(run.treebank, []):
        words += ["--source", path_or(source, source)]
    if store.folder.resolve() != usual_workdir().resolve():
        words += ["--workdir", _shortest(store.folder.resolve())]
    return RunCommand(tuple(words), path_or(run.treebank, origin.paths.get(run.treebank)))


def _shortest(path: Path) -> str:
    """From the current folder if it lies inside. The "./" keeps it from being read as a code."""
    with suppress(ValueError):
        return f"./{path.relative_to(Path.cwd().resolve()).as_posix()}"
    return str(path)
