"""Where systems go wrong, as numbers. Each figure is a mean over seeds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ud_reports.runs import caveats, conditions, marks, signature
from ud_reports.tables import Row, Score, Table, frame_of

Measure = TypeVar("Measure")
#: One run's correct, gold and system counts, by slice. A failed run has no slices, and counts 0.
Counted = Mapping[str, Sequence[int]]
#: How many words have each gold label and another predicted label.
Confusions = Mapping[tuple[str, str], float]

#: How tables head the attributes whose names are not plain words.
HEADINGS = {
    "deprel": "relation",
    "upos": "UPOS",
    "nonprojective": "non-projective arc",
    "arc_length": "arc length",
    "sentence_length": "sentence length",
}
#: How many relations, and how many other slices, are named as accounting for a difference.
RELATIONS, OTHER_SLICES = 5, 3
CHANGES_NOTE = (
    "A slice's points are what its correct items add to the score. Those of all the relations sum "
    "to it. The other slices overlap them, and are those that hold the most of the difference for "
    "their size. These rows are not tested: harness compare --by does that."
)


class Rates(NamedTuple):
    """Of one system in one slice."""

    gold: int
    precision: Score
    recall: Score
    f1: Score
    #: What its correct items add to the whole F1, if no item is in two slices.
    points: float


class SliceChange(NamedTuple):
    """One slice's part in the scores of two systems."""

    by: str
    name: str
    #: In percent of the gold items.
    share: float
    #: In points of F1.
    a: float
    b: float

    @property
    def difference(self) -> float:
        return self.a - self.b

    @property
    def label(self) -> str:
        return f"{heading(self.by)}: {self.name}"


def heading(by: str) -> str:
    return HEADINGS.get(by, by)


def over_seeds(seeds: Sequence[Counted]) -> dict[str, Rates]:
    names = list(dict.fromkeys(name for counted in seeds for name in counted))
    if not names:
        return {}
    rows = [[counted.get(name, (0, 0, 0)) for name in names] for counted in seeds]
    correct, gold, system = np.array(rows).transpose(2, 0, 1)  # Each [seeds, slices].
    both = gold + system
    parts = np.array([correct, correct, 2 * correct])
    rates = 100 * (parts / np.maximum([system, gold, both], 1))
    spreads = rates.std(axis=1, ddof=1) if len(seeds) > 1 else np.full((3, len(names)), None)
    scores = (
        map(Score, *each)
        for each in zip(rates.mean(axis=1).tolist(), spreads.tolist(), strict=True)
    )
    points = (200 * correct / np.maximum(both.sum(axis=1, keepdims=True), 1)).mean(axis=0)
    each = map(Rates, gold.max(axis=0).tolist(), *scores, points.tolist())
    return dict(zip(names, each, strict=True))


def mean_confusions(seeds: Sequence[Confusions]) -> Confusions:
    """Over the seeds that have an output."""
    if len(seeds) == 1:
        return seeds[0]
    total: Counter[tuple[str, str]] = Counter()
    for counts in seeds:
        total.update(counts)
    return {pair: count / len(seeds) for pair, count in total.items()}


def by_system(runs: pd.DataFrame, measures: Sequence[Measure]) -> dict[str, list[Measure]]:
    """Each run's measure, under its system's label with the letters of its marks."""
    records = runs.to_dict("records")
    systems: dict[str, list[Measure]] = {}
    for run, measure in zip(records, measures, strict=True):
        label = run["label"]
        letters = "".join(
            mark.letter for mark in marks([r for r in records if r["label"] == label])
        )
        systems.setdefault(f"{label} ({letters})" if letters else label, []).append(measure)
    return systems


