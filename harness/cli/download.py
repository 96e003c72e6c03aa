"""`harness download`: fetch now what a later run will need."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options
from ud_treebanks.errors import DataError

if TYPE_CHECKING:
    from ud_treebanks.catalogue import Treebank


@click.command("download")
@options.treebanks
@options.release
@options.input
@options.parents
@click.option(
    "--official-runs",
    is_flag=True,
    help="Fetch the archive of the 2018 inputs and outputs, and only the treebanks you name.",
)
@options.sources
@options.workdir
def command(
    treebanks: tuple[str, ...],
    release: str,
    input: str | None,
    parents: dict[str, str],
    official_runs: bool,
    sources: tuple[str, ...],
    workdir: Path,
) -> None:
    """Fetch and verify the files that `run-all` needs with the same options; print their paths."""
    from harness.runs.workdir import Workdir
    from ud_treebanks.catalogue import parent, select
    from ud_treebanks.fetch import Library

    store = Workdir(workdir)
    library = Library(store.data, sources)

    def named(*patterns: str) -> list["Treebank"]:
        return select(release, patterns, sources, store.data)

    def trainer(treebank: "Treebank") -> "Treebank | None":
        if treebank.code in parents:
            return named(parents[treebank.code])[0]
        return treebank if treebank.has_train else parent(treebank, named("all"))

    chosen = named(*treebanks) if treebanks or not official_runs else []
    store.create()
    if official_runs:
        click.echo(library.official_runs())
    failed = []
    for treebank in chosen:
        try:
            files = [*library.files(treebank, "test")]
            if trained := trainer(treebank):
                files += library.files(trained, "train") + library.files(trained, "dev")
            if input and input.startswith("official"):
                files.append(library.official_input(treebank))
        except DataError as error:
            click.echo(f"{treebank.code}: {error}", err=True)
            failed.append(treebank.code)
        else:
            click.echo("\n".join(str(file.path) for file in files))
    if failed:
        raise DataError(f"{len(failed)} of {len(chosen)} treebanks lack files: {' '.join(failed)}")
