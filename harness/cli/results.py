"""`harness results`."""

from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("results", cls=ApiCommand)
@options.only_systems
@options.filters
@options.bundled
@options.workdir
@options.format()
def command(**arguments: Any) -> None:
    """List the stored results, one for each run. JSON and CSV have every metric."""
    text = str(harness.load_results(**arguments))
    if text in ("", "[]"):
        where = "among the bundled ones" if arguments["bundled"] else f"in {arguments['workdir']}"
        click.echo(f"There are no such results {where}.", err=True)
    if text:
        click.echo(text)
