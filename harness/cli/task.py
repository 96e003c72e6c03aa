"""`harness task`: the organiser's export, and the participant's check against it."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.group("task")
def command() -> None:
    """Export a task for its participants, or validate a submission."""


@command.command(cls=ApiCommand)
@click.argument("task", metavar="FILE")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder, or an earlier export.",
)
@options.overwrite
@options.sources
@options.workdir
def export(output: Path, **arguments: Any) -> None:
    """Write what participants get: training and dev files, and blind test inputs.

    FILE is a task file, or the name of a built-in task.
    """
    from harness.shared_task.export import METADATA

    written = harness.export_task(output=output, **arguments)
    for path in [METADATA, *written.paths]:
        click.echo(output / path)


@command.command(cls=ApiCommand)
@click.argument("export", metavar="DIR", type=click.Path(exists=True, file_okay=False))
@click.argument("submission", type=click.Path(exists=True))
def validate(export: str, submission: str) -> None:
    """List the faults that would make a submission's outputs count 0.

    DIR is the task's export. SUBMISSION is a folder or archive of <code>.conllu files.
    """
    faults = harness.validate_submission(export, submission)
    for fault in (fault for found in faults.values() for fault in found):
        click.echo(fault)
    faulty = [code for code, found in faults.items() if found]
    click.echo(f"{len(faults) - len(faulty)} of {len(faults)} outputs are valid.")
    if faulty:
        raise click.ClickException(f"These would count 0: {', '.join(faulty)}.")
