"""`harness report`: tables and figures by name."""

import sys
from pathlib import Path
from typing import Any, cast

import click

import harness
from harness.cli import options, slice_options
from harness.cli.shell import ApiCommand
from ud_reports.formats import IMAGES, TEXT_FORMATS


@click.command("report", cls=ApiCommand)
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the names.")
@click.option("--run", is_flag=True, help="First train what a paper's table or figure lacks.")
@options.bundled
@options.only_systems
@options.filters
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="A metric, or 'all'. Repeatable. Default: the task's; for `table`, the one that ranks.",
)
@slice_options.by
@slice_options.train
@click.option(
    "--baseline",
    metavar="SYSTEM",
    help="For `table`: mark what differs significantly from this system or variant.",
)
@click.option(
    "--rows",
    type=click.Choice(["treebanks", "groups", "systems"]),
    help="For `table`: what its rows are. Default: treebanks, or in LaTeX systems if that fits.",
)
@click.option(
    "--rename",
    multiple=True,
    metavar="OLD=NEW",
    callback=options.pairs,
    help="For `table`: another name for a system or a treebank. Repeatable.",
)
@click.option("--label", help="For `table`: the key of its \\label in LaTeX.")
@click.option(
    "--resamples",
    type=int,
    help="For the tests of significance. Default: 1,000 for every ten tests of a table.",
)
@click.option(
    "--examples/--no-examples",
    default=None,
    help="Whether the page shows sentences with their gold trees. "
    "Default: yes, but not for a task of your own.",
)
@click.option(
    "--sentence",
    help="For Figures 1 and 3: a sentence's sent_id or number, or words with spaces between them.",
)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CoNLL-U file to take --sentence from, in place of the test set.",
)
@options.sources
@options.workdir
@options.jobs
@options.device
@options.scheduler
@click.option(
    "--format",
    type=click.Choice([*TEXT_FORMATS, *IMAGES]),
    help="Default: what --output ends in; else text for a table, and a PDF file for a figure.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="The file to write, or the folder for several figures.",
)
@options.overwrite
def command(name: str | None, format: str | None, output: Path | None, **arguments: Any) -> None:
    """Make the table or figure NAME.

    With no NAME: every table; with --format html, the whole report as one page; with --format pdf,
    svg or png, every figure that the results allow. A figure's numbers come with --format csv.
    """
    from harness.reporting.contents import is_figure, usual_format
    from harness.reporting.formats import first_image

    piped = bool(name and format) and not sys.stdout.isatty()
    format = format or usual_format(name, output)
    if output:
        output = output.expanduser()
    elif is_figure(name, format) and not piped:
        output = arguments["workdir"] / "reports"
    failures: list[str] = []
    arguments |= {"format": format, "output": output, "on_failure": failures.append}
    made = harness.report(name, **arguments)
    if isinstance(made, list):
        for path in made:
            if path != output:
                click.echo(path)
    elif isinstance(made, dict):
        click.echo(first_image(cast(dict[str, bytes], made)), nl=False)
    else:
        click.echo(made)
    if failures:
        raise SystemExit(1)
