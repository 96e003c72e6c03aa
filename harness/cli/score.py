"""`harness score`: the metrics for two files."""

import json
from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("score", cls=ApiCommand)
@click.argument("gold", type=FILE)
@click.argument("system", type=FILE)
@click.option(
    "--scoring",
    type=options.SCORING,
    default="conll18",
    show_default=True,
    help="The official metrics, or LA, UAS and LAS with subtypes on gold words.",
)
@click.option("--enhanced", is_flag=True, help="Add ELAS and EULAS, which score the DEPS column.")
@click.option(
    "--lenient",
    is_flag=True,
    help="Count an invalid, altered or missing sentence as wrong; score the rest. Not official.",
)
@click.option("--confidence", is_flag=True, help="Add a 95% bootstrap interval for each F1.")
@options.format()
def command(gold: Path, system: Path, confidence: bool, format: str, **arguments: Any) -> None:
    """Score the CoNLL-U file SYSTEM against GOLD."""
    scores = harness.score(gold, system, **arguments)
    rows = {metric: counts.as_dict() for metric, counts in scores.items()}
    if confidence:
        for metric, estimate in harness.intervals(scores).items():
            rows[metric] |= {"f1_low": estimate.low, "f1_high": estimate.high}
    if scores.non_trees:
        click.echo(f"Sentences that are not trees: {scores.non_trees}", err=True)
    if arguments["lenient"] and scores.official:
        click.echo("Lenient scoring: 0 sentences are broken; the figures are official.", err=True)
    if format in ("json", "csv"):  # Data has no room for a note, yet must carry the mark.
        for note in scores.notes:
            click.echo(f"Warning: {note}", err=True)
        if not scores.official:
            mark = {"official": False, "broken_sentences": scores.broken_sentences}
            rows = {metric: row | mark for metric, row in rows.items()}

    if format == "json":
        click.echo(json.dumps(rows, indent=2))
    elif format == "text":
        click.echo("\n\n".join([_text(rows), *scores.notes]))
    else:
        title = f"{system} against {gold}, {arguments['scoring']} scoring"
        click.echo(_document(rows, title, scores.notes, format))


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


def _document(rows: dict[str, dict[str, float]], title: str, notes: list[str], format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    frame = pd.DataFrame({"metric": metric, **row} for metric, row in rows.items())
    return render([Table(title, frame, notes=notes)], format)
