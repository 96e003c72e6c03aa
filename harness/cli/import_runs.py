"""`harness import-runs`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import options

if TYPE_CHECKING:
    from harness.workdir.results import Result


@click.command("import-runs")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The system's name. Default: the folder's.")
@click.option(
    "--teams",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="In place of PATH, import every subfolder of this folder as a team.",
)
@click.option(
    "--official-runs", is_flag=True, help="In place of PATH, take or fetch the 2018 test runs."
)
@click.option(
    "--team", "only_teams", multiple=True, metavar="TEAM", help="Only this team. Repeatable."
)
@click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    metavar="TREEBANK",
    help="A code, group, glob, folder or 'panel'. Repeatable. "
    "Default: those with output; for a task file, all of its treebanks.",
)
@options.task
@options.release
@click.option(
    "--input",
    type=click.Choice(options.INPUTS),
    help="What the system was given. Required, unless the task file or the 2018 archive says it.",
)
@options.scoring
@click.option(
    "--lenient",
    is_flag=True,
    help="Count an invalid, altered or missing sentence as wrong; score the rest. Not official.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, metavar="N", help="The run's seed. Default: 1."
)
@click.option("--outside-resources", is_flag=True, help="It used data that 2018 did not allow.")
@click.option("--overwrite", is_flag=True, help="Replace stored outputs that differ from these.")
@options.sources
@options.workdir
@options.format()
def command(workdir: Path, format: str, **given: Any) -> None:
    """Score and store outputs that were made elsewhere.

    PATH is a folder or archive of one system's <code>.conllu files, or the official archive of the
    2018 test runs. A missing or invalid output is stored as failed, and counts 0.
    """
    from harness.shared_task.importing import OptionError, import_runs
    from harness.workdir.results import flat_frame
    from harness.workdir.workdir import Workdir
    from ud_reports.comparison import comparison
    from ud_reports.render import render

    try:
        results = import_runs(**given, workdir=workdir, progress=_progress)
    except OptionError as error:
        raise click.UsageError(str(error)) from None
    click.echo(render(comparison(flat_frame(map(Workdir(workdir).flat, results))), format))
    if any(result.status == "failed" for result in results):
        raise SystemExit(1)


def _progress(results: Iterator["Result"], total: int) -> Iterator["Result"]:
    with click.progressbar(results, total, "Scoring", file=sys.stderr) as bar:
        yield from bar
