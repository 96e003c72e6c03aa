"""`harness transfer`."""

from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand, exit_if_failed, print_outcomes

if TYPE_CHECKING:
    from harness.api.running import Outcome


@click.command("transfer", cls=ApiCommand)
@click.option(
    "--system",
    "systems",
    multiple=True,
    required=True,
    metavar="SYSTEM",
    help="A system's name or a recipe's path. Repeatable.",
)
@options.treebanks
@options.training
@options.test_or_dev
@options.dry_run
@options.overwrite
@options.format()
def command(format: str, **arguments: Any) -> None:
    """Parse each treebank with each one's models, and print the source-by-target matrix.

    Every source is trained once, on its own sentences alone. `harness report transfer` draws the
    heat map.
    """
    outcomes: list[Outcome] = []
    harness.transfer(keep_going=True, on_outcome=outcomes.append, **arguments)
    print_outcomes(outcomes, format)
    exit_if_failed(outcomes)
