"""`harness clean`."""

import os
from pathlib import Path

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("clean", cls=ApiCommand)
@options.workdir
@click.option("--unfinished", is_flag=True, help="Also the work of interrupted and failed runs.")
@click.option("--cache", is_flag=True, help="Also what can be computed again, such as vectors.")
@click.option(
    "--older", is_flag=True, help="Also the results of earlier versions of a system or treebank."
)
@click.option("--dry-run", is_flag=True, help="Only list what would be deleted.")
def command(workdir: Path, **arguments: bool) -> None:
    """Delete the models that no result needs. Data is always kept, and results unless --older."""
    from rich.filesize import decimal

    sizes = harness.clean(workdir, **arguments)
    for path in sizes:
        click.echo(os.path.relpath(path, workdir))
    freed = "Would free" if arguments["dry_run"] else "Freed"
    click.echo(f"{freed} {decimal(sum(sizes.values()))}.")
