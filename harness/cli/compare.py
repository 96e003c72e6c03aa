"""`harness compare`."""

from typing import Any

import click

import harness
from harness.cli import options, slice_options
from harness.cli.shell import ApiCommand


@click.command("compare", cls=ApiCommand)
@click.argument("a")
@click.argument("b", nargs=-1, required=True)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="Any metric of the scoring. Repeatable. Default: LAS, or the first of a task's; "
    "UFeats for --by feature.",
)
@slice_options.by
@slice_options.train
@options.filters
@click.option(
    "--input-a", type=options.INPUT, metavar="INPUT", help="A's input, if B's is to differ."
)
@click.option("--input-b", type=options.INPUT, metavar="INPUT", help="B's input, likewise.")
@click.option("--overrides-a", default="", help="A's --set and --parent values, as one string.")
@click.option("--overrides-b", default="", help="B's, likewise.")
@click.option(
    "--holm", is_flag=True, help="Correct p for the number of tests, even for two systems."
)
@click.option(
    "--resamples",
    type=int,
    help="Default: 1,000; with the correction, 1,000 for every ten tests.",
)
@options.workdir
@options.format()
def command(a: str, b: tuple[str, ...], **arguments: Any) -> None:
    """Test whether the stored results of system A and of each B differ, by a paired bootstrap.

    A system may be a variant, as in 'biaffine[parser.dropout=0.2]' or 'biaffine[input=raw]'.

    There is one table for each set of conditions that they share. With more than two systems or one
    metric, p is corrected by Holm's method. The slices that account for most of the difference
    follow, with examples. --by tests each slice, in a table for each treebank.
    """
    click.echo(harness.compare(a, *b, **arguments))
