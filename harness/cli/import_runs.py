"""`harness import-runs`."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("import-runs", cls=ApiCommand)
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
    type=options.INPUT,
    help="What the system was given. Required, unless the task file or the 2018 archive says it.",
)
@options.scoring
@click.option(
    "--lenient",
    is_flag=True,
    help="Count an invalid, altered or missing sentence as wrong; score the rest. Not official.",
)
@click.option("--seed", type=int, default=1, metavar="N", help="The run's seed. Default: 1.")
@click.option("--outside-resources", is_flag=True, help="It used data that 2018 did not allow.")
@click.option("--overwrite", is_flag=True, help="Replace stored outputs that differ from these.")
@options.sources
@options.workdir
@options.format()
def command(format: str, **arguments: Any) -> None:
    """Score and store outputs that were made elsewhere.

    PATH is a folder or archive of one system's <code>.conllu files, or the official archive of the
    2018 test runs. A missing or invalid output is stored as failed, and counts 0.

    PATH may also be a co-author's work directory, or an archive of one. Its runs are scored again
    and join yours. Its models and code are never read, and nothing of yours is replaced.
    """
    from ud_reports.comparison import comparison
    from ud_reports.render import render

    runs = harness.import_runs(**arguments)
    click.echo(render(comparison(runs), format))
    if (runs["status"] == "failed").any():
        raise SystemExit(1)
