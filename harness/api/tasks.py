"""Running a shared task: exporting it, and validating, importing and rescoring its outputs."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.api.arguments import Name, Names, Release, Seed, names
from harness.api.checking import checked
from harness.shared_task import export, importing, rescoring, validation
from harness.workdir.results import Result, flat_frame
from harness.workdir.workdir import Workdir, usual_workdir
from ud_treebanks.conditions import Input, Scoring

if TYPE_CHECKING:
    from pandas import DataFrame


@checked
def export_task(
    task: Name,
    output: Name,
    *,
    overwrite: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
) -> export.Export:
    """Write what a task's participants get."""
    return export.export_task(
        os.fspath(task),
        Path(output),
        overwrite=overwrite,
        sources=names(sources),
        workdir=usual_workdir(workdir),
    )


@checked
def validate_submission(export: Name, submission: Name) -> dict[str, list[str]]:
    """The faults of each treebank's output. One with none will be scored."""
    return validation.validate_submission(Path(export), Path(submission))


@checked
def import_runs(
    path: Name | None = None,
    *,
    name: str | None = None,
    teams: Name | None = None,
    official_runs: bool = False,
    only_teams: Names = (),
    treebanks: Names = (),
    task: Name | None = None,
    release: Release | None = None,
    input: Input | None = None,
    scoring: Scoring | None = None,
    lenient: bool = False,
    seed: Seed = 1,
    outside_resources: bool = False,
    overwrite: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
    quiet: bool = False,
) -> "DataFrame":
    """Score and store outputs that were made elsewhere, and return a row for each."""

    def progress(results: Iterator[Result], total: int) -> Iterator[Result]:
        with click.progressbar(results, total, "Scoring", file=sys.stderr, hidden=quiet) as bar:
            yield from bar

    folder = usual_workdir(workdir)
    results = importing.import_runs(
        Path(path) if path else None,
        name=name,
        teams=Path(teams) if teams else None,
        official_runs=official_runs,
        only_teams=names(only_teams),
        treebanks=names(treebanks),
        task=os.fspath(task) if task else None,
        release=release,
        input=input,
        scoring=scoring,
        lenient=lenient,
        seed=seed,
        outside_resources=outside_resources,
        overwrite=overwrite,
        sources=names(sources),
        workdir=folder,
        progress=progress,
    )
    return flat_frame(map(Workdir(folder).flat, results))


@checked
def rescore(
    *,
    treebanks: Names = (),
    task: Name | None = None,
    release: Release | None = None,
    new_text: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
) -> rescoring.Rescoring:
    """Score stored outputs against the gold files as they now are, and say what moved."""
    return rescoring.rescore(
        treebanks=names(treebanks),
        task=os.fspath(task) if task else None,
        release=release,
        new_text=new_text,
        sources=names(sources),
        workdir=usual_workdir(workdir),
    )
