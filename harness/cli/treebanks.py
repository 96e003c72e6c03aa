"""`harness treebanks`: the catalogue."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options

if TYPE_CHECKING:
    from ud_treebanks.catalogue import Treebank


@click.command("treebanks")
@options.treebanks
@options.release
@options.sources
@options.workdir
@options.format()
def command(
    treebanks: tuple[str, ...], release: str, sources: tuple[str, ...], workdir: Path, format: str
) -> None:
    """List the treebanks of a release, with the parent of each that has no training set."""
    from harness.runs.workdir import Workdir
    from ud_treebanks.catalogue import catalogue, parent, select

    folder = Workdir(workdir).data
    known = catalogue(release, sources, folder)
    records = [
        _record(treebank, None if treebank.has_train else parent(treebank, known))
        for treebank in select(release, treebanks, sources, folder)
    ]
    if format == "json":
        click.echo(json.dumps(records, indent=2, ensure_ascii=False))
    else:
        click.echo(_document(records, release, format))


def _record(treebank: "Treebank", parent: "Treebank | None") -> dict[str, object]:
    return {
        "release": treebank.release,
        "code": treebank.code,
        "language": treebank.language,
        "iso": treebank.iso,
        "family": treebank.family,
        "genus": treebank.genus,
        "group": treebank.group,
        "train_words": treebank.train_words,
        "train_words_estimated": treebank.estimated,
        "has_train": treebank.has_train,
        "has_dev": treebank.has_dev,
        "parent": parent and parent.code,
        "licence": treebank.licence,
    }


def _document(records: list[dict[str, object]], release: str, format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    frame = pd.DataFrame(records, dtype=object)
    title = "Treebanks of " + ("the synthetic demo" if release == "demo" else f"UD {release}")
    if format == "csv":
        return render([Table(title, frame)], format)
    estimated = [record["code"] for record in records if record["train_words_estimated"]]
    notes = [f"The training words of {code} are an estimate." for code in estimated]
    frame = frame[["code", "language", "group", "train_words", "parent", "licence"]]
    return render(
        [Table(title, frame.rename(columns={"train_words": "train words"}), notes)], format
    )
