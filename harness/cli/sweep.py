"""`harness sweep`."""

from dataclasses import replace
from typing import Any

import click

from harness.cli import options
from harness.cli.run_all import read_options, show
from harness.errors import HarnessError


@click.command("sweep")
@options.systems
@options.treebanks
@options.grid
@click.option("--metric", help="What ranks the combinations. Default: LAS, or the task's first.")
@options.experiment
@options.parents
@options.dry_run
@options.overwrite
@options.format()
def command(
    grid: dict[str, str], metric: str | None, dry_run: bool, format: str, **asked: Any
) -> None:
    """Train every combination of settings, rank them on dev, and test only the winner.

    Stages that a setting does not change are trained once. Repeat the command to resume it.
    """
    from harness.api import running
    from harness.api.sweeping import grid_values, ranking_metric, sweep

    asked["grid"] = {key: grid_values(typed) for key, typed in grid.items()}
    experiment, compute = read_options(asked | {"split": "dev"} if dry_run else asked)
    metric = ranking_metric(experiment, metric)
    outcomes = [running.dry_run(experiment)] if dry_run else []
    try:
        if not dry_run:
            sweep(experiment, compute, metric, outcomes.append)
    except HarnessError as error:
        if not outcomes:
            raise
        click.echo(f"Error: {error}", err=True)
        outcomes[0] = replace(outcomes[0], failed=True)
    show(outcomes, format)
