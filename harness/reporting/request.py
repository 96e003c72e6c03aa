"""The options of `harness report`, and the results that they select."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import pandas as pd

from harness.engine.plan import Experiment, Plan
from harness.errors import HarnessError
from harness.recipes.reading import choices, system_name
from harness.runs.results import Result, read_results
from harness.runs.run import Input
from harness.runs.selection import Selection
from harness.runs.workdir import Workdir
from harness.scoring.counts import Scoring
from ud_reports import RECORDED
from ud_treebanks.catalogue import Treebank, catalogue, matches, select


@dataclass
class Request:
    run: bool
    bundled: bool
    systems: Sequence[str]
    treebanks: Sequence[str]
    release: str | None
    input: Input | None
    scoring: Scoring | None
    seeds: Sequence[int]
    quick: bool
    metrics: Sequence[str]
    sentence: str | None
    file: Path | None
    sources: Sequence[str]
    workdir: Path
    jobs: int | None
    scheduler: str | None
    device: str
    #: How many of the things that --run tried have failed.
    failures: int = field(default=0, init=False)

    @cached_property
    def store(self) -> Workdir:
        return Workdir(self.workdir)

    def stored(self) -> list[Result]:
        """Every result with one of the seeds."""
        results = read_results(RECORDED) if self.bundled else self.store.results()
        return [result for result in results if result.seed in (self.seeds or [result.seed])]

    @cached_property
    def selected(self) -> list[Result]:
        """The results that pass every option, in the order of the --system options."""
        stored = self.stored()
        known = {result.system for result in stored}
        systems = [system_name(name) for name in self.systems if name != "all"]
        for name in systems:
            if name not in known:
                raise HarnessError(f"--system {name} has no results. {choices(name, known)}")
        order = systems or sorted(known)
        results = [
            result
            for result in stored
            if result.system in order
            and Selection(treebanks=self.treebanks).admits(result)
            and self.release in (None, result.release)
            and self.input in (None, result.input)
            and self.scoring in (None, result.scoring)
            and (result.quick or not self.quick)
        ]
        return sorted(results, key=lambda result: (order.index(result.system), result.overrides))

    def frame(self, results: Sequence[Result]) -> pd.DataFrame:
        """Flat records, with the `result` itself and its parser's learning curves."""
        return pd.DataFrame(
            [{**result.flat(), **_curves(result), "result": result} for result in results]
        )

    def release_or(self, usual: str) -> str:
        """The release that was named, else the one that the named treebanks belong to."""
        if self.release or not self.treebanks:
            return self.release or usual
        pattern = self.treebanks[0]
        if matches(pattern, catalogue(usual)):
            return usual
        releases = {result.release for result in Selection(treebanks=[pattern]).of(self.stored())}
        return "2.2" if "2.2" in releases else min(releases, default="2.2")

    def select(self, release: str, patterns: Sequence[str]) -> list[Treebank]:
        return select(release, patterns, self.sources, self.store.data)

    def plan(self, release: str, **asked: Any) -> Plan:
        shared = Experiment(sources=self.sources, workdir=self.workdir, seeds=self.seeds)
        return Plan(replace(shared, release=release, quick=self.quick, **asked))

    def train(self, plan: Plan) -> None:
        from harness.engine.scheduler import execute

        results = execute(plan, self.jobs, self.device, scheduler=self.scheduler)
        self.failures += len(plan.errors) + sum(result.status == "failed" for result in results)

    @property
    def data_options(self) -> list[str]:
        """The options that a suggested command must repeat to find the same files."""
        given = click.get_current_context().get_parameter_source("workdir")
        words = [word for source in self.sources for word in ("--source", source)]
        typed = given is click.core.ParameterSource.COMMANDLINE
        return [*words, "--workdir", str(self.workdir)] if typed else words


def _curves(result: Result) -> dict[str, Any]:
    parser = result.stages.get(result.parser or "")
    curves = (parser.fold_curves or [parser.curve]) if parser else []
    scores = [[epoch.dev for epoch in curve if epoch.dev is not None] for curve in curves]
    return {"curves": [own for own in scores if own], "curve_metric": parser and parser.metric}
