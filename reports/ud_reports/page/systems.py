"""The systems under one set of conditions: their scores, and the differences between them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

import pandas as pd

from ud_reports import published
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

#: A set of treebanks.
Codes = frozenset[str]
PUBLISHED = " (published)"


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
    """Every system's errors on one treebank, packed for the page."""

    #: The seed of each system that was analysed, by its label.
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
class ScoreGap:
    """How far A is ahead of B."""

    a: Score
    b: Score
    tested: Tested | None
    #: None if B is a published system.
    contrast: Contrast | None

    @property
    def size(self) -> float:
        return (self.a.value or 0) - (self.b.value or 0)

    @property
    def p(self) -> str:
        return show(p_value(self.tested.p)).text if self.tested else ""

    @property
    def decidable(self) -> bool:
        return bool(self.tested and self.contrast and self.contrast.decidable)

    @property
    def better(self) -> str:
        """The verdict, as `harness compare` words it."""
        if not (self.tested and self.contrast):
            return ""
        return self.contrast.verdict(self.size, self.tested.significant)

    def in_words(self, metric: str) -> str:
        """As in "1.50 LAS ahead of"."""
        if not round(self.size, 2):
            return f"level on {metric} with"
        return f"{abs(self.size):.2f} {metric} {'ahead of' if self.size > 0 else 'behind'}"

    def significance(self) -> str:
        """A sentence on whether the lead of the one that is ahead could be chance."""
        if not self.contrast:
            return "A published score cannot be tested for significance."
        if not self.tested:
            return "The gap cannot be tested without the stored predictions."
        if not self.contrast.decidable:
            return " ".join(limits([self.contrast]))
        low, high = self.tested.difference
        lead = Interval(low, high) if self.size >= 0 else Interval(-high, -low)
        verdict = "significant" if self.tested.significant else "not significant"
        return f"The difference is {verdict}: 95% interval {lead}, p = {self.p}."


class Systems:
    """The systems that have runs, and the published ones that they may be ranked against.

    Each is known by its label. That of a published system is "UDPipe 2 (published)".
    """

    def __init__(self, runs: pd.DataFrame, test: Test) -> None:
        self.runs = runs
        self.test = test
        self.metrics = main_metrics(runs)
        self.groups = groups(runs)
        each = runs.groupby("label", sort=False)
        self.records = {str(label): own.to_dict("records") for label, own in each}
        self.treebanks = {str(label): Codes(own["treebank"]) for label, own in each}
        self.rivals = published.ranked_beside(runs)
        self.published_scores = cache(self._published_scores)
        #: The treebanks on which each published system has a comparable score.
        self.published = self._published_treebanks()
        self.runs_on = cache(lambda label, codes: on(self.records[label], set(codes)))
        self.score = cache(self._score)
        self.ranked = cache(self._ranked)
        self.notes_and_signature = cache(self._notes_and_signature)
        self.mismatches = cache(lambda codes: mismatches(runs[runs["treebank"].isin(codes)]))

    def _score(self, metric: str, label: str, codes: Codes) -> Score:
        if label in self.records:
            return summarise(self.runs_on(label, codes), metric)
        return self.published_scores(metric, codes, True)[label]

    def _published_scores(
        self, metric: str, codes: Codes, with_imported: bool = False
    ) -> dict[str, Score]:
        """The published scores by label, the best first.

        A system whose imported outputs gave those scores counts as one of ours. It is left out,
        unless `with_imported`.
        """
        if not (self.rivals and codes <= self.groups.get("all", set())):
            return {}
        return {
            f"{system}{PUBLISHED}": score
            for system, score in self.rivals.comparable(metric, codes).items()
            if with_imported or not self.rivals.is_reproduced(system, codes)
        }

    def _published_treebanks(self) -> dict[str, Codes]:
        each = {code: Codes([code]) for code in sorted(self.groups.get("all", ()))}
        scores = partial(self.published_scores, self.metrics[0])
        labels = dict.fromkeys(label for one in each.values() for label in scores(one))
        return {
            label: Codes(code for code, one in each.items() if label in scores(one, True))
            for label in labels
        }

    def _ranked(self, metric: str, label: str, codes: Codes) -> Score:
        """The score with the rank that a leaderboard on those treebanks would give it, if any."""
        score = self.score(metric, label, codes)
        is_closed = bool(self.rivals and self.rivals.groups)  # Only its teams rank in a task.
        among = list(self.published_scores(metric, codes, True).values())
        if score.instead or not among:
            return score
        if not is_closed:
            ours = (name for name, treebanks in self.treebanks.items() if treebanks >= codes)
            among = [self.score(metric, name, codes) for name in ours]
            among += self.published_scores(metric, codes).values()
        values = [other.value or 0 for other in among]
        return replace(score, rank=published.rank(score.value or 0, values))

    def rank_note(self) -> list[str]:
        if not self.rivals:
            return []
        if self.rivals.groups:
            teams = f"the {len(self.rivals.systems)} teams of {self.rivals.name}"
            return [f"In brackets: the rank that a score has, or would have had, among {teams}."]
        return ["In brackets: the rank among the systems of this report and the published ones."]

    def _notes_and_signature(self, labels: tuple[str, ...], codes: Codes) -> tuple[list[str], str]:
        """The notes and the signature of some systems on some treebanks."""
        runs = self.runs[self.runs["label"].isin(labels) & self.runs["treebank"].isin(codes)]
        return caveats(runs), signature(runs)

    def interval(self, metric: str, label: str, codes: Codes) -> Interval | None:
        tested = self.test(metric, label, label, codes)
        return tested and tested.a

    def gap(self, metric: str, a: str, b: str, codes: Codes) -> ScoreGap:
        scores = self.score(metric, a, codes), self.score(metric, b, codes)
        if b not in self.records:
            return ScoreGap(*scores, None, None)
        contrast = Contrast(self.runs_on(a, codes), self.runs_on(b, codes), metric)
        return ScoreGap(*scores, self.test(metric, a, b, codes), contrast)

    def averaged(self, codes: Codes) -> Codes:
        """Those of the treebanks that an overall average takes: the task's, else the user's own."""
        return codes & self.groups.get("all", set()) or codes


def main_metrics(runs: pd.DataFrame) -> list[str]:
    """The metrics that the page shows. The first one ranks the systems."""
    return list(dict.fromkeys([ranking_metric(runs), *headline(runs)]))


def where(codes: Codes) -> str:
    return f"on average over {len(codes)} treebanks" if len(codes) > 1 else f"on {min(codes)}"
