"""The options of `report`, `compare` and `results`, and the results that they select."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.errors import HarnessError
from harness.evaluation.counts import METRICS_OF, Scoring
from harness.recipes.reading import choices
from harness.reporting.commands import run_command
from harness.workdir.origins import recall
from harness.workdir.results import Result, flat_frame, read_results
from harness.workdir.run import Input
from harness.workdir.selection import Selection
from harness.workdir.workdir import Workdir, usual_workdir
from ud_reports import RECORDED
from ud_treebanks.catalogue import Treebank, catalogue, matches, select
from ud_treebanks.task_definitions import DEFAULT_RELEASE, resolve

if TYPE_CHECKING:
    from pandas import DataFrame


class BadRequest(HarnessError):
    """Options that cannot go together, whatever the results."""


@dataclass(kw_only=True)
class Request:
    """Each field is the option of the same name. One value may stand for a list of one."""

    systems: Sequence[str] = ()
    treebanks: Sequence[str] = ()
    task: str | None = None
    release: str | None = None
    split: str | None = None
    input: Input | None = None
    scoring: Scoring | None = None
    seeds: Sequence[int] = ()
    quick: bool = False
    bundled: bool = False
    workdir: Path = field(default_factory=usual_workdir)

    metrics: Sequence[str] = ()
    baseline: str | None = None
    #: By default, treebanks.
    rows: Literal["treebanks", "groups"] | None = None
    resamples: int | None = None
    #: By default there are examples, unless the results are of a user's task.
    examples: bool | None = None
    sentence: str | None = None
    file: Path | None = None

    run: bool = False
    sources: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    device: str = "cpu"
    #: How many of the things that --run tried have failed.
    failures: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        for name in ("systems", "treebanks", "metrics", "sources"):
            setattr(self, name, [os.fspath(value) for value in _several(getattr(self, name))])
        self.release = self.release and str(self.release)
        self.seeds = list(_several(self.seeds))
        self.workdir = usual_workdir(self.workdir)
        self.file = self.file and Path(self.file)
        # The name of a stored task needs no file.
        if self.task and not Selection(task=str(self.task), split="all").of(self.stored):
            task = resolve(self.task, self.release)
            self.task, self.release = task.name, task.release

    @cached_property
    def store(self) -> Workdir:
        return Workdir(self.workdir)

    @cached_property
    def stored(self) -> list[Result]:
        return read_results(RECORDED) if self.bundled else self.store.results()

    @property
    def selection(self) -> Selection:
        return Selection(
            self.systems,
            self.treebanks,
            task=self.task,
            release=self.release,
            split=self.split,
            input=self.input,
            scoring=self.scoring,
            seeds=self.seeds,
            quick=self.quick or None,
        )

    @property
    def selected(self) -> list[Result]:
        """The results that pass every option, in the order of the --system options."""
        each = [Selection([system], split="all") for system in self.systems]
        for system, own in zip(self.systems, each, strict=True):
            if system != "all" and not own.of(self.stored):
                known = {result.system for result in self.stored}
                raise HarnessError(f"--system {system} has no results. {choices(system, known)}")

        def place(result: Result) -> tuple[list[bool], str, str]:
            return [not own.admits(result) for own in each], result.system, result.overrides

        return sorted(self.selection.of(self.stored), key=place)

    def frame(self, results: Sequence[Result] | None = None) -> "DataFrame":
        """The records of those results, or of the selected ones, with their names.

        Each also has the `result` itself, and the details that only reports need.
        """
        from ud_reports.runs import tidy  # `results --format json` need not wait for pandas.

        results = self.selected if results is None else results
        origins = {task: recall(self.store, task) for task in {run.task for run in results}}

        def record(run: Result) -> dict[str, Any]:
            command = run_command(self.store, origins[run.task], run) if run.uses_seed else None
            return {**run.flat(), **_details(run), "command": command, "result": run}

        runs = tidy(flat_frame(map(record, results)))
        # A complaint about an output may quote the gold file.
        return runs.assign(error="") if self.examples is False else runs

    @cached_property
    def asked_metrics(self) -> list[str]:
        """The --metric values, spelled as the results spell them."""
        names = [name for metrics in METRICS_OF.values() for name in metrics]
        names += [name for result in self.stored for name in result.counts]
        known = {name.lower(): name for name in names}
        asked: list[str] = []
        for metric in self.metrics:
            if metric.lower() not in (*known, "all"):
                raise BadRequest(f"--metric {metric}: {choices(metric, known.values())}")
            asked += known.values() if metric.lower() == "all" else [known[metric.lower()]]
        return list(dict.fromkeys(asked))

    @property
    def named_metrics(self) -> list[str]:
        """Those that must be shown. "all" stands for whichever there are."""
        named = {metric.lower() for metric in self.metrics}
        return [metric for metric in self.asked_metrics if metric.lower() in named]

    def release_or(self, usual: str) -> str:
        """The release that was named, else the one that the named treebanks belong to."""
        if self.release or not (self.task or self.treebanks):
            return self.release or usual
        if not self.task and matches(self.treebanks[0], catalogue(usual)):
            return usual
        named = Selection(treebanks=self.treebanks[:1], task=self.task, split="all")
        releases = {result.release for result in named.of(self.stored)}
        return (
            DEFAULT_RELEASE
            if DEFAULT_RELEASE in releases
            else min(releases, default=DEFAULT_RELEASE)
        )

    def select(self, release: str, patterns: Sequence[str]) -> list[Treebank]:
        return select(release, patterns, self.sources, self.store.data)

    def train(self, release: str, **asked: Any) -> None:
        """Run an experiment. Only this needs the engine, which does not work on Windows."""
        from harness.execution.compute import Compute
        from harness.execution.scheduler import execute
        from harness.training.experiment import Experiment
        from harness.training.plan import Plan

        shared = Experiment(sources=self.sources, workdir=self.workdir, seeds=self.seeds)
        plan = Plan(replace(shared, release=release, quick=self.quick, **asked))
        results = execute(plan, Compute(self.jobs, self.device, self.scheduler))
        self.failures += len(plan.errors) + sum(result.status == "failed" for result in results)
        self.stored = self.store.results()

    @property
    def data_options(self) -> list[str]:
        """The options that a suggested command must repeat to find the same files."""
        words = [word for source in self.sources for word in ("--source", source)]
        if self.workdir != usual_workdir():
            words += ["--workdir", str(self.workdir)]
        return words


def _several(given: Any) -> Iterable[Any]:
    return [given] if isinstance(given, str | int | os.PathLike) else given


def _details(result: Result) -> dict[str, Any]:
    parser = result.stages.get(result.parser or "")
    curves = (parser.fold_curves or [parser.curve]) if parser else []
    scores = [[epoch.dev for epoch in curve if epoch.dev is not None] for curve in curves]
    whole = result.split == "test" and not result.train_limit
    training = parser.data if parser and whole and parser.treebank == result.treebank else {}
    sentences = result.counts.get("Sentences")
    return {
        "curves": [curve for curve in scores if curve],
        "curve_metric": parser and parser.metric,
        "train_hash": " ".join(training.get("train", [])),
        "gold_sentences": sentences.gold if sentences else result.sentences,
    }
