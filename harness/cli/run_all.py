"""`harness run-all`."""

from typing import Any

import click

from harness.cli import options


@click.command("run-all")
@options.systems
@options.treebanks
@options.release
@options.input
@options.scoring
@options.sources
@options.workdir
@options.parents
@options.settings
@options.seeds
@options.quick
@options.jobs
@options.device
@options.format()
def command(jobs: int, device: str, format: str, **asked: Any) -> None:
    """Download, train, parse, score, and print the comparison.

    Running it again goes on from the last finished epoch, and reuses all that is done. The default
    systems are treestack, kirnap17, pointer and udpipe.
    """
    from harness import files
    from harness.engine import execute
    from harness.experiment import Experiment, Plan

    plan = Plan(Experiment(**asked))
    try:
        results = execute(plan, jobs, device)
    except KeyboardInterrupt:
        click.echo("\nStopped. Run the same command to go on from the last epoch.", err=True)
        raise SystemExit(130) from None

    import pandas as pd

    from reports.comparison import comparison
    from reports.render import render

    tables = comparison(pd.DataFrame([plan.store.flat(result) for result in results]))
    click.echo(render(tables, format).rstrip("\n"))
    files.write_text(plan.store.folder / "comparison.md", render(tables, "markdown"))
    if plan.errors or any(result.status == "failed" for result in results):
        raise SystemExit(1)
