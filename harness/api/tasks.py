"""Running a shared task: exporting it, and validating and rescoring its outputs."""

import os
from pathlib import Path

from harness.api.arguments import Name, Names, Release, names
from harness.api.checking import checked
from harness.shared_task import export, rescoring, validation
from harness.workdir.workdir import usual_workdir


@checked
def export_task(
    task: Name,
    output: Name,
    *,
    overwrite: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
) -> export.Export:
    """Write what a task's participants get."""
    return export.export_task(
        os.fspath(task),
        Path(output),
        overwrite=overwrite,
        sources=names(sources),
        workdir=usual_workdir(workdir),
    )


@checked
def validate_submission(export: Name, submission: Name) -> dict[str, list[str]]:
    """The faults of each treebank's output. One with none will be scored."""
    return validation.validate_submission(Path(export), Path(submission))


@checked
def rescore(
    *,
    treebanks: Names = (),
    task: Name | None = None,
    release: Release | None = None,
    new_text: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
) -> rescoring.Rescoring:
    """Score stored outputs against the gold files as they now are, and say what moved."""
    return rescoring.rescore(
        treebanks=names(treebanks),
        task=os.fspath(task) if task else None,
        release=release,
        new_text=new_text,
        sources=names(sources),
        workdir=usual_workdir(workdir),
    )
