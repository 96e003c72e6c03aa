"""`harness run-all`."""

from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand, exit_if_failed, print_outcomes

if TYPE_CHECKING:
    from harness.api.running import Outcome


@click.command("run-all", cls=ApiCommand)
@options.systems
@options.treebanks
@options.training
@options.parents
@options.train_on
@click.option(
    "--recipe", metavar="RECIPE", help="If a --system is a model: the recipe that has its plug-ins."
)
@options.test_or_dev
@options.limit
@click.option(
    "--train-words",
    multiple=True,
    type=int,
    metavar="N",
    help="Train on a sample of this many words. Repeat it for a learning curve.",
)
@click.option(
    "--folds",
    type=int,
    metavar="N",
    help="For one unsplit file: the folds of its cross-validation. Default: 10.",
)
@options.dry_run
@options.overwrite
@options.format()
def command(format: str, **arguments: Any) -> None:
    """Download, train, parse, score, and print the comparison.

    Running it again goes on from the last finished epoch, and reuses all that is done. The default
    systems are treestack, kirnap17, pointer and udpipe. A --system may also be a folder that
    `harness train` wrote, which is then only tested.
    """
    outcomes: list[Outcome] = []
    harness.run(keep_going=True, on_outcome=outcomes.append, **arguments)
    print_outcomes(outcomes, format)
    exit_if_failed(outcomes)
