"""`harness sweep`."""

import json
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand, exit_if_failed, print_outcomes

if TYPE_CHECKING:
    from harness.api.running import Outcome


def _grid(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[Any]]:
    return {key: _values(typed) for key, typed in options.pairs(context, option, values).items()}


def _values(typed: str) -> list[str]:
    """The values after `--grid KEY=`, each as `--set` takes it. A JSON list or string is one."""
    from harness.recipes.overrides import print_value

    try:
        return [print_value(value) for value in json.loads(f"[{typed}]")]
    except json.JSONDecodeError:
        return [value.strip() for value in typed.split(",")]


@click.command("sweep", cls=ApiCommand)
@options.one_system
@options.treebanks
@click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="STAGE.KEY=A,B",
    callback=_grid,
    help="A setting with the values to try. Repeatable.",
)
@click.option("--metric", help="What ranks the combinations. Default: LAS, or the task's first.")
@options.training
@options.parents
@options.train_on
@options.limit
@options.dry_run
@options.overwrite
@options.format()
def command(treebanks: tuple[str, ...] | None, format: str, **arguments: Any) -> None:
    """Train every combination of settings, rank them on dev, and test only the winner.

    Stages that a setting does not change are trained once. Repeat the command to resume it.
    """
    outcomes: list[Outcome] = []
    try:
        harness.sweep(treebanks=treebanks or "all", on_outcome=outcomes.append, **arguments)
    finally:
        if outcomes:  # The ranking is worth having even if its winner cannot be tested.
            print_outcomes(outcomes, format)
    exit_if_failed(outcomes)
