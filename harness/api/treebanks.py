"""Listing, fetching and dividing treebanks."""

import os
from pathlib import Path
from typing import Any

from harness.api.arguments import Name, Names, Parents, Release, names
from harness.api.checking import checked
from harness.shared_task import data
from harness.workdir.workdir import usual_workdir
from ud_treebanks.conditions import Input


@checked
def list_treebanks(
    treebanks: Names = (),
    *,
    task: Name | None = None,
    release: Release | None = None,
    language: str | None = None,
    sources: Names = (),
    workdir: Name | None = None,
) -> list[dict[str, Any]]:
    """The records that `harness treebanks --format json` prints."""
    return data.list_treebanks(
        names(treebanks),
        task=os.fspath(task) if task else None,
        release=release,
        language=language,
        sources=names(sources),
        workdir=usual_workdir(workdir),
    )


@checked
def download(
    treebanks: Names = (),
    *,
    task: Name | None = None,
    release: Release | None = None,
    language: str | None = None,
    input: Input | None = None,
    parents: Parents | None = None,
    official_runs: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
) -> data.Downloads:
    """Fetch what runs with these options need."""
    return data.download(
        names(treebanks),
        task=os.fspath(task) if task else None,
        release=release,
        language=language,
        input=input,
        parents={child: os.fspath(parent) for child, parent in (parents or {}).items()},
        official_runs=official_runs,
        sources=names(sources),
        workdir=usual_workdir(workdir),
    )


@checked
def split(file: Name, output: Name, *, overwrite: bool = False) -> dict[str, data.SplitFile]:
    """Divide a file, or a folder or zip of files, into a treebank by UD's guideline."""
    return data.split_file(Path(file), Path(output), overwrite=overwrite)
