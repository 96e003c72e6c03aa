"""`harness transfer`."""

from typing import Any

import click

from harness.cli import options, run_all


@click.command("transfer")
@options.systems
@options.treebanks
@options.experiment
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
@options.dry_run
@options.overwrite
@options.format()
def command(**asked: Any) -> None:
    """Parse each treebank with each one's models, and print the source-by-target matrix.

    Every source is trained once, on its own sentences alone. `harness report transfer` draws the
    heat map.
    """
    if not (asked["systems"] and (asked["treebanks"] or asked["task"] or asked["release"])):
        raise click.UsageError("Name a --system, and each source and target with --treebank.")
    click.get_current_context().invoke(run_all.command, transfer=True, **asked)
