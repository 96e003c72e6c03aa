"""Accuracy beside time, speed, memory and size, over the treebanks that the systems share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, harmonic_mean

import pandas as pd

from ud_reports.runs import by_conditions, caveats, conditions, ranking_metric, signature, summarise
from ud_reports.tables import Mark, Score, Table, listed

PART = Mark("t", "trained-part", "only what was trained: a frozen pretrained model is not counted.")
LOADING = Mark("w", "with-loading", "too low: the time to load the models was not recorded apart.")
PROCESSORS = Mark(
    "x", "other-processors", "not comparable: timed on different or unknown processors."
)
CACHED = Mark("k", "cached", "too low: an earlier run had left part of the work in the cache.")

#: The columns that it reads beside those of `harness results`, and what stands for an absent one.
DETAILS = {"training_processors": None, "trained_from_cache": False, "speed_with_loading": None}
UNKNOWN = "unknown"
TRAINING, SPEED = "training min", "words/s"
METHOD = (
    "Training time and size are means over treebanks and seeds, speed is their harmonic mean, and "
    "memory their peak. Times are CPU time, or on a GPU wall time. A model that serves several "
    "runs counts whole in each. A blank does not apply, or was not measured on every treebank."
)


@dataclass(frozen=True)
class Costs:
    """Of systems that have all run on the same treebanks, under one set of conditions."""

    runs: pd.DataFrame

    @property
    def metric(self) -> str:
        return ranking_metric(self.runs)

    @property
    def treebanks(self) -> list[str]:
        return sorted(set(self.runs["treebank"]))

    @property
    def place(self) -> str:
        codes = self.treebanks
        return f"{len(codes)} treebanks" if len(codes) > 3 else listed(codes)

    @cached_property
    def systems(self) -> dict[str, pd.DataFrame]:
        return {str(label): own for label, own in self.runs.groupby("label", sort=False)}

    @cached_property
    def processors(self) -> dict[str, str]:
        """The short name of each known processor, in a table or a legend."""
        names = {name for time in (TRAINING, SPEED) for name in _processors(self.runs, time)}
        return {name: f"P{number}" for number, name in enumerate(sorted(names - {""}), start=1)}

    def timed_on(self, runs: pd.DataFrame, *times: str) -> str:
        names = {name for time in times for name in _processors(runs, time)}
        return ", ".join(sorted(self.processors.get(name, UNKNOWN) for name in names))

    def are_comparable(self, time: str) -> bool:
        """Whether all the figures of `TRAINING` or of `SPEED` are from one known processor."""
        names = _processors(self.runs, time)
        return len(names) <= 1 and "" not in names

    @cached_property
    def cells(self) -> dict[str, dict[str, Score | None]]:
        """By system and column."""
        return {label: self._cells(own) for label, own in self.systems.items()}

    def _cells(self, runs: pd.DataFrame) -> dict[str, Score | None]:
        training = {CACHED: any(runs["trained_from_cache"])}
        speed = {LOADING: any(runs["speed_with_loading"].notna())}
        training[PROCESSORS] = not self.are_comparable(TRAINING)
        speed[PROCESSORS] = not self.are_comparable(SPEED)
        size = {PART: any(runs["outside_resources"])}
        return {
            self.metric: summarise(runs, self.metric),
            TRAINING: _cell(_over(runs, "training_seconds", fmean), 60, 1, training),
            SPEED: _cell(_over(runs, "speed", harmonic_mean), 1, 0, speed),
            "memory GB": _cell(_over(runs, "peak_memory", max), 1e9, 2, {}),
            "model MB": _cell(_over(runs, "model_bytes", fmean), 1e6, 1, size),
            "M params": _cell(_over(runs, "parameters", fmean), 1e6, 2, size),
        }

    @property
    def notes(self) -> list[str]:
        notes = [f"{short}: {name}." for name, short in self.processors.items()]
        if len(self.treebanks) > 3:
            notes.append(f"The treebanks are {listed(self.treebanks)}.")
        return notes

    def table(self) -> Table:
        rows = [
            {"system": label, **self.cells[label], "processor": self.timed_on(own, TRAINING, SPEED)}
            for label, own in self.systems.items()
        ]
        frame = pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")
        title = f"{self.metric} and its cost on {self.place} ({conditions(self.runs)})"
        return Table(title, frame, [*self.notes, METHOD, *caveats(self.runs)], signature(self.runs))


def tables(runs: pd.DataFrame) -> list[Table]:
    return [costs.table() for same in by_conditions(runs) for costs in comparisons(same)]


def comparisons(runs: pd.DataFrame) -> list[Costs]:
    """For each system, the most treebanks that it shares with another, with all who have them.

    The largest comparison comes first. Imported outputs have no cost, and are left out.
    """
    runs = runs.assign(**{name: blank for name, blank in DETAILS.items() if name not in runs})
    runs = runs[~runs["imported"].astype(bool)]
    if runs.empty:
        return []
    # A failed seed has no cost, and the other seeds alone would score higher than in other tables.
    runs = runs[
        (runs["status"] == "ok").groupby([runs["label"], runs["treebank"]]).transform("all")
    ]
    speeds = runs[["words_per_second", "speed_with_loading"]].astype(float)
    runs = runs.assign(speed=speeds.max(axis="columns"))
    covered = [frozenset(codes) for _, codes in runs.groupby("label", sort=False)["treebank"]]
    shared = [
        max((own & other for other in covered if other is not own), key=len, default=own) or own
        for own in covered
    ]
    found = []
    for codes in dict.fromkeys(shared):
        there = runs[runs["treebank"].isin(codes)]
        found.append(there[there.groupby("label")["treebank"].transform("nunique") == len(codes)])
    return [Costs(there) for there in sorted(found, key=len, reverse=True)]


def _processors(runs: pd.DataFrame, time: str) -> set[str]:
    """Those on which the runs were timed, with "" for an unknown one."""
    if time == SPEED:
        return set(runs.loc[runs["speed"].notna(), "processor"].fillna(""))
    timed = runs.loc[runs["training_seconds"].notna(), "training_processors"]
    return {name for names in timed for name in names or [""]}


def _over(
    runs: pd.DataFrame, column: str, combine: Callable[[Iterable[float]], float]
) -> float | None:
    """Over the seeds that have the figure, and then over treebanks, which must all have it."""
    known = runs[runs[column].notna()]
    if known["treebank"].nunique() < runs["treebank"].nunique():
        return None
    return combine(combine(map(float, seeds)) for _, seeds in known.groupby("treebank")[column])


def _cell(value: float | None, unit: float, decimals: int, marks: dict[Mark, bool]) -> Score | None:
    if value is None:
        return None
    value /= unit
    while 0 < value < 10 ** (1 - decimals) and decimals < 4:  # A toy's figures are not all 0.
        decimals += 1
    return Score(value, marks=tuple(sorted(filter(marks.get, marks))), decimals=decimals)
