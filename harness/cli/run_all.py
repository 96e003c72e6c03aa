"""`harness run-all`."""

from typing import TYPE_CHECKING, Any

import click

from harness.cli import options

if TYPE_CHECKING:
    from harness.api.running import Compute, Outcome
    from harness.training.experiment import Experiment


@click.command("run-all")
@options.systems
@options.treebanks
@options.experiment
@options.parents
@click.option(
    "--split",
    type=click.Choice(["test", "dev"]),
    default="test",
    help="What to score on. With dev, the test file is never opened. Default: test.",
)
@click.option(
    "--train-words",
    multiple=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="Train on a sample of this many words. Repeat it for a learning curve.",
)
@click.option(
    "--folds",
    type=click.IntRange(2, 100),
    metavar="N",
    help="For one unsplit file: the folds of its cross-validation. Default: 10.",
)
@options.dry_run
@options.overwrite
@options.format()
def command(dry_run: bool, format: str, **asked: Any) -> None:
    """Download, train, parse, score, and print the comparison.

    Running it again goes on from the last finished epoch, and reuses all that is done. The default
    systems are treestack, kirnap17, pointer and udpipe.
    """
    from harness.api import running

    experiment, compute = read_options(asked)
    outcome = running.dry_run(experiment) if dry_run else running.run_all(experiment, compute)
    show([outcome], format)


def read_options(asked: dict[str, Any]) -> tuple["Experiment", "Compute"]:
    from harness.api.running import Compute
    from harness.training.experiment import Experiment

    compute = Compute(asked.pop("jobs"), asked.pop("device"), asked.pop("scheduler"))
    return Experiment(**asked), compute


def show(outcomes: list["Outcome"], format: str) -> None:
    from ud_reports.render import render

    click.echo(render([table for outcome in outcomes for table in outcome.tables], format))
    if any(outcome.failed for outcome in outcomes):
        raise SystemExit(1)
