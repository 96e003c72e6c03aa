"""What `import harness` offers. Each argument is the command-line option of the same name."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.api.arguments import (
    Name,
    Names,
    as_typed,
    check_choice,
    read_experiment,
    several,
    tidied,
)
from harness.errors import HarnessError
from harness.evaluation import Counts, Scores, score_files
from harness.evaluation.counts import Scoring
from harness.evaluation.statistics import intervals
from harness.inference import trained
from harness.inference.pipeline import Pipeline
from harness.inference.stored import StoredSystem
from harness.inference.trained import TrainedSystem
from harness.recipes.listing import describe_systems
from harness.workdir import cleaning
from harness.workdir.results import flat_frame, read_results
from harness.workdir.run import Input, Split
from harness.workdir.selection import Selection
from harness.workdir.workdir import Workdir, usual_workdir

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.api.sweeping import Sweep
    from harness.inference.check.trial import Finding
    from harness.inference.manifest import Manifest
    from harness.reporting.contents import Made
    from harness.shared_task.data import Downloads, SplitFile
    from harness.shared_task.export import Export
    from harness.shared_task.rescoring import Rescoring

__all__ = [
    "Counts",
    "Scores",
    "TrainedSystem",
    "check_system",
    "clean",
    "compare",
    "download",
    "export_task",
    "import_runs",
    "intervals",
    "list_systems",
    "list_treebanks",
    "load_model",
    "load_results",
    "load_system",
    "report",
    "rescore",
    "run",
    "score",
    "split",
    "sweep",
    "train",
    "transfer",
    "validate_submission",
]


def score(
    gold: Name,
    system: Name,
    *,
    scoring: Scoring = "conll18",
    enhanced: bool = False,
    lenient: bool = False,
) -> Scores:
    """Score two CoNLL-U files. `score(gold, system)["LAS"].f1` is in percent."""
    check_choice("scoring", scoring, Scoring)
    return score_files(gold, system, scoring, enhanced, lenient)


def run(
    systems: Names,
    treebanks: Names = "all",
    *,
    task: Name | None = None,
    release: str | None = None,
    input: Input | None = None,
    scoring: Scoring | None = None,
    sources: Names = (),
    workdir: Name | None = None,
    parents: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] = 1,
    quick: bool = False,
    split: Literal["test", "dev"] = "test",
    train_words: int | Iterable[int] = (),
    folds: int | None = None,
    language: str | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    quiet: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
) -> "DataFrame":
    """Do what `harness run-all` does, and return a row for each run.

    A run that fails has the `status` "failed" and an `error`. A system that cannot start raises.
    With `dry_run`, the rows say what is left to do and what it will cost.
    """
    return _run(**locals())


def transfer(systems: Names, treebanks: Names, **options: Any) -> "DataFrame":
    """Parse each treebank with each one's models. The source of a row is its `model_treebank`.

    The options are those of `run`.
    """
    return _run(systems=systems, treebanks=treebanks, transfer=True, **options)


def sweep(
    system: Name,
    treebanks: Names,
    grid: Mapping[str, Iterable[Any]],
    *,
    metric: str | None = None,
    **options: Any,
) -> "Sweep":
    """Rank every combination of the grid's values on dev, and test the winner.

    The options are those of `run`.
    """
    from harness.api import sweeping

    typed = {key: [as_typed(value) for value in several(its)] for key, its in grid.items()}
    return sweeping.sweep(
        *read_experiment(systems=system, treebanks=treebanks, grid=typed, **options), metric
    )


def load_results(
    workdir: Name | None = None, *, bundled: bool = False, split: str | None = None, **only: Any
) -> "DataFrame":
    """A row for each stored run, or with `bundled` for each that ships with the project.

    Runs on dev are listed only with `split` "dev" or "all". `only` takes `systems`, `treebanks`,
    `task` and `release`.
    """
    from ud_reports import RECORDED

    check_choice("split", split or "all", Literal[Split, "all"])
    chosen = Selection(split=split, **{k: v for k, v in tidied(only).items() if k in only}).of
    if bundled:
        return flat_frame(result.flat() for result in chosen(read_results(RECORDED)))
    store = Workdir(usual_workdir(workdir))
    if not store.folder.is_dir():
        raise HarnessError(f"There is no work directory {store.folder}.")
    return flat_frame(map(store.flat, chosen(store.results())))


def train(
    system: Name,
    treebank: Name,
    output: Name,
    *,
    all_data: bool = False,
    scores: bool = True,
    overwrite: bool = False,
    seed: int = 1,
    **options: Any,
) -> "Manifest":
    """Write one self-contained model, and return what its card says.

    The options are those of `run`.
    """
    from harness.api import training

    asked = read_experiment(systems=system, treebanks=treebank, **{"seeds": seed, **options})
    return training.train(
        *asked, Path(output), all_data=all_data, scores=scores, overwrite=overwrite
    )


def load_model(
    path: Name,
    *,
    system: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> TrainedSystem:
    """The model that `train` wrote. `system` is the recipe that has its plug-ins, if it has any."""
    typed = tidied({"settings": settings})["settings"]
    return trained.load_model(path, system=system, settings=typed, device=device)


def load_system(
    system: Name,
    treebank: Name,
    *,
    release: str | None = None,
    workdir: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    quick: bool = False,
    device: str = "cpu",
    task: Name | None = None,
    train_words: int | None = None,
) -> TrainedSystem:
    """The system that `run` or `harness run-all` trained with the same options."""
    return TrainedSystem(
        Pipeline(
            StoredSystem(
                os.fspath(system),
                os.fspath(treebank),
                release=release and str(release),
                **tidied({"settings": settings, "workdir": workdir}),
                seed=seed,
                task=os.fspath(task) if task else None,
                train_words=train_words,
                quick=quick,
                device=device,
            )
        )
    )


def report(name: str | None = None, *, format: str | None = None, **options: Any) -> "Made":
    """A table as a DataFrame, or as text in a `format`; figures by file name, drawn or as bytes."""
    from harness.reporting import contents

    return contents.report(name, format=format, **tidied(options))


def compare(*systems: Name, **options: Any) -> "DataFrame | str":
    """Test the first system against each of the others, by a paired bootstrap."""
    from harness.reporting import differences

    return differences.compare(*systems, **tidied(options))


def import_runs(path: Name | None = None, **options: Any) -> "DataFrame":
    """Score and store outputs that were made elsewhere, and return a row for each."""
    from harness.shared_task import importing

    options = tidied(options)
    results = importing.import_runs(Path(path) if path else None, **options)
    return flat_frame(map(Workdir(options["workdir"]).flat, results))


def export_task(task: Name, output: Name, **options: Any) -> "Export":
    """Write what a task's participants get."""
    from harness.shared_task import export

    return export.export_task(os.fspath(task), Path(output), **tidied(options))


