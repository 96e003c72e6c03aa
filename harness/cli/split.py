"""`harness split`: one annotated file into a treebank."""

import shlex
from pathlib import Path

import click


@click.command("split")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to. It must hold no CoNLL-U file yet.",
)
def command(file: Path, output: Path) -> None:
    """Divide FILE into train, dev and test files by UD's guideline, keeping documents whole.

    Under 20,000 words, all is test. Up to 110,000, test has at least 10,000 words and dev a tenth
    of the rest. Above that, dev and test have a tenth each.
    """
    from harness.tasks.data import split_file

    written = split_file(file, output)
    for part in written.values():
        click.echo(f"{part.path}: {part.sentences:,} sentences, {part.words:,} words")
    if "train" not in written:
        click.echo(
            "By UD's guideline a corpus this small is all test. To train on it, cross-validate: "
            f"harness run-all --treebank {shlex.quote(str(file))}",
            err=True,
        )
