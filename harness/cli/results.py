"""`harness results`."""

from typing import Any

import click

from harness.cli import options


@click.command("results")
@options.systems
@options.treebanks
@options.task
@click.option("--release", help="Only the results on this release.")
@options.split
@options.bundled
@options.workdir
@options.format()
def command(format: str, **asked: Any) -> None:
    """List the stored results, one for each run. JSON and CSV have every metric."""
    from harness.reporting.listing import document, records
    from ud_reports import RECORDED

    if not (found := records(**asked)):
        folder = RECORDED if asked["bundled"] else asked["workdir"]
        click.echo(f"There are no such results in {folder}.", err=True)
    if found or format == "json":
        click.echo(document(found, format))
