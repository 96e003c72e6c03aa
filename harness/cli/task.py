"""`harness task`: the organiser's export, and the participant's check against it."""

from pathlib import Path

import click

from harness.cli import options


@click.group("task")
def command() -> None:
    """Export a task for its participants, or validate a submission."""


@command.command()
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
def export(
    task: str, output: Path, overwrite: bool, sources: tuple[str, ...], workdir: Path
) -> None:
    """Write what participants get: training and dev files, and blind test inputs.

    FILE is a task file, or the name of a built-in task.
    """
    from harness.shared_task.export import METADATA, export_task

    written = export_task(task, output, overwrite=overwrite, sources=sources, workdir=workdir)
    for path in [METADATA, *written.paths]:
        click.echo(output / path)


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False))
@click.argument("submission", type=click.Path(exists=True))
def validate(folder: str, submission: str) -> None:
    """List the faults that would make a submission's outputs count 0.

    DIR is the task's export. SUBMISSION is a folder or archive of <code>.conllu files.
    """
    from harness.shared_task.validation import validate_submission

    faults = validate_submission(folder, submission)
    for fault in (fault for own in faults.values() for fault in own):
        click.echo(fault)
    faulty = [code for code, own in faults.items() if own]
    click.echo(f"{len(faults) - len(faulty)} of {len(faults)} outputs are valid.")
    if faulty:
        raise click.ClickException(f"These would count 0: {', '.join(faulty)}.")
