"""`harness train`."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.run_all import read_options


@click.command("train")
@click.option(
    "--system",
    "systems",
    multiple=True,
    required=True,
    metavar="SYSTEM",
    help="A system's name or a recipe's path.",
)
@click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    required=True,
    metavar="TREEBANK",
    help="A code, or your own folder or file. All of one unsplit file is trained on.",
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="MODEL",
    help="The folder to write. Only an earlier model is ever replaced.",
)
@options.overwrite
@click.option("--all-data", is_flag=True, help="Train on the dev and test sets too.")
@click.option(
    "--scores/--no-scores",
    default=True,
    help="Whether to score for the card. For a model of all the data, that means training others.",
)
@click.option(
    "--folds",
    type=click.IntRange(2, 100),
    metavar="N",
    help="For one unsplit file: the folds of the card's cross-validation. Default: 10.",
)
@options.experiment
@options.parents
def command(output: Path, overwrite: bool, all_data: bool, scores: bool, **asked: Any) -> None:
    """Train one model, write it as a folder to hand on, and print its card.

    It shares the work directory's models with `run-all`, and resumes like any run. Use the folder
    with `harness parse --model`.
    """
    from harness.api.training import train
    from harness.inference.manifest import CARD

    train(*read_options(asked), output, all_data=all_data, scores=scores, overwrite=overwrite)
    click.echo((output.expanduser() / CARD).read_text(encoding="utf-8"), nl=False)
    click.echo(f"The model is in {output}.", err=True)
