"""Running an experiment, or showing what running it would take."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness import hardware
from harness.execution.compute import Compute
from harness.execution.preview import preview
from harness.execution.scheduler import execute
from harness.overwriting import WouldOverwrite, write_outputs
from harness.training.experiment import Experiment
from harness.training.plan import Plan
from harness.workdir.results import flat_frame, read_results
from ud_reports import RECORDED
from ud_reports.comparison import comparison
from ud_reports.experiments import learning_curve, transfer_matrix
from ud_reports.render import render
from ud_reports.tables import Table

__all__ = ["Compute", "Outcome", "dry_run", "run_all", "run_plan"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    #: A row for each run.
    runs: pd.DataFrame
    tables: Sequence[Table]
    #: Whether a run failed, or a system could not be loaded.
    failed: bool


def run_all(experiment: Experiment, compute: Compute, every_system: bool = False) -> Outcome:
    """Run what the work directory lacks. With `every_system`, one that cannot start stops all."""
    hardware.require_posix()
    return run_plan(Plan(experiment, every_system=every_system), compute)


def run_plan(plan: Plan, compute: Compute) -> Outcome:
    experiment, results = plan.asked, execute(plan, compute)
    runs = flat_frame(map(plan.store.flat, results))
    table = learning_curve if experiment.train_words else comparison
    tables = (transfer_matrix if experiment.transfer else table)(runs)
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


def dry_run(experiment: Experiment, every_system: bool = False) -> Outcome:
    """What is left to do for each run, and what that will cost. Nothing is stored."""
    plan = Plan(experiment, fetch=False, every_system=every_system)
    rows, notes = preview(plan, [*plan.store.all_results(), *read_results(RECORDED)])
    runs = pd.DataFrame(rows, dtype=object)
    return Outcome(runs, [Table("Plan", runs, notes, keys=3)], bool(plan.errors))
