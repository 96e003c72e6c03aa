"""`harness rescore`."""

from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand

if TYPE_CHECKING:
    from harness.shared_task.rescoring import Change


@click.command("rescore", cls=ApiCommand)
@options.task
@click.option("--release", help="Only the results on this release.")
@options.treebanks
@click.option(
    "--new-text",
    is_flag=True,
    help="Score imported outputs though their input has changed. Those that no longer fit count 0.",
)
@options.sources
@options.workdir
@options.format()
def command(format: str, **arguments: Any) -> None:
    """Score the stored outputs again after a gold file was corrected, and list what moved.

    The data is sought where it was last found, unless the options say otherwise. A result that
    must be run or imported again is named, and left out of every table until then.
    """
    done = harness.rescore(**arguments)
    click.echo(_document(done.changes, format))
    if done.errors:
        raise click.ClickException("\n".join(done.errors))


def _document(changes: list["Change"], format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    rows, notes, moved = [], [], 0
    for change in changes:
        run, scores = change.after, change.moved()
        lenient = "(lenient)" if run.lenient else ""
        system = " ".join(filter(None, [run.system, run.overrides, lenient]))
        for metric, (before, after) in scores.items():
            rows.append(
                (system, run.treebank, run.input, run.seed, metric, before, after, after - before)
            )
        moved += bool(scores)
        if run.status != change.before.status:
            outcome = f"now fails, and counts 0: {run.error}" if run.error else "is now valid."
            notes.append(f"{system} on {run.treebank} {outcome}")
    columns = ["system", "treebank", "input", "seed", "metric", "before", "after", "change"]
    summary = f"Results brought up to date: {len(changes)}. Those whose scores moved: {moved}."
    if format == "text" and not rows:
        return "\n".join([summary, *notes])
    frame = pd.DataFrame(rows, columns=columns)
    return render([Table("What moved", frame, [summary, *notes], keys=5)], format)
