"""`harness run-all`."""

from typing import TYPE_CHECKING, Any

import click

from harness.cli import options

if TYPE_CHECKING:
    from harness.engine.plan import Plan
    from harness.runs.results import Result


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
@options.scheduler
@click.option("--dry-run", is_flag=True, help="Only show what is left to do, and its cost.")
@options.format()
def command(
    jobs: int | None, device: str, scheduler: str | None, dry_run: bool, format: str, **asked: Any
) -> None:
    """Download, train, parse, score, and print the comparison.

    Running it again goes on from the last finished epoch, and reuses all that is done. The default
    systems are treestack, kirnap17, pointer and udpipe.
    """
    from harness.engine.plan import Experiment, Plan
    from harness.engine.scheduler import execute

    plan = Plan(Experiment(**asked), fetch=not dry_run)
    results = [] if dry_run else execute(plan, jobs, device, scheduler=scheduler)
    if dry_run:
        _show_plan(plan, format)
    else:
        _show_results(plan, results, format)
    if plan.errors or any(result.status == "failed" for result in results):
        raise SystemExit(1)


def _show_results(plan: "Plan", results: list["Result"], format: str) -> None:
    import pandas as pd

    from harness.store import files
    from ud_reports.comparison import comparison
    from ud_reports.render import render

    tables = comparison(pd.DataFrame([plan.store.flat(result) for result in results]))
    click.echo(render(tables, format))
    files.write_text(plan.store.folder / "comparison.md", render(tables, "markdown") + "\n")


def _show_plan(plan: "Plan", format: str) -> None:
    import pandas as pd

    from harness.engine.preview import preview
    from harness.runs.results import read_results
    from ud_reports import RECORDED
    from ud_reports.render import render
    from ud_reports.tables import Table

    rows, notes = preview(plan, [*plan.store.results(), *read_results(RECORDED)])
    click.echo(render([Table("Plan", pd.DataFrame(rows, dtype=object), notes, keys=3)], format))
