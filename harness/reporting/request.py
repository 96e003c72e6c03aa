"""What `report` was asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from harness.errors import HarnessError
from harness.reporting.selection import Selection
from harness.training.experiment import Experiment
from harness.workdir.query import Query
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir, usual_workdir
from ud_reports import published
from ud_reports.side_by_side import Rows
from ud_treebanks.catalogue import Treebank, catalogue, matches, select
from ud_treebanks.task_definitions import DEFAULT_RELEASE, resolve


@dataclass(frozen=True)
class Request:
    """Besides the selection of runs, each field is the option of the same name."""

    selection: Selection
    metrics: Sequence[str] = ()
    by: str | None = None
    train: Sequence[str] = ()
    baseline: str | None = None
    rows: Rows | None = None
    rename: Mapping[str, str] | None = None
    label: str | None = None
    resamples: int | None = None
    #: By default there are examples, unless the results are of a user's task.
    examples: bool | None = None
    sentence: str | None = None
    file: Path | None = None
    run: bool = False
    sources: Sequence[str] = ()
    device: str = "cpu"

    @property
    def query(self) -> Query:
        return self.selection.query

    @property
    def store(self) -> Workdir:
        return self.selection.store

    @property
    def bundled(self) -> bool:
        return self.selection.bundled

    @cached_property
    def asked_metrics(self) -> list[str]:
        return self.selection.spell_metrics(self.metrics)

    def frame(self, results: Sequence[Result] | None = None) -> pd.DataFrame:
        runs = self.selection.frame(results)
        # A complaint about an output may quote the gold file.
        return runs.assign(error="") if self.examples is False else runs

    def release_or(self, usual: str) -> str:
        """The release that was named, else the one that the named treebanks belong to."""
        query = self.query
        if query.release or not (query.task or query.treebanks):
            return query.release or usual
        if not query.task and matches(query.treebanks[0], catalogue(usual)):
            return usual
        named = self.selection.where(treebanks=query.treebanks[:1], task=query.task)
        releases = {result.release for result in named}
        return DEFAULT_RELEASE if DEFAULT_RELEASE in releases or not releases else min(releases)

    def no_results(self) -> HarnessError:
        where = "ships with the project" if self.bundled else f"is in {self.store.folder}"
        notes = [f"No such result {where}. Use run-all or import-runs, or see ours with --bundled."]
        release = self.query.release
        if release and all(rivals.release != release for rivals in published.rivals()):
            resolve(None, release)  # It says what is wrong with a misspelt one.
            notes += published.elsewhere(release)
        return HarnessError(" ".join(notes))

    def find_treebanks(self, release: str, patterns: Sequence[str]) -> list[Treebank]:
        return select(release, patterns, self.sources, self.store.data)

    def experiment(self, release: str) -> Experiment:
        """What the runs that a report lacks have in common."""
        return Experiment(
            release=release,
            sources=self.sources,
            workdir=self.store.folder,
            seeds=self.query.seeds,
            quick=bool(self.query.quick),
        )

    @property
    def data_options(self) -> list[str]:
        """The options that a suggested command must repeat to find the same files."""
        words = [word for source in self.sources for word in ("--source", source)]
        if self.store.folder.resolve() != usual_workdir().resolve():
            words += ["--workdir", str(self.store.folder)]
        return words


@dataclass
class Missing:
    """What `--run` must fetch and train to complete a report."""

    treebanks: list[Treebank] = field(default_factory=list)
    experiments: list[Experiment] = field(default_factory=list)
