"""Listing treebanks, and fetching them ahead of a run."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.api.arguments import Name, Names, Parents, Release, names
from harness.api.checking import checked
from harness.errors import HarnessError
from harness.training.training_sets import TrainingSetChooser
from harness.workdir.workdir import Workdir, usual_workdir
from ud_treebanks.catalogue import Treebank, catalogue, matches, parent
from ud_treebanks.conditions import Input
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.task_definitions import resolve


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
    """A record for each treebank of a task. What only its files can tell is None without them."""
    chosen = resolve(os.fspath(task) if task else None, release)
    patterns, places = names(treebanks), names(sources)
    folder = Workdir(usual_workdir(workdir)).data
    every = chosen.select((), places, folder)
    found = chosen.select(patterns, places, folder, language)
    if not chosen.own:  # No run selects a treebank without words, but the release has it.
        known = catalogue(chosen.release, places, folder)
        named = {
            treebank.code: treebank
            for pattern in patterns or ["all"]
            for treebank in matches(pattern, known)
        }
        if wordless := [
            treebank
            for treebank in named.values()
            if not treebank.has_words and treebank not in found
        ]:
            found = sorted([*found, *wordless], key=lambda treebank: treebank.code)
    return [_record(treebank, every) for treebank in found]


def _record(treebank: Treebank, candidates: list[Treebank]) -> dict[str, Any]:
    chosen_parent = None
    if treebank.described and not (treebank.has_train or treebank.unsplit):
        with suppress(DataError):  # Its relatives are not at hand.
            chosen_parent = parent(treebank, candidates)
    splits = {
        "train_words": treebank.train_words,
        "train_words_estimated": treebank.estimated,
        "has_train": treebank.has_train,
        "has_dev": treebank.has_dev,
    }
    return {
        "release": treebank.release,
        "code": treebank.code,
        "language": treebank.language,
        "iso": treebank.iso,
        "family": treebank.family,
        "genus": treebank.genus,
        "group": treebank.group or None,
        **(splits if treebank.described else dict.fromkeys(splits)),
        "parent": chosen_parent and chosen_parent.code,
        "licence": treebank.licence,
        "has_words": treebank.has_words,
    }


@dataclass
class Downloads:
    #: The files that a run on each treebank reads, by its code.
    files: dict[str, list[Path]] = field(default_factory=dict)
    #: Why a treebank lacks files, by its code.
    failures: dict[str, str] = field(default_factory=dict)
    #: Those among the files for which no checksum was known in advance.
    unverified: set[Path] = field(default_factory=set)
    official_runs: Path | None = None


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
) -> Downloads:
    """Fetch what runs with these options need. One treebank's failure does not stop the others."""
    chosen = resolve(os.fspath(task) if task else None, release)
    store, places = Workdir(usual_workdir(workdir)), names(sources)
    library, done = Library(store.data, places), Downloads()

    def others(patterns: Sequence[str]) -> list[Treebank]:
        return chosen.select(patterns, places, store.data, outside=True)

    named = treebanks or not official_runs
    wanted = chosen.select(names(treebanks), places, store.data, language) if named else []
    chooser = TrainingSetChooser(others, library.files, library.describe)
    store.create()
    if official_runs:
        done.official_runs = library.official_runs()
    for treebank in wanted:
        try:
            files = [*library.files(treebank, "test")]
            given_parent = (parents or {}).get(treebank.code)
            source = others(names(given_parent))[0] if given_parent else treebank
            if not source.unsplit:
                files += chooser.for_stages(["any"], source, None, treebank)["any"].files
            if (input or chosen.input or "").startswith("official"):
                files.append(library.official_input(treebank))
        except (DataError, HarnessError) as error:
            done.failures[treebank.code] = str(error)
        else:
            done.files[treebank.code] = [file.path for file in files]
            done.unverified |= {file.path for file in files if not file.verified}
    return done
