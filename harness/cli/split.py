"""`harness split`: an annotated corpus into a treebank."""

import shlex
from pathlib import Path

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("split", cls=ApiCommand)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write train.conllu, dev.conllu and test.conllu to.",
)
@options.overwrite
def command(file: Path, output: Path, overwrite: bool) -> None:
    """Divide FILE into train, dev and test files by UD's guideline.

    FILE may also be a folder or zip of CoNLL-U files. Documents stay whole, and the copies of a
    sentence stay together. Under 20,000 words, all is test. Up to 110,000, test has at least 10,000
    words and dev a tenth of the rest. Above that, dev and test have a tenth each.
    """
    written = harness.split(file, output, overwrite=overwrite)
    for part in written.values():
        click.echo(f"{part.path}: {part.sentences:,} sentences, {part.words:,} words")
    if "train" not in written:
        click.echo(
            "By UD's guideline a corpus this small is all test. To train on it, cross-validate: "
            f"harness run-all --treebank {shlex.quote(str(file))}",
            err=True,
        )
