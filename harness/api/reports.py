"""Tables, figures and tests of the stored results."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack

import pandas as pd

from harness.api.arguments import (
    Count,
    Device,
    LatexLabel,
    Name,
    Names,
    ReportFormat,
    Resamples,
    TableFormat,
    names,
)
from harness.api.checking import checked
from harness.api.results import Filters, select
from harness.errors import DataError, UsageError
from harness.execution.compute import Compute
from harness.reporting import contents, formats
from harness.reporting.differences import compare_systems
from harness.reporting.request import Missing, Request
from harness.reporting.selection import Side
from harness.reporting.slicing import Slicer
from ud_treebanks.conditions import Input
from ud_treebanks.fetch import Library
from ud_treebanks.treebank import SPLITS

log = logging.getLogger(__name__)


@checked
def report(
    name: str | None = None,
    *,
    listing: bool = False,
    systems: Names = (),
    bundled: bool = False,
    workdir: Name | None = None,
    metrics: Names = (),
    by: str | None = None,
    train: Names = (),
    baseline: Name | None = None,
    rows: Literal["treebanks", "groups", "systems"] | None = None,
    rename: Mapping[str, str] | None = None,
    label: LatexLabel | None = None,
    resamples: Resamples | None = None,
    examples: bool | None = None,
    sentence: str | None = None,
    file: Name | None = None,
    run: bool = False,
    sources: Names = (),
    jobs: Count | None = None,
    device: Device = "cpu",
    scheduler: str | None = None,
    quiet: bool = False,
    format: ReportFormat | None = None,
    output: Name | None = None,
    overwrite: bool = False,
    on_failure: Callable[[str], None] | None = None,
    **filters: Unpack[Filters],
) -> formats.Made | list[Path]:
    """Make the table or figure `name`, as `harness report` does.

    Tables come as one DataFrame, or as text in a `format`. Figures come by their file names: as
    Matplotlib's figures, or as bytes in a `format`. The format "frame" gives a figure's numbers.
    No name gives every table, or with "html" the whole page, or with an image format every figure.
    With `output`, the report is written there, and the paths come back.

    `run` first trains what a paper's table or figure lacks, and tells `on_failure` of each failure.
    """
    if listing and name:
        raise UsageError("--list lists every name. Leave out NAME or --list.")
    if (jobs or scheduler) and not run:
        option = "--jobs" if jobs else "--scheduler"
        raise UsageError(f"{option} is for the training that --run does.")
    request = Request(
        select(systems, filters, workdir, bundled),
        metrics=names(metrics),
        by=by,
        train=names(train),
        baseline=os.fspath(baseline) if baseline else None,
        rows=rows,
        rename=rename or None,
        label=label,
        resamples=resamples,
        examples=examples,
        sentence=sentence,
        file=Path(file) if file else None,
        run=run,
        sources=names(sources),
        device=device,
    )
    path = Path(output).expanduser() if output else None
    if path:
        formats.check_file_format(format)
    chosen = format or (contents.usual_format(name, path) if path else None)
    wanted = contents.index(chosen) if listing else contents.find(name, chosen)
    wanted.check(request)
    if label and chosen != "latex":
        raise UsageError("--label is for LaTeX. Add --format latex, or write to a .tex file.")
    if run:
        compute = Compute(jobs=jobs, device=device, scheduler=scheduler, quiet=quiet)
        for failure in _supply(wanted.missing(request), request, compute):
            if on_failure:
                on_failure(failure)
        request = replace(request, selection=request.selection.read_again())
    made = wanted.make(request)
    return formats.save(made, path, overwrite, request.store.folder) if path else made


def _supply(missing: Missing, request: Request, compute: Compute) -> Iterator[str]:
    """Fetch and train what a report lacks, and yield the cause of each failure."""
    # Only this needs the scheduler, which does not work on Windows.
    from harness.execution.scheduler import execute
    from harness.training.plan import Plan

    library = Library(request.store.data, request.sources)
    for treebank in missing.treebanks:
        try:
            for split in SPLITS:
                library.files(treebank, split)
        except DataError as error:
            log.warning("%s: %s", treebank.code, error)
            yield str(error)
    for experiment in missing.experiments:
        plan = Plan(experiment)
        results = execute(plan, compute)
        yield from plan.errors
        yield from (result.error or "" for result in results if result.status == "failed")


@checked
def compare(
    *systems: Name,
    metrics: Names = (),
    by: str | None = None,
    train: Names = (),
    input_a: Input | None = None,
    input_b: Input | None = None,
    overrides_a: str = "",
    overrides_b: str = "",
    holm: bool = False,
    resamples: Resamples | None = None,
    workdir: Name | None = None,
    format: TableFormat = "frame",
    **filters: Unpack[Filters],
) -> pd.DataFrame | str:
    """Test the first system, A, against each of the others, by a paired bootstrap.

    With three or more systems or several metrics, or with `holm`, p is corrected for the number of
    tests. The tables come as one DataFrame, or as text in a `format`. The formats for reading
    also say what changed. With `by`, each slice of that attribute is tested.
    """
    if len(systems) < 2:
        raise UsageError("Name at least two systems.")
    if filters.get("input") and input_a and input_b:
        raise UsageError("--input-a and --input-b name both inputs, so leave out --input.")
    first, *others = names(systems)
    sides = [Side(first, input_a, overrides_a)]
    sides += [Side(other, input_b, overrides_b) for other in others]
    if train and by is None:
        raise UsageError("--train is for --by unseen.")
    selection = select((), filters, workdir)
    slicer = None if by is None else Slicer(selection.store, by, names(train))
    # A program that reads the data expects one table for each set of conditions.
    explain = format in ("text", "markdown", "html")
    tables = compare_systems(selection, sides, names(metrics), holm, resamples, slicer, explain)
    return formats.present(tables, format)
