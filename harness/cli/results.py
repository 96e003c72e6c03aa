"""`harness results`."""

import json
from pathlib import Path
from typing import Any

import click

from harness.cli import options

_SHOWN = ["release", "input", "scoring", "seed", "quick", "status", "epochs"]


@click.command("results")
@options.systems
@options.treebanks
@click.option("--release", help="Only the results on this release.")
@options.bundled
@options.workdir
@options.format()
def command(
    systems: tuple[str, ...],
    treebanks: tuple[str, ...],
    release: str | None,
    bundled: bool,
    workdir: Path,
    format: str,
) -> None:
    """List the stored results, one for each run. JSON and CSV have every metric."""
    from harness.runs.results import read_results
    from harness.runs.selection import Selection
    from harness.runs.workdir import Workdir
    from ud_reports import RECORDED

    store = Workdir(workdir)
    stored = read_results(RECORDED) if bundled else store.results()
    chosen = Selection(systems, treebanks, release=release).of(stored)
    records = [result.flat() if bundled else store.flat(result) for result in chosen]
    if not records:
        click.echo(f"There are no such results in {RECORDED if bundled else workdir}.", err=True)
    if format == "json":
        click.echo(json.dumps(records, indent=2, ensure_ascii=False))
    elif records:
        click.echo(_document(records, format))


def _document(records: list[dict[str, Any]], format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.runs import HEADLINE
    from ud_reports.tables import Table

    frame = pd.DataFrame(records, dtype=object)
    keys = ["system", *(["overrides"] if frame["overrides"].any() else []), "treebank"]
    if format != "csv":
        metrics = dict.fromkeys(m for record in records for m in HEADLINE[record["scoring"]])
        frame = frame.reindex(columns=[*keys, *_SHOWN, *metrics])
        frame["quick"] = frame["quick"].map({True: "yes", False: "no"})
    return render([Table("Results", frame, keys=len(keys))], format)
