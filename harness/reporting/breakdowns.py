"""The tables of where the errors are. Each is of one treebank, and of all the seeds."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import pandas as pd

from harness.errors import UsageError
from harness.evaluation import Evaluation
from harness.evaluation.attributes import ATTRIBUTES
from harness.evaluation.examples import confusions
from harness.reporting.outputs import Outputs
from harness.reporting.request import Request
from harness.reporting.slicing import Slicer, where_possible
from ud_reports import breakdowns
from ud_reports.runs import by_conditions, headline
from ud_reports.tables import Table

Measure = TypeVar("Measure")


def breakdown(request: Request) -> list[Table]:
    """A table for each treebank and metric, sliced by the attribute that `--by` names."""
    if not request.by:
        known = ", ".join(f"{name}KEY" if name.endswith(":") else name for name in ATTRIBUTES)
        raise UsageError(f"The report breakdown needs --by, with one of {known}.")
    return _sliced(request, Slicer(request.store, request.by, request.train), request.asked_metrics)


def las_by(by: str, request: Request) -> list[Table]:
    return _sliced(request, Slicer(request.store, by), ["LAS"])


def confusion_tables(request: Request) -> list[Table]:
    none: Counter[tuple[str, str]] = Counter()
    finished = (runs[runs["status"] == "ok"] for _, runs in _treebanks(request))
    each = (measured(request, runs, confusions, none) for runs in finished)
    return [breakdowns.confusions(runs, counts) for runs, counts in each if counts]


def measured(
    request: Request, runs: pd.DataFrame, measure: Callable[[Evaluation], Measure], failed: Measure
) -> tuple[pd.DataFrame, list[Measure]]:
    """The runs on one treebank that can be analysed, and the measure of each.

    A failed run gets `failed`, if another seed of its system has an output.
    """
    evaluations = Outputs(request.store).evaluations(list(runs["result"]))
    found = {row: measure(evaluation) for row, evaluation in enumerate(evaluations) if evaluation}
    labels = set(runs["label"].iloc[list(found)])
    for row, (label, status) in enumerate(zip(runs["label"], runs["status"], strict=True)):
        if status != "ok" and label in labels:
            found[row] = failed
    rows = sorted(found)
    return runs.iloc[rows], [found[row] for row in rows]


def _treebanks(request: Request) -> Iterator[tuple[str, pd.DataFrame]]:
    for same in by_conditions(request.frame()):
        for code, runs in same.groupby("treebank"):
            if (runs["status"] == "ok").any():
                yield str(code), runs


def _sliced(request: Request, slicer: Slicer, asked: list[str]) -> list[Table]:
    each = where_possible(partial(_tables, request, slicer, asked), _treebanks(request))
    return [table for _, tables in each for table in tables]


def _tables(request: Request, slicer: Slicer, asked: list[str], runs: pd.DataFrame) -> list[Table]:
    metrics = headline(runs, asked or [slicer.usual_metric(runs)])
    divide = slicer.for_treebank(list(runs["result"]))

    def count(evaluation: Evaluation) -> dict[str, breakdowns.Counted]:
        slices = divide(evaluation)
        return {metric: slices.totals(metric) for metric in metrics}

    failed: dict[str, breakdowns.Counted] = {metric: {} for metric in metrics}
    runs, counts = measured(request, runs, count, failed)
    return [
        breakdowns.scores_by(
            slicer.by, metric, runs, [own[metric] for own in counts], slicer.notes([metric])
        )
        for metric in metrics
        if counts
    ]
