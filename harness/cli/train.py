"""`harness train`."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("train", cls=ApiCommand)
@options.one_system
@options.exactly_one(
    "--treebank",
    "A code, or your own folder or file. All of one unsplit file is trained on.",
    required=False,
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
    type=int,
    metavar="N",
    help="For one unsplit file: the folds of the card's cross-validation. Default: 10.",
)
@options.training
@options.parents
@options.train_on
def command(output: Path, **arguments: Any) -> None:
    """Train one model, write it as a folder to hand on, and print its card.

    It shares the work directory's models with `run-all`, and resumes like any run. Use the folder
    with `harness parse --model`.
    """
    from harness.inference.model_card import README

    harness.train(output=output, **arguments)
    click.echo((output.expanduser() / README).read_text(encoding="utf-8"), nl=False)
    click.echo(f"The model is in {output}.", err=True)
