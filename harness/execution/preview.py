"""What `--dry-run` shows: each run's remaining work, and what that will cost."""

from collections.abc import Iterable
from typing import Any

from harness.execution.estimates import Estimator
from harness.execution.progress import label
from harness.execution.requests import requests_left
from harness.training.job import Job
from harness.training.plan import Plan, spec_of
from harness.training.protocol import fold_names
from harness.workdir.model_specs import ModelSpec
from harness.workdir.results import Result
from harness.workdir.run import RunSpec


def preview(plan: Plan, known: Iterable[Result]) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each run, and notes. A model that several runs share is counted once."""
    estimator = Estimator(known)
    rows: dict[str, dict[str, Any]] = {}
    counted: set[str] = set()
    notes = []
    jobs = [run for run in plan.runs if isinstance(run, Job)]
    for job in sorted(jobs, key=lambda job: job.on_parent):
        missing = [spec for spec in job.missing() if spec.data and not spec.recorded_key]
        new = [spec for spec in missing if spec.key not in counted]
        counted.update(spec.key for spec in new)
        costs = [estimator.cost(spec, job) for spec in new]
        cached = [name for name, spec in job.specs.items() if spec.data and spec not in missing]
        rows[job.run_spec.identity] = _row(job.run_spec, "done" if job.stored() else "to do") | {
            "models of": _origin(job.run_spec),
            "cached": ", ".join(cached),
            "to train": ", ".join(_training(spec, job) for spec in new),
            "CPU hours": _total([cost.cpu_seconds for cost in costs], 3600),
            "memory GB": estimator.memory(job) / 1e9,
            "disk GB": _total([cost.disk for cost in costs], 1e9),
        }
    if asking := [job for job in jobs if any(s.stage.makes_requests for s in job.specs.values())]:
        notes.append(_add_requests(asking, rows))
    for run in plan.runs:
        if isinstance(run, Result):
            rows[run.identity] = _row(run, "cannot run")
            notes.append(f"{label(run)}: {run.error}")
    hours, disk = (
        [row.get(column, 0) for row in rows.values()] for column in ("CPU hours", "disk GB")
    )
    notes.append(
        f"{len(counted)} models to train: {'at least' if None in hours else 'about'} "
        f"{sum(filter(None, hours)):.1f} CPU hours and {sum(filter(None, disk)):.1f} GB of disk. "
        "Estimates are scaled from stored and bundled results; a blank has none to go by."
    )
    order = [spec_of(run).identity for run in plan.runs]
    return [rows[name] for name in order], notes


def _add_requests(jobs: list[Job], rows: dict[str, dict[str, Any]]) -> str:
    """Give each job's row its requests, and sum them up. One that runs share is counted once."""
    counted: set[str] = set()
    is_exact, is_complete = True, True
    for job in jobs:
        left = requests_left(job)
        rows[job.run_spec.identity]["requests left"] = left and len(left.names - counted)
        counted |= left.names if left else set()
        is_exact &= not left or left.is_exact
        is_complete &= left is not None
    if not is_complete:
        return "Requests can be counted once the test set is here: run `harness download`."
    total = f"{'' if is_exact else 'About '}{len(counted):,} requests left"
    return f"{total}, and more if replies are bad." if counted else f"{total}."


def _row(run: RunSpec, state: str) -> dict[str, Any]:
    changes = {"overrides": run.overrides} if run.overrides else {}
    return {
        "system": run.system,
        "treebank": run.treebank,
        "seed": run.seed,
        "state": state,
    } | changes


def _origin(run: RunSpec) -> str:
    sources = ", ".join(run.sources) if len(run.sources) <= 3 else f"{len(run.sources)} treebanks"
    return f"{run.model_treebank} + {sources}" if sources else run.model_treebank or ""


def _training(spec: ModelSpec, job: Job) -> str:
    remarks = ["5 folds"] if fold_names(spec) else []
    remarks += ["begun"] if job.store.training(spec.key).exists() else []
    return f"{spec.name} ({', '.join(remarks)})" if remarks else spec.name


def _total(values: list[float | None], unit: float) -> float | None:
    return None if None in values else sum(filter(None, values)) / unit
