"""`harness score`: the metrics for two files."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options

if TYPE_CHECKING:
    from harness.scoring import Scoring

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("score")
@click.argument("gold", type=FILE)
@click.argument("system", type=FILE)
@click.option(
    "--scoring",
    type=click.Choice(options.SCORINGS),
    default="conll18",
    show_default=True,
    help="The official metrics, or LA, UAS and LAS with subtypes on gold words.",
)
@click.option("--confidence", is_flag=True, help="Add a 95% bootstrap interval for each F1.")
@options.format()
def command(gold: Path, system: Path, scoring: "Scoring", confidence: bool, format: str) -> None:
    """Score the CoNLL-U file SYSTEM against GOLD."""
    from harness.analysis.statistics import intervals
    from harness.scoring import score_files

    scores = score_files(gold, system, scoring)
    rows = {metric: counts.as_dict() for metric, counts in scores.items()}
    if confidence:
        for metric, estimate in intervals(scores).items():
            rows[metric] |= {"f1_low": estimate.low, "f1_high": estimate.high}
    if scores.non_trees:
        click.echo(f"Sentences that are not trees: {scores.non_trees}", err=True)

    if format == "json":
        click.echo(json.dumps(rows, indent=2))
    elif format == "text":
        click.echo(_text(rows))
    else:
        click.echo(_document(rows, f"{system} against {gold}, {scoring} scoring", format))


def _text(rows: dict[str, dict[str, float]]) -> str:
    """The usual output is laid out here, as loading pandas would take longer than scoring."""
    lines = [["metric", *rows["LAS"]]]
    for metric, row in rows.items():
        lines.append(
            [metric, *(f"{n:.2f}" if isinstance(n, float) else str(n) for n in row.values())]
        )
    return "\n".join(
        name.ljust(9) + "".join(cell.rjust(11) for cell in cells) for name, *cells in lines
    )


def _document(rows: dict[str, dict[str, float]], title: str, format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    frame = pd.DataFrame({"metric": metric, **row} for metric, row in rows.items())
    return render([Table(title, frame)], format)
