"""`harness audit`."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand
from ud_reports.formats import TEXT_FORMATS


@click.command("audit", cls=ApiCommand)
@options.one_system
@options.exactly_one("--treebank", "A code, or your own file, folder or zip. All splits are read.")
@click.option(
    "--folds",
    type=int,
    metavar="N",
    help="More folds give better models, and take longer: about N-1 trainings. Default: 3.",
)
@click.option(
    "--top",
    type=int,
    metavar="N",
    help="How many words to list. Default: 100; all in JSON and CSV.",
)
@click.option(
    "--input",
    type=click.Choice(["gold-tokens", "gold-tags"]),
    help="With gold-tags, a parser that reads tags is given yours. Default: gold-tokens.",
)
@click.option(
    "--format",
    type=click.Choice(TEXT_FORMATS),
    help="html is a page with trees. Default: what --output ends in, or else text.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="The file to write.")
@options.overwrite
@options.task
@options.release
@options.sources
@options.workdir
@options.settings
@click.option("--seed", type=int, metavar="N", help="The random seed. Default: 1.")
@options.quick
@options.language
@options.jobs
@options.device
@options.scheduler
def command(**arguments: Any) -> None:
    """List the heads and relations of a treebank that are most likely to be wrong, worst first.

    Every sentence is predicted by models that never saw it. Their training resumes like any run.
    The treebank's files are never changed.
    """
    if arguments["output"]:
        harness.audit(**arguments)
    else:
        arguments["format"] = arguments["format"] or "text"
        click.echo(harness.audit(**arguments))