def scores_by(
    by: str, metric: str, runs: pd.DataFrame, counts: Sequence[Counted], notes: Sequence[str] = ()
) -> Table:
    """Of runs on one treebank, with the `counts` of each."""
    rows: dict[str, Row] = {}
    for system, seeds in by_system(runs, counts).items():
        for name, rates in over_seeds(seeds).items():
            row = rows.setdefault(name, {("", heading(by)): name, ("", "gold"): rates.gold})
            row |= {(system, "P"): rates.precision, (system, "R"): rates.recall}
            row[system, "F1"] = rates.f1
    subject = f"Precision, recall and F1 of {metric} by {heading(by)}"
    size = f'"gold" is the number of gold items that {metric} counts in the slice.'
    return _table(
        subject,
        runs,
        frame_of(list(rows.values())) if rows else pd.DataFrame(columns=[heading(by)]),
        [size, *notes],
    )


def confusions(runs: pd.DataFrame, each: Sequence[Confusions]) -> Table:
    counts = {system: mean_confusions(seeds) for system, seeds in by_system(runs, each).items()}
    pairs = {pair for own in counts.values() for pair in own}
    totals = {pair: sum(own.get(pair, 0) for own in counts.values()) for pair in pairs}
    rows: list[Row] = [
        {("", "gold"): pair[0], ("", "predicted"): pair[1]}
        | {("words", system): own.get(pair, 0) for system, own in counts.items()}
        for pair in sorted(pairs, key=lambda pair: (-totals[pair], pair))
    ]
    note = "Words that have the wrong label, whatever their head." if rows else "No label is wrong."
    frame = frame_of(rows) if rows else pd.DataFrame(columns=["gold", "predicted"])
    return _table("The labels that are confused", runs, frame, [note], keys=2)


def largest_changes(changes: Sequence[SliceChange]) -> list[SliceChange]:
    """The relations that add most to the lead, then the slices that add most beyond their size.

    An attribute other than the relation gives one slice at most. The page's script does the same.
    """
    total = sum(change.difference for change in changes if change.by == "deprel")
    sign = 1 if total >= 0 else -1

    def excess(change: SliceChange) -> float:
        expected = 0 if change.by == "deprel" else total * change.share / 100
        return round(sign * (change.difference - expected), 2)

    ranked = sorted(changes, key=lambda change: (-excess(change), change.label))
    ranked = [change for change in ranked if excess(change) > 0]
    relations = [change for change in ranked if change.by == "deprel"]
    others: dict[str, SliceChange] = {}
    for change in ranked:
        if change.by != "deprel":
            others.setdefault(change.by, change)
    return relations and [*relations[:RELATIONS], *list(others.values())[:OTHER_SLICES]]


def changes_table(
    metric: str,
    names: tuple[str, str],
    changes: Sequence[SliceChange],
    examples: Sequence[str],
    runs: pd.DataFrame,
) -> Table:
    relations = [change for change in changes if change.by == "deprel"]
    whole = SliceChange(
        "", "", 100, sum(each.a for each in relations), sum(each.b for each in relations)
    )
    shown = largest_changes(changes)
    rows: list[Row] = [
        {
            ("", "slice"): "all" if change is whole else change.label,
            ("", "% of gold"): Score(change.share, decimals=1),
            ("points", "A"): Score(change.a),
            ("points", "B"): Score(change.b),
            ("points", "A - B"): Score(change.difference, signed=True),
        }
        for change in [*shown, whole]
    ]
    codes = runs["treebank"].unique()
    where = f"on average over {len(codes)} treebanks" if len(codes) > 1 else f"on {codes[0]}"
    notes = [CHANGES_NOTE]
    if examples:
        notes += ["Words that the leader has right and the other wrong, at their first seeds:"]
    return Table(
        f"What changed in {metric} between A, {names[0]}, and B, {names[1]}, {where}",
        frame_of(rows),
        [*notes, *examples],
        rules=sorted({sum(change.by == "deprel" for change in shown), len(shown)}),
    )


def _table(
    subject: str, runs: pd.DataFrame, frame: pd.DataFrame, notes: list[str], keys: int = 1
) -> Table:
    return Table(
        f"{subject} on {runs['treebank'].iloc[0]}: {conditions(runs)}",
        frame,
        [*(mark.legend for mark in marks(runs)), *notes, *caveats(runs)],
        signature(runs),
        keys=keys,
    )
