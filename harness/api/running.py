"""Running an experiment, or showing what running it would take."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

import pandas as pd

from harness import hardware
from harness.api.arguments import Count, Folds, Name, Names, Parents, Sizes, SomeNames
from harness.api.checking import checked
from harness.api.experiments import TrainingOptions, read_experiment
from harness.errors import UsageError
from harness.execution.compute import Compute
from harness.execution.preview import preview
from harness.execution.scheduler import execute
from harness.inference.testing import open_for_testing
from harness.overwriting import WouldOverwrite, write_outputs
from harness.training.experiment import Experiment
from harness.training.plan import Plan
from harness.workdir.query import Query
from harness.workdir.results import flat_frame
from harness.workdir.workdir import Workdir
from ud_reports.comparison import comparison
from ud_reports.experiments import learning_curve, transfer_matrix
from ud_reports.render import render
from ud_reports.tables import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    #: A row for each run.
    runs: pd.DataFrame
    tables: Sequence[Table]
    #: Whether a run failed, or a system could not be loaded.
    failed: bool


#: Hears of each outcome as it comes. The command line prints its tables.
OnOutcome = Callable[[Outcome], None]


def ignore(outcome: Outcome) -> None:
    pass


class RunOptions(TrainingOptions, total=False):
    split: Literal["test", "dev"]
    overwrite: bool


@checked
def run(
    systems: SomeNames | None = None,
    treebanks: SomeNames | None = None,
    *,
    parents: Parents | None = None,
    train_on: Names = (),
    train_words: Sizes = (),
    folds: Folds | None = None,
    limit: Count | None = None,
    recipe: Name | None = None,
    dry_run: bool = False,
    keep_going: bool = False,
    on_outcome: OnOutcome = ignore,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """Do what `harness run-all` does, and return a row for each run.

    A run that fails has the `status` "failed" and an `error`. A system that cannot start raises,
    unless `keep_going`. With `dry_run`, the rows say what is left to do and what it will cost.
    """
    experiment, compute = read_experiment(
        systems=systems,
        treebanks=treebanks,
        parents=parents,
        train_on=train_on,
        train_words=train_words,
        folds=folds,
        limit=limit,
        recipe=recipe,
        **options,
    )
    outcome = carry_out(experiment, compute, dry_run, keep_going)
    on_outcome(outcome)
    return outcome.runs


@checked
def transfer(
    systems: SomeNames,
    treebanks: SomeNames | None = None,
    *,
    dry_run: bool = False,
    keep_going: bool = False,
    on_outcome: OnOutcome = ignore,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """Parse each treebank with each one's models. The source of a row is its `model_treebank`."""
    if not (treebanks or options.get("task") or options.get("release")):
        raise UsageError("Name each source and target with --treebank.")
    experiment, compute = read_experiment(
        systems=systems, treebanks=treebanks, transfer=True, **options
    )
    outcome = carry_out(experiment, compute, dry_run, keep_going)
    on_outcome(outcome)
    return outcome.runs


def carry_out(
    experiment: Experiment, compute: Compute, dry_run: bool, keep_going: bool = False
) -> Outcome:
    """Run what the work directory lacks, or only say what that would take."""
    if not dry_run:
        hardware.require_posix()
    plan = Plan(experiment, not dry_run, every_system=not keep_going, open_model=open_for_testing)
    return _preview(plan) if dry_run else run_plan(plan, compute)


def run_plan(plan: Plan, compute: Compute) -> Outcome:
    experiment, results = plan.asked, execute(plan, compute)
    runs = flat_frame(map(plan.store.flat, results))
    if experiment.transfer:
        tables = transfer_matrix(runs)
    elif experiment.train_words:
        tables = learning_curve(runs)
    else:
        tables = comparison(runs)
    _save_comparison(tables, plan.store.folder, experiment.overwrite)
    failed = bool(plan.errors) or any(result.status != "ok" for result in results)
    return Outcome(runs, tables, failed)


def _save_comparison(tables: Sequence[Table], workdir: Path, overwrite: bool) -> None:
    """An edited file is no reason to fail a run that has finished, so it is only kept."""
    path = workdir / "comparison.md"
    try:
        write_outputs({path: f"{render(tables, 'markdown')}\n".encode()}, overwrite, workdir)
    except WouldOverwrite:
        log.warning(
            "%s may have been edited, so it is kept and does not show this run. "
            "To replace it, add --overwrite.",
            path,
        )


def _preview(plan: Plan) -> Outcome:
    # Every recorded run, ours included, helps to estimate the cost.
    every = Query(split="all", outdated=True)
    rows, notes = preview(plan, [*plan.store.select(every), *Workdir.bundled().select(every)])
    runs = pd.DataFrame(rows, dtype=object)
    return Outcome(runs, [Table("Plan", runs, notes, keys=3)], bool(plan.errors))