def validate_submission(export: Name, submission: Name) -> dict[str, list[str]]:
    """The faults of each treebank's output. One with none will be scored."""
    from harness.shared_task import validation

    return validation.validate_submission(Path(export), Path(submission))


def rescore(**options: Any) -> "Rescoring":
    """Score stored outputs against the gold files as they now are, and say what moved."""
    from harness.shared_task import rescoring

    return rescoring.rescore(**tidied(options))


def list_treebanks(treebanks: Names = (), **options: Any) -> list[dict[str, Any]]:
    """The records that `harness treebanks --format json` prints."""
    from harness.shared_task import data

    return data.list_treebanks(**tidied({"treebanks": treebanks, **options}))


def download(treebanks: Names = (), **options: Any) -> "Downloads":
    """Fetch what runs with these options need."""
    from harness.shared_task import data

    return data.download(**tidied({"treebanks": treebanks, **options}))


def split(file: Name, output: Name, *, overwrite: bool = False) -> dict[str, "SplitFile"]:
    """Divide a file, or a folder or zip of files, into a treebank by UD's guideline."""
    from harness.shared_task import data

    return data.split_file(Path(file), Path(output), overwrite=overwrite)


def list_systems(
    systems: Names = (), *, settings: Mapping[str, Any] | None = None, quick: bool = False
) -> list[dict[str, Any]]:
    """The installed systems, or those that are named with all their settings."""
    given = tidied({"systems": systems, "settings": settings})
    return describe_systems(given["systems"], given["settings"], quick)


def check_system(system: Name, *, timeout: float = 45, **options: Any) -> list["Finding"]:
    """Try a system on the demo release. It has passed if no finding's `level` is "error"."""
    from harness.inference.check import supervision

    experiment, compute = read_experiment(systems=system, treebanks="all", **options)
    findings: list[Finding] = []
    supervision.check_system(experiment, compute.device, timeout, Path(os.devnull), findings.append)
    return findings


def clean(workdir: Name | None = None, **options: bool) -> dict[Path, int]:
    """Delete the models that no result needs, and return the size of each thing deleted."""
    return cleaning.clean(Workdir(usual_workdir(workdir)), **options)


def _run(dry_run: bool = False, **options: Any) -> "DataFrame":
    from harness.api import running

    experiment, compute = read_experiment(**options)
    if dry_run:
        return running.dry_run(experiment, every_system=True).runs
    return running.run_all(experiment, compute, every_system=True).runs
