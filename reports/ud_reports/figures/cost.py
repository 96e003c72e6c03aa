"""Scores against training time and against speed."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ud_reports import tables
from ud_reports.cost import PROCESSORS, SPEED, TRAINING, Costs, comparisons
from ud_reports.figures.captions import marked, titled
from ud_reports.figures.style import GREY, WRONG, legend, log_axis, looks, styled

#: How many sets of treebanks get a row of plots.
ROWS = 2
AXES = {TRAINING: "minutes of training", SPEED: "words a second"}


@styled()
def cost(runs: pd.DataFrame) -> Figure | None:
    """A row of two plots for each set of treebanks, with a point for each system."""
    every = comparisons(runs)
    if not (rows := [costs for costs in every if _scores(costs)][:ROWS]):
        return None
    shown = Costs(runs[runs.index.isin([index for costs in rows for index in costs.runs.index])])
    notes = ["Each point is a mean over the treebanks named above it."]
    marks = {mark for costs in rows for score in _scores(costs) for mark in score.marks}
    notes += [f"({mark.letter}) {mark.meaning}" for mark in sorted(marks - {PROCESSORS})]
    if len(rows) < len(every):
        notes.append(f"These are {len(rows)} of the {len(every)} comparisons in the table.")
    title = f"{shown.metric} against training time and speed"
    figure = titled(title, shown.runs, 9, 0.3 + 2.8 * len(rows), *notes)
    styles = looks(shown.systems)
    for costs, axes in zip(rows, figure.subplots(len(rows), 2, squeeze=False), strict=True):
        axes[1].sharey(axes[0])
        for ax, time in zip(axes, (TRAINING, SPEED), strict=True):
            _plot(ax, costs, time, styles)
    legend(figure, {marked(own): styles[label] for label, own in shown.systems.items()})
    return figure


def _scores(costs: Costs) -> list[tables.Score]:
    cells = (row[time] for row in costs.cells.values() for time in (TRAINING, SPEED))
    return [cell for cell in cells if cell]


def _plot(ax: Axes, costs: Costs, time: str, styles: dict[str, dict[str, Any]]) -> None:
    """Points that cannot be compared are hollow, and the axis says why."""
    comparable, lacking = costs.are_comparable(time), []
    for label, cells in costs.cells.items():
        x, y = cells[time], cells[costs.metric]
        if not (x and y):
            lacking.append(label)
            continue
        point = float(x.value or 0), float(y.value or 0)
        ax.plot(*point, linestyle="", fillstyle="full" if comparable else "none", **styles[label])
        letters = "".join(mark.letter for mark in x.marks if mark != PROCESSORS)
        ax.annotate(letters, point, (5, 3), textcoords="offset points", size=7, color=GREY)
    ax.set(title=costs.place, ylabel=costs.metric)
    ax.margins(y=0.15)
    if not ax.lines:
        ax.set(xlabel=f"{AXES[time]}: not measured", xticks=[])
        return
    log_axis(ax)
    names = {short: name for name, short in costs.processors.items()}
    where = names[costs.timed_on(costs.runs, time)] if comparable else ""
    lines = [
        AXES[time],
        f"on {where}" if where else "not comparable: different or unknown processors",
    ]
    if lacking:
        lines.append(
            f"no figure for {tables.listed(lacking) if len(lacking) < 3 else 'some systems'}"
        )
    ax.set_xlabel("\n".join(lines), size=8, color="black" if comparable else WRONG)
