"""The systems under one set of conditions: their scores, and the differences between them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import pandas as pd

from ud_reports.runs import (
    caveats,
    groups,
    headline,
    mismatches,
    on,
    ranking_metric,
    signature,
    summarise,
)
from ud_reports.significance import Contrast, limits, p_value
from ud_reports.tables import Score, show

Codes = frozenset[str]


class Interval(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.2f} to {self.high:.2f}"


class Tested(NamedTuple):
    """The outcome of a paired test of A and B, with 95% intervals."""

    a: Interval
    #: Of A - B.
    difference: Interval
    p: float
    significant: bool


#: Tests two systems on a metric's average over some treebanks, if their outputs are at hand.
Test = Callable[[str, str, str, Codes], Tested | None]


@dataclass(frozen=True)
class TreebankErrors:
    #: The run of each system that was analysed, by its label.
    seeds: dict[str, int]
    #: The name and words of each sentence. They are not packed, so that a search of the file
    #: shows whether it holds test data.
    sentences: dict[int, tuple[str, str]]
    packed: str


@dataclass(frozen=True)
class Evidence:
    """What the stored predictions add to the runs under one set of conditions."""

    test: Test = lambda metric, a, b, treebanks: None
    #: A sentence that states the test.
    method: str = ""
    #: By treebank.
    errors: Mapping[str, TreebankErrors] = field(default_factory=dict)


@dataclass(frozen=True)
class Gap:
    """How far A is ahead of B."""

    a: Score
    b: Score
    tested: Tested | None
    contrast: Contrast

    @property
    def size(self) -> float:
        return (self.a.value or 0) - (self.b.value or 0)

    @property
    def p(self) -> str:
        return show(p_value(self.tested.p)).text if self.tested else ""

    @property
    def better(self) -> str:
        """The verdict, as `harness compare` words it."""
        if not self.tested:
            return ""
        return self.contrast.verdict(self.size, self.tested.significant)

    def significance(self) -> str:
        """A sentence on whether the lead of the one that is ahead could be chance."""
        if not self.tested:
            return "The gap cannot be tested without the stored predictions."
        if not self.contrast.decidable:
            return " ".join(limits([self.contrast]))
        low, high = self.tested.difference
        lead = Interval(low, high) if self.size >= 0 else Interval(-high, -low)
        verdict = "significant" if self.tested.significant else "not significant"
        return f"The difference is {verdict}: 95% interval {lead}, p = {self.p}."


class Systems:
    """Systems are known by their labels."""

    def __init__(self, runs: pd.DataFrame, test: Test) -> None:
        self.runs = runs
        self.test = test
        self.metrics = main_metrics(runs)
        self.groups = groups(runs)
        each = runs.groupby("label", sort=False)
        self.records = {str(label): own.to_dict("records") for label, own in each}
        self.treebanks = {str(label): Codes(own["treebank"]) for label, own in each}
        self.runs_on = cache(lambda label, codes: on(self.records[label], set(codes)))
        self.score = cache(self._score)
        self.small_print = cache(self._small_print)
        self.mismatches = cache(lambda codes: mismatches(runs[runs["treebank"].isin(codes)]))

    def _score(self, metric: str, label: str, codes: Codes) -> Score:
        return summarise(self.runs_on(label, codes), metric)

    def _small_print(self, labels: tuple[str, ...], codes: Codes) -> tuple[list[str], str]:
        """The notes and the signature of some systems on some treebanks."""
        runs = self.runs[self.runs["label"].isin(labels) & self.runs["treebank"].isin(codes)]
        return caveats(runs), signature(runs)

    def interval(self, metric: str, label: str, codes: Codes) -> Interval | None:
        tested = self.test(metric, label, label, codes)
        return tested and tested.a

    def gap(self, metric: str, a: str, b: str, codes: Codes) -> Gap:
        scores = self.score(metric, a, codes), self.score(metric, b, codes)
        contrast = Contrast(self.runs_on(a, codes), self.runs_on(b, codes), metric)
        return Gap(*scores, self.test(metric, a, b, codes), contrast)

    def averaged(self, codes: Codes) -> Codes:
        """Those of the treebanks that an overall average takes: the task's, else the user's own."""
        return codes & self.groups.get("all", set()) or codes


def main_metrics(runs: pd.DataFrame) -> list[str]:
    """The first one ranks."""
    return list(dict.fromkeys([ranking_metric(runs), *headline(runs)]))


def where(codes: Codes) -> str:
    return f"on average over {len(codes)} treebanks" if len(codes) > 1 else f"on {min(codes)}"


def legend(scores: list[Score]) -> list[str]:
    marks = {mark for score in scores for mark in score.marks}
    return [f"{mark.letter}: {mark.meaning}" for mark in sorted(marks)]
