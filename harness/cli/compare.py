"""`harness compare`."""

from typing import Any

import click

from harness.cli import options

INPUT = click.Choice(options.INPUTS)


@click.command("compare")
@click.argument("a")
@click.argument("b", nargs=-1, required=True)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="Any metric of the scoring. Repeatable. Default: LAS, or the first of a task's.",
)
@click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    metavar="TREEBANK",
    help="A code, group, glob or 'panel'. Repeatable. Default: all that both systems have.",
)
@options.task
@options.split
@click.option("--release", help="Only this release.")
@click.option("--scoring", type=click.Choice(options.SCORINGS), help="Only this scoring.")
@click.option("--input", type=INPUT, help="Only this input.")
@click.option("--input-a", type=INPUT, metavar="INPUT", help="A's input, if B's is to differ.")
@click.option("--input-b", type=INPUT, metavar="INPUT", help="B's input, likewise.")
@click.option("--overrides-a", default="", help="A's --set and --parent values, as one string.")
@click.option("--overrides-b", default="", help="B's, likewise.")
@click.option(
    "--seed", "seeds", multiple=True, type=int, metavar="N", help="Repeatable. Default: every seed."
)
@click.option(
    "--holm", is_flag=True, help="Correct p for the number of tests, even for two systems."
)
@click.option(
    "--resamples",
    type=click.IntRange(100, 1_000_000),
    help="Default: 1,000; with the correction, 1,000 for every ten tests.",
)
@options.workdir
@options.format()
def command(a: str, b: tuple[str, ...], **asked: Any) -> None:
    """Test whether the stored results of system A and of each B differ, by a paired bootstrap.

    There is one table for each set of conditions that they share. With more than two systems or one
    metric, p is corrected by Holm's method.
    """
    from harness.reporting.differences import compare

    click.echo(compare(a, *b, **asked))
