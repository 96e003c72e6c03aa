"""`harness download`: fetch now what a later run will need."""

from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand
from ud_treebanks.errors import DataError


@click.command("download", cls=ApiCommand)
@options.treebanks
@options.task
@options.release
@options.language
@options.input
@options.parents
@click.option(
    "--official-runs",
    is_flag=True,
    help="Fetch the archive of the 2018 inputs and outputs, and only the treebanks you name.",
)
@options.sources
@options.workdir
def command(**arguments: Any) -> None:
    """Fetch and verify the files that `run-all` needs with the same options; print their paths."""
    done = harness.download(**arguments)
    if done.official_runs:
        click.echo(done.official_runs)
    for paths in done.files.values():
        click.echo("\n".join(map(str, paths)))
    if done.unverified:
        click.echo(
            f"Unverified: no checksum was known in advance for {len(done.unverified)} of "
            "these files.",
            err=True,
        )
    for code, cause in done.failures.items():
        click.echo(f"{code}: {cause}", err=True)
    if failed := done.failures:
        total = len(failed) + len(done.files)
        raise DataError(f"{len(failed)} of {total} treebanks lack files: {' '.join(failed)}")
