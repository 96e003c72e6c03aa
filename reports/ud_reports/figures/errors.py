"""Figures of where systems go wrong on one treebank."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ud_reports.breakdowns import Confusions, Rates, heading
from ud_reports.figures.captions import caption, marked
from ud_reports.figures.style import INK, Drawing, canvas, legend, looks, styled
from ud_reports.figures.trees import trees
from ud_reports.runs import conditions

RELATIONS = 20
LABELS = 10


@dataclass(frozen=True)
class Errors:
    """The analysis of some systems over all their seeds. They come in the order of `runs`."""

    runs: pd.DataFrame
    #: By attribute, each system's LAS in each slice.
    by: Mapping[str, Sequence[Mapping[str, Rates]]]
    confusions: Sequence[Confusions]
    #: Sentences with a `name` and the trees `gold`, `a` and `b`, of the first and second system.
    #: Those are of their first seeds. With one system, `b` is gold again.
    differences: Sequence[Mapping[str, Any]]

    @property
    def names(self) -> list[str]:
        return [marked(own) for _, own in self.runs.groupby("label", sort=False)]

    def title(self, subject: str) -> str:
        return f"{subject} on {self.runs['treebank'].iloc[0]}: {conditions(self.runs)}"

    def canvas(self, subject: str, width: float, height: float) -> Figure:
        return canvas(self.title(subject), caption(self.runs), width, height)


def relations(errors: Errors) -> list[Figure]:
    return [_by(errors, "deprel", "F1 of head and label for the commonest relations", "")]


def arc_length(errors: Errors) -> list[Figure]:
    return [_by(errors, "arc_length", "F1 of head and label by arc length", "-")]


def sentence_length(errors: Errors) -> list[Figure]:
    return [_by(errors, "sentence_length", "LAS by the length of the gold sentence", "-")]


@styled()
def confusions(errors: Errors) -> list[Figure]:
    rows = [(*pair, count) for counts in errors.confusions for pair, count in counts.items()]
    if not rows:
        return []
    every = pd.DataFrame(rows, columns=["gold", "system", "count"])
    # The same labels for every system, so that the panels can be compared.
    involved = every.melt("count", ["gold", "system"]).groupby("value")["count"].sum()
    labels = involved.nlargest(LABELS).index
    grids = [
        np.array([[counts.get((gold, label), 0.0) for label in labels] for gold in labels])
        for counts in errors.confusions
    ]
    most = max(grid.max() for grid in grids)
    across = min(len(grids), 3)
    down = math.ceil(len(grids) / across)
    figure = errors.canvas("The labels most often confused", max(5.5, 3.5 * across), 3.4 * down)
    for number, (name, grid) in enumerate(zip(errors.names, grids, strict=True), start=1):
        ax = figure.add_subplot(down, across, number, title=name, xlabel="predicted", ylabel="gold")
        ax.pcolormesh(grid, cmap="Oranges", vmin=0, vmax=max(most, 1), edgecolors="white")
        for row, column in np.argwhere(grid):
            count = grid[row, column]
            colour = "white" if count > 0.6 * most else INK
            ax.text(
                column + 0.5,
                row + 0.5,
                f"{count:.0f}",
                ha="center",
                va="center",
                size=7,
                color=colour,
            )
        ticks = np.arange(len(labels)) + 0.5
        ax.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(ticks, labels)
        ax.set(ylim=(len(labels), 0), frame_on=False)
        ax.tick_params(length=0, labelsize=8)
    return [figure]


def differences(errors: Errors) -> list[Figure]:
    names = errors.names[:2]
    drawn = errors.runs[errors.runs["status"] == "ok"].drop_duplicates("label").iloc[:2]
    subject = f"Where {' and '.join(names)} differ most" if names[1:] else "The most errors"
    return [
        trees(
            errors.title(f"{subject}, {sentence['name']}"),
            {"gold tree": sentence["gold"]}
            | {name: sentence[side] for name, side in zip(names, "ab", strict=False)},
            f"A dashed red arc has the wrong head or label. {caption(drawn)}",
        )
        for sentence in errors.differences
    ]


FIGURES: dict[str, Drawing[Errors, list[Figure]]] = {
    "relations": Drawing(relations, "F1 by relation"),
    "arc-length": Drawing(arc_length, "F1 by arc length"),
    "sentence-length": Drawing(sentence_length, "LAS by sentence length"),
    "confusions": Drawing(confusions, "The labels most often confused"),
    "differences": Drawing(differences, "Gold and predicted trees where two systems differ most"),
}


@styled()
def _by(errors: Errors, by: str, subject: str, line: str) -> Figure:
    tables = errors.by[by]
    gold = dict([(name, rates.gold) for name, rates in tables[0].items() if rates.gold][:RELATIONS])
    figure = errors.canvas(subject, 9, 3.2)
    ax = figure.subplots()
    styles = looks(errors.names)
    # Side by side, so that equal scores do not hide each other.
    shifts = np.linspace(-0.3, 0.3, len(tables) + 2)[1:-1]
    if line:
        shifts = np.zeros_like(shifts)
    for table, look, shift in zip(tables, styles.values(), shifts, strict=True):
        scores = [table[name].f1.value or 0.0 for name in gold]
        places = np.arange(len(gold)) + shift
        ax.plot(places, scores, linestyle=line, markersize=4, clip_on=False, **look)
    names = [f"{name} ({count:,})" for name, count in gold.items()]
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(gold) > 7 else {}
    ax.set_xticks(range(len(gold)), names, size=8, **slant)
    ax.set(ylabel="F1", xlabel=f"{heading(by)} (gold arcs)", ylim=(0, 100))
    ax.grid(color="#e6e9ee")
    legend(figure, styles)
    return figure
