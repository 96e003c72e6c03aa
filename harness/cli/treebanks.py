"""`harness treebanks`: the catalogue."""

import json
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("treebanks", cls=ApiCommand)
@options.treebanks
@options.task
@options.release
@options.language
@options.sources
@options.workdir
@options.format()
def command(format: str, **arguments: Any) -> None:
    """List the treebanks of a task, with the parent of each that has no training set."""
    records = harness.list_treebanks(**arguments)
    if format == "json":
        click.echo(json.dumps(records, indent=2, ensure_ascii=False))
    else:
        click.echo(_document(records, format))


def _document(records: list[dict[str, Any]], format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    frame, release = pd.DataFrame(records, dtype=object), records[0]["release"]
    title = "Treebanks of " + ("the synthetic demo" if release == "demo" else f"UD {release}")
    if format == "csv":
        return render([Table(title, frame)], format)
    estimated = [record["code"] for record in records if record["train_words_estimated"]]
    notes = [f"The training words of {code} are an estimate." for code in estimated]
    if wordless := [record["code"] for record in records if not record["has_words"]]:
        notes.append(f"Distributed without words, and so left out of runs: {', '.join(wordless)}.")
    if frame["train_words"].isna().any():
        notes.append("Groups, sizes and parents depend on a treebank's files: give --source.")
    if not all(frame["licence"]):
        notes.append(
            "A blank licence is unknown to us, not absent: see the treebank's LICENSE.txt."
        )
    by_files = ["group", "train_words", "parent"] if frame["train_words"].notna().any() else []
    frame = frame[["code", "language", "family", *by_files, "licence"]]
    return render(
        [Table(title, frame.rename(columns={"train_words": "train words"}), notes)], format
    )
