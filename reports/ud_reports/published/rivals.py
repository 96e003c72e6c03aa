"""The figures that others published for one release and input."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from ud_reports.identity import Record
from ud_reports.tables import Mark, Score

#: Half the last published digit, and a little for floating point.
ROUNDING = 0.005001
NOTED = Mark("n", "noted", "trained in another way than on this treebank alone: see the note.")
DOUBTFUL = Mark("z", "doubtful", "not comparable, so in no average or rank: see the note.")


@dataclass(frozen=True, eq=False)
class Rivals:
    #: By (system, treebank): each metric, a `note`, and whether it makes the figures `doubtful`.
    figures: pd.DataFrame
    name: str
    release: str
    input: str
    credit: str
    #: The only task that they apply to, if their release has several.
    task: str = ""
    also_beside: Sequence[str] = ()
    #: The group of each treebank, if these are the results of a shared task.
    groups: Mapping[str, str] = field(default_factory=dict)
    #: The systems to show, by their headings, if there are too many to show all.
    featured: Mapping[str, str] = field(default_factory=dict)
    #: The (system, treebank) pairs whose outputs were imported, and gave the published figures.
    reproduced: frozenset[tuple[str, str]] = frozenset()

    @cached_property
    def metrics(self) -> list[str]:
        return [name for name in self.figures.columns if name not in ("note", "doubtful")]

    @cached_property
    def systems(self) -> list[str]:
        return list(self.figures.index.unique("system"))

    @cached_property
    def treebanks(self) -> set[str]:
        return set(self.groups or self.figures.index.unique("treebank"))

    def members(self, group: str) -> list[str]:
        """A shared task's treebanks in a group, or in "all"."""
        return [code for code in self.groups if group in ("all", self.groups[code])]

    def applies_to(self, runs: pd.DataFrame) -> "pd.Series[bool]":
        """Which runs were scored in the same way, on the test sets of the same release."""
        inputs = [self.input, *self.also_beside]
        same = (runs["task"] == self.task) if self.task else (runs["release"] == self.release)
        return as_published(runs) & same & runs["input"].isin(inputs)

    def scores(self, metric: str) -> pd.DataFrame:
        """Each system (rows) on each treebank (columns), without the doubtful figures."""
        return self._scores[metric]

    @cached_property
    def _scores(self) -> dict[str, pd.DataFrame]:
        sound = self.figures[~self.figures["doubtful"]]
        return {metric: sound[metric].unstack("treebank") for metric in self.metrics}

    def shared(self, treebanks: Collection[str]) -> set[str]:
        """Those of the treebanks that every system has, leaving out any that would leave none."""
        has = self.scores("LAS").notna()
        each = [set(has.columns[row]) & set(treebanks) for row in has.to_numpy()]
        codes, *others = sorted(each, key=len, reverse=True)
        for available in others:
            codes = codes & available or codes
        return codes

    def standings(self, metric: str, treebanks: Collection[str]) -> "pd.Series[float]":
        """The mean over `treebanks` of each system that has them all, best first."""
        if metric not in self.metrics or not set(treebanks) <= set(self.scores(metric).columns):
            return pd.Series(dtype=float)
        scores = self.scores(metric)
        codes = scores.columns.tolist()
        # In a fixed order, so that a mean on the edge between two roundings always falls one way.
        chosen = scores.to_numpy()[:, sorted(map(codes.index, treebanks))]
        means = _best_first(pd.Series(chosen.mean(axis=1), scores.index).dropna())
        # The organisers averaged before they rounded, so their own averages are the more exact.
        for group in {"all", *self.groups.values()}:
            if set(treebanks) == set(self.members(group)):
                return _best_first(scores[f"@{group.lower()}"][means.index])
        return means

    def cells(self, metric: str, treebanks: Collection[str]) -> dict[str, Score]:
        """`standings` with their marks. On one treebank, a doubtful figure is shown too."""
        noted = [row for row in self._noted if row["treebank"] in treebanks]
        systems = {row["system"] for row in noted}
        cells = {
            str(system): Score(value, marks=(NOTED,) if system in systems else ())
            for system, value in self.standings(metric, treebanks).items()
        }
        for row in noted if len(treebanks) == 1 else ():
            if row["doubtful"] and metric in row:
                cells[row["system"]] = Score(row[metric], marks=(DOUBTFUL,))
        return cells

    def comparable(self, metric: str, treebanks: Collection[str]) -> dict[str, Score]:
        """`cells` without the doubtful figures: those that a score may be ranked against."""
        cells = self.cells(metric, treebanks)
        return {system: score for system, score in cells.items() if DOUBTFUL not in score.marks}

    def is_reproduced(self, system: str, treebanks: Collection[str]) -> bool:
        """Whether imported outputs gave the system's published figures on all the treebanks."""
        return all((system, code) in self.reproduced for code in treebanks)

    def notes(self, treebanks: Collection[str]) -> list[str]:
        """What is known of the figures on those treebanks, a line for each system."""
        said = defaultdict(list)
        for row in self._noted:
            if row["treebank"] in treebanks:
                said[row["system"]].append(f"{row['treebank']}: {row['note']}")
        return [f"{system} on {'. On '.join(notes)}." for system, notes in said.items()]

    @cached_property
    def _noted(self) -> list[Record]:
        return self.figures[self.figures["note"] != ""].reset_index().to_dict("records")

    def with_imported(self, runs: pd.DataFrame) -> "Rivals":
        """The same, unrounded where a system's imported output gives its published figures.

        Otherwise one output would have two averages, and perhaps two ranks.
        """
        runs = runs[runs["imported"].astype(bool) & (runs["input"] == self.input)]
        runs = runs[(runs["status"] == "ok") & ~runs["lenient"].astype(bool)]
        runs = runs[self.applies_to(runs)].drop_duplicates(["label", "treebank"], keep=False)
        if runs.empty:
            return self
        exact = runs.set_index(["label", "treebank"]).reindex(columns=self.metrics).astype(float)
        rounded = self.figures[self.metrics].reindex(exact.index)
        agrees = ~((exact - rounded).abs() > ROUNDING).any(axis=1) & rounded["LAS"].notna()
        figures = self.figures.copy()
        figures.update(exact[agrees].rename_axis(figures.index.names))
        return replace(self, figures=figures, reproduced=frozenset(exact.index[agrees]))


def as_published(runs: pd.DataFrame) -> "pd.Series[bool]":
    """Which runs were scored as published figures are: by the official rules, on a UD test set."""
    apart = runs["own"].astype(bool) | runs["task_metrics"].map(bool).astype(bool)
    apart |= runs["limit"] > 0
    return (runs["scoring"] == "conll18") & (runs["split"] == "test") & ~apart


def _best_first(scores: "pd.Series[float]") -> "pd.Series[float]":
    return scores.sort_values(ascending=False, kind="stable")
