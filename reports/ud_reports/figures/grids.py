"""Heat maps of scores, whose cells carry the marks that they have in a table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ud_reports.experiments import by_source
from ud_reports.figures.captions import rival_scores, titled
from ud_reports.figures.style import INK, styled
from ud_reports.runs import groups, ranking_metric, summarise
from ud_reports.tables import Score, show

#: How many treebanks stand side by side.
BAND = 16
# In inches: a cell, and a character of a row's name.
WIDE, HIGH, LETTER = 0.56, 0.28, 0.07

#: Scores by row and column.
Grid = Mapping[str, Mapping[str, Score]]


@styled()
def heat_map(runs: pd.DataFrame) -> Figure:
    metric = ranking_metric(runs)
    in_groups = (code for codes in groups(runs).values() for code in sorted(codes))
    codes = list(dict.fromkeys(in_groups))
    rivals, notes = rival_scores(runs, metric)
    grid = {**_grid(runs, "label", metric), **rivals}
    bands = math.ceil(len(codes) / BAND)
    across = math.ceil(len(codes) / bands)
    title = f"{metric} of each system on each treebank"
    figure = titled(title, runs, _width([grid], across), bands * _height(grid), *notes)
    for band, ax in enumerate(figure.subplots(bands, squeeze=False)[:, 0]):
        _draw(ax, grid, codes[band * across : (band + 1) * across], across)
    return figure


@styled()
def transfer(runs: pd.DataFrame) -> Figure | None:
    """A panel for each system that parsed a treebank with the models of more than one."""
    runs = by_source(runs)
    panels = {
        f"{name}, {limit} words" if limit else str(name): own
        for (name, limit), own in runs.groupby(["system_label", "train_limit"], sort=False)
        if own.groupby("treebank")["source"].nunique().max() > 1
    }
    if not panels:
        return None
    runs, metric = pd.concat(panels.values()), ranking_metric(runs)
    grids = [_grid(own.sort_values("source"), "source", metric) for own in panels.values()]
    targets = sorted(set(runs["treebank"]))
    heights = [_height(grid) + 0.5 for grid in grids]
    title = f"{metric} of each treebank's models on each treebank"
    figure = titled(title, runs, _width(grids, len(targets)), sum(heights))
    axes = figure.subplots(len(grids), height_ratios=heights, squeeze=False)[:, 0]
    for ax, name, grid in zip(axes, panels, grids, strict=True):
        _draw(ax, grid, targets, len(targets))
        ax.set(title=name, xlabel="target: parsed", ylabel="source: trained on")
    return figure


def _grid(runs: pd.DataFrame, rows: str, metric: str) -> Grid:
    cells: dict[str, dict[str, list[Any]]] = {}
    for run in runs.to_dict("records"):
        cells.setdefault(run[rows], {}).setdefault(run["treebank"], []).append(run)
    return {
        row: {code: summarise(same, metric) for code, same in own.items()}
        for row, own in cells.items()
    }


def _width(grids: Sequence[Grid], across: int) -> float:
    return max(6.5, 0.6 + LETTER * max(len(row) for grid in grids for row in grid) + WIDE * across)


def _height(grid: Grid) -> float:
    return HIGH * len(grid) + 0.8


def _draw(ax: Axes, grid: Grid, columns: Sequence[str], across: int) -> None:
    values = np.full((len(grid), len(columns)), np.nan)
    for row, own in enumerate(grid.values()):
        for column, code in enumerate(columns):
            if score := own.get(code):
                values[row, column] = score.value
                cell = show(score)
                colour = "white" if values[row, column] > 55 else INK
                style: Any = {"va": "center", "color": colour, "in_layout": False}
                ax.text(column + 0.5, row + 0.58, cell.text, ha="center", size=8, **style)
                if cell.marks:
                    ax.text(column + 0.96, row + 0.24, cell.marks, ha="right", size=6, **style)
    ax.pcolormesh(values, cmap="YlGnBu", vmin=0, vmax=100, edgecolors="white", linewidth=1)
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if across > 4 else {}
    ax.set_xticks(np.arange(len(columns)) + 0.5, columns, size=8, **slant)
    ax.set_yticks(np.arange(len(grid)) + 0.5, list(grid))
    ax.set(xlim=(0, across), ylim=(len(grid), 0), frame_on=False)
    ax.tick_params(length=0)
