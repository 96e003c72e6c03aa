"""`harness score`: the metrics for two files."""

import json
from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options, slice_options
from harness.cli.shell import ApiCommand

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
#: The formats that have no room for a note, yet must carry the mark of lenient scoring.
DATA = ("json", "csv")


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
@slice_options.by
@slice_options.train
@options.format()
def command(
    gold: Path, system: Path, by: str | None, confidence: bool, format: str, **arguments: Any
) -> None:
    """Score the CoNLL-U file SYSTEM against GOLD."""
    if arguments["train"] and by is None:
        raise click.UsageError("--train is for --by unseen.")
    if by is None:
        slices: dict[str, harness.Scores] = {"": harness.score(gold, system, **arguments)}
    else:
        slices = harness.score(gold, system, by=by, **arguments)
    rows = {name: _rows(scores, confidence, format) for name, scores in slices.items()}
    scores = next(iter(slices.values()))  # Every slice has the caveats of the whole.
    if scores.non_trees:
        click.echo(f"Sentences that are not trees: {scores.non_trees}", err=True)
    if arguments["lenient"] and scores.official:
        click.echo("Lenient scoring: 0 sentences are broken; the figures are official.", err=True)
    for note in scores.notes if format in DATA else ():
        click.echo(f"Warning: {note}", err=True)

    if format == "json":
        click.echo(json.dumps(rows if by else rows[""], indent=2))
    elif format == "text":
        blocks = [f"{by}: {name}\n{_text(own)}" if by else _text(own) for name, own in rows.items()]
        click.echo("\n\n".join([*blocks, *scores.notes]))
    else:
        title = f"{system} against {gold}, {arguments['scoring']} scoring"
        records = [
            ({by: name} if by else {}) | {"metric": metric, **row}
            for name, own in rows.items()
            for metric, row in own.items()
        ]
        click.echo(_document(records, title, scores.notes, format))


def _rows(scores: "harness.Scores", confidence: bool, format: str) -> dict[str, dict[str, float]]:
    rows = {metric: counts.as_dict() for metric, counts in scores.items()}
    if confidence:
        for metric, estimate in harness.intervals(scores).items():
            rows[metric] |= {"f1_low": estimate.low, "f1_high": estimate.high}
    if format in DATA and not scores.official:
        mark = {"official": False, "broken_sentences": scores.broken_sentences}
        rows = {metric: row | mark for metric, row in rows.items()}
    return rows


def _text(rows: dict[str, dict[str, float]]) -> str:
    """The scores as a table of text.

    The usual output is laid out here, as loading pandas would take longer than scoring.
    """
    lines = [["metric", *rows["LAS"]]]
    for metric, row in rows.items():
        lines.append(
            [metric, *(f"{n:.2f}" if isinstance(n, float) else str(n) for n in row.values())]
        )
    return "\n".join(
        name.ljust(9) + "".join(cell.rjust(11) for cell in cells) for name, *cells in lines
    )


def _document(records: list[dict[str, Any]], title: str, notes: list[str], format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    keys = list(records[0]).index("metric") + 1
    return render([Table(title, pd.DataFrame(records), notes=notes, keys=keys)], format)
