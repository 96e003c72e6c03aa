"""`harness compare`."""

from pathlib import Path

import click

from harness.cli import options
from harness.errors import HarnessError

INPUT = click.Choice(options.INPUTS)


@click.command("compare")
@click.argument("a")
@click.argument("b")
@click.option("--metric", default="LAS", show_default=True, help="Any metric of the scoring.")
@click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    metavar="TREEBANK",
    help="A code, group, glob or 'panel'. Repeatable. Default: all that both systems have.",
)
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
@click.option("--resamples", type=click.IntRange(100, 1_000_000), default=1000, show_default=True)
@options.workdir
@options.format()
def command(
    a: str,
    b: str,
    metric: str,
    treebanks: tuple[str, ...],
    release: str | None,
    scoring: str | None,
    input: str | None,
    input_a: str | None,
    input_b: str | None,
    overrides_a: str,
    overrides_b: str,
    seeds: tuple[int, ...],
    resamples: int,
    workdir: Path,
    format: str,
) -> None:
    """Test whether the stored results of systems A and B differ, by a paired bootstrap.

    There is one table for each release, input and scoring that the two share.
    """
    from harness.analysis.pairing import Side, pair
    from harness.recipes.reading import system_name
    from harness.reporting.significance import table
    from harness.runs.selection import Selection
    from harness.runs.workdir import Workdir
    from ud_reports.render import render

    store = Workdir(workdir)
    if not (stored := store.results()):
        raise HarnessError(f"{store.folder} has no results. Use run-all or import-runs first.")
    for pattern in treebanks:
        if not Selection(treebanks=[pattern]).of(stored):
            raise HarnessError(f"--treebank {pattern}: no stored result is on such a treebank.")
    results = Selection((), treebanks, release=release, scoring=scoring, seeds=seeds).of(stored)
    a, b = system_name(a), system_name(b)
    sides = Side(a, overrides_a, input_a or input), Side(b, overrides_b, input_b or input)
    tables = []
    for pairs in pair(results, *sides):
        everywhere = {run.treebank for side in sides for run in side.select(results)}
        tables.append(table(store, pairs, metric, resamples, sorted(everywhere - set(pairs))))
    click.echo(render(tables, format))
