"""Choosing settings on dev, and testing only the winner."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from harness import hardware
from harness.api.running import Compute, Outcome, run_plan
from harness.errors import HarnessError
from harness.evaluation.counts import ENHANCED, METRICS_OF, asks_enhanced
from harness.recipes.overrides import print_value
from harness.recipes.reading import choices
from harness.training.experiment import Experiment
from harness.training.plan import Plan, conditions
from ud_reports.experiments import ranked_settings, sweep_ranking
from ud_treebanks.task_definitions import resolve


@dataclass(frozen=True)
class Sweep:
    #: The winner's values of the grid's settings.
    best: dict[str, Any]
    #: A row for each run on dev, and for each of the winner's on test.
    dev: pd.DataFrame
    test: pd.DataFrame


def grid_values(typed: str) -> list[str]:
    """The values after `--grid KEY=`, each as `--set` takes it. A JSON list or string is one."""
    try:
        return [print_value(value) for value in json.loads(f"[{typed}]")]
    except json.JSONDecodeError:
        return [value.strip() for value in typed.split(",")]


def ranking_metric(experiment: Experiment, asked: str | None) -> str:
    """The metric that was asked for, or else the task's first, as results spell it."""
    task = resolve(experiment.task, experiment.release)
    _, scoring = conditions(task, experiment.input, experiment.scoring)
    metrics = [*METRICS_OF[scoring], *(ENHANCED if asks_enhanced(task.metrics) else ())]
    known = {metric.lower(): metric for metric in metrics}
    asked = asked or task.metrics[0]
    if asked.lower() not in known:
        raise HarnessError(f"--metric {asked}: {choices(asked, metrics)}")
    return known[asked.lower()]


def sweep(
    experiment: Experiment,
    compute: Compute,
    metric: str | None = None,
    show: Callable[[Outcome], None] = lambda outcome: None,
) -> Sweep:
    """`show` is given the ranking before the test file is opened, and then the winner's test."""
    grid = experiment.grid
    if len(experiment.systems) != 1 or experiment.systems[0] == "all" or not grid:
        raise HarnessError("A sweep takes one system, and a grid of at least one setting.")
    for key, values in grid.items():
        if key in experiment.settings or not values or "" in values:
            raise HarnessError(f"--grid {key}: give it values, none empty, and no --set beside it.")
    metric = ranking_metric(experiment, metric)
    hardware.require_posix()
    plan = Plan(replace(experiment, split="dev"))
    dev = run_plan(plan, compute)
    show(replace(dev, tables=sweep_ranking(dev.runs, metric)))
    if not (dev.runs["status"] == "ok").any():
        raise HarnessError("Every run of the sweep failed, so there is no winner to test.")
    winner = ranked_settings(dev.runs, metric)[0]
    best = {key: winner[key] for key in grid}
    # The very code that was ranked is tested, even if its files have changed meanwhile.
    system = next(
        system
        for system in plan.systems
        if all(system.settings[key] == value for key, value in best.items())
    )
    test = run_plan(Plan(replace(experiment, grid={}), loaded=[system]), compute)
    show(test)
    return Sweep(best, dev.runs, test.runs)
