"""Choosing settings on dev, and testing only the winner."""

from dataclasses import dataclass, replace
from typing import Any, Unpack, overload

import pandas as pd

from harness import hardware
from harness.api.arguments import Count, Grid, Name, Names, Parents, SomeNames
from harness.api.checking import checked
from harness.api.experiments import TrainingOptions, read_experiment
from harness.api.running import OnOutcome, carry_out, ignore, run_plan
from harness.errors import HarnessError, UsageError, choices
from harness.evaluation.counts import asks_enhanced
from harness.training.experiment import Experiment, conditions
from harness.training.plan import Plan
from ud_reports.experiments import ranked_settings, sweep_ranking
from ud_treebanks.conditions import ENHANCED, METRICS_OF
from ud_treebanks.task_definitions import resolve


@dataclass(frozen=True)
class Sweep:
    #: The winner's values of the grid's settings.
    best: dict[str, Any]
    #: A row for each run on dev, and for each of the winner's on test.
    dev: pd.DataFrame
    test: pd.DataFrame


class SweepOptions(TrainingOptions, total=False):
    parents: Parents | None
    train_on: Names
    limit: Count | None
    overwrite: bool
    metric: str | None
    #: It is given the ranking before the test file is opened, and then the winner's test.
    on_outcome: OnOutcome


@overload
def sweep(
    system: Name, treebanks: SomeNames, grid: Grid, **options: Unpack[SweepOptions]
) -> Sweep: ...
@overload
def sweep(
    system: Name,
    treebanks: SomeNames,
    grid: Grid,
    *,
    dry_run: bool,
    **options: Unpack[SweepOptions],
) -> Sweep | pd.DataFrame: ...
@checked
def sweep(
    system: Name,
    treebanks: SomeNames,
    grid: Grid,
    *,
    dry_run: bool = False,
    **options: Unpack[SweepOptions],
) -> Sweep | pd.DataFrame:
    """Rank every combination of the grid's values on dev, and test the winner.

    With `dry_run`, return the plan of the runs on dev.
    """
    metric, on_outcome = options.pop("metric", None), options.pop("on_outcome", ignore)
    experiment, compute = read_experiment(
        systems=[system], treebanks=treebanks, grid=grid, **options
    )
    _check_grid(experiment)
    metric = _ranking_metric(experiment, metric)
    on_dev = replace(experiment, split="dev")
    if dry_run:
        preview = carry_out(on_dev, compute, dry_run)
        on_outcome(preview)
        return preview.runs

    hardware.require_posix()
    plan = Plan(on_dev)
    dev = run_plan(plan, compute)
    on_outcome(replace(dev, tables=sweep_ranking(dev.runs, metric)))
    if not (dev.runs["status"] == "ok").any():
        raise HarnessError("Every run of the sweep failed, so there is no winner to test.")
    settings = ranked_settings(dev.runs, metric)[0]
    best = {key: settings[key] for key in grid}
    # The very code that was ranked is tested, even if its files have changed meanwhile.
    winner = next(
        candidate
        for candidate in plan.systems
        if all(candidate.settings[key] == value for key, value in best.items())
    )
    test = run_plan(Plan(replace(experiment, grid={}), loaded=[winner]), compute)
    on_outcome(test)
    return Sweep(best, dev.runs, test.runs)


def _check_grid(experiment: Experiment) -> None:
    if "all" in experiment.systems or not experiment.grid:
        raise UsageError("A sweep takes one system, and a grid of at least one setting.")
    for key, values in experiment.grid.items():
        if key in experiment.settings or not values or "" in values:
            raise UsageError(f"--grid {key}: give it values, none empty, and no --set beside it.")


def _ranking_metric(experiment: Experiment, asked: str | None) -> str:
    """The metric that was asked for, or else the task's first, as results spell it."""
    task = resolve(experiment.task, experiment.release)
    _, scoring = conditions(task, experiment.input, experiment.scoring)
    metrics = [*METRICS_OF[scoring], *(ENHANCED if asks_enhanced(task.metrics) else ())]
    known = {metric.lower(): metric for metric in metrics}
    asked = asked or task.metrics[0]
    if asked.lower() not in known:
        raise UsageError(f"--metric {asked}: {choices(asked, metrics)}")
    return known[asked.lower()]
