"""Figures of results alone. Each takes runs under one set of conditions."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ud_reports import published
from ud_reports.figures.style import GREY, INK, Drawing, canvas, legend, looks, styled
from ud_reports.runs import (
    GOLD,
    INPUT,
    OVERRIDES,
    QUICK,
    conditions,
    in_task,
    marks,
    mismatches,
    signature,
    summarise,
    variants,
)

#: How many treebanks stand side by side in the heat map, and how many get a learning curve.
BAND = 16
CURVES = 12
#: The marks that a title or a label already spells out.
SAID = (GOLD, INPUT, OVERRIDES, QUICK)
RIVALS: dict[str, dict[str, Any]] = {
    "KParse (published)": {"color": GREY, "marker": "x"},
    "best of 2018 (published)": {"color": GREY, "marker": "_"},
}


@styled()
def heat_map(runs: pd.DataFrame) -> Figure:
    groups = dict(zip(runs["treebank"], runs["group"], strict=True))
    order = {group: place for place, group in enumerate(published.GROUPS)}
    codes = sorted(groups, key=lambda code: (order.get(groups[code], len(order)), code))
    cells = {
        name: {code: summarise(same, "LAS") for code, same in own.groupby("treebank")}
        for name, own in _systems(runs).items()
    }
    rows = {name: {c: s.value for c, s in own.items()} for name, own in cells.items()}
    rows |= _rivals(runs)
    scores = pd.DataFrame(rows, index=codes, dtype=float).T

    bands = math.ceil(len(codes) / BAND)
    across = math.ceil(len(codes) / bands)
    width = max(6.5, 2.2 + 0.52 * across)
    figure = _canvas(
        "LAS of each system on each treebank", runs, width, bands * (0.26 * len(rows) + 0.8)
    )
    for band, ax in enumerate(figure.subplots(bands, squeeze=False)[:, 0]):
        part = scores.iloc[:, band * across : (band + 1) * across]
        ax.pcolormesh(part, cmap="YlGnBu", vmin=0, vmax=100, edgecolors="white", linewidth=1)
        for (row, column), value in np.ndenumerate(part.to_numpy()):
            cell = cells.get(str(part.index[row]), {}).get(str(part.columns[column]))
            text = (cell and cell.instead) or ("" if np.isnan(value) else f"{value:.2f}")
            colour = "white" if value > 55 else INK
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=colour)
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if across > 4 else {}
        ax.set_xticks(np.arange(part.shape[1]) + 0.5, part.columns, size=8, **slant)
        ax.set_yticks(np.arange(len(part)) + 0.5, part.index)
        ax.set(xlim=(0, across), ylim=(len(part), 0), frame_on=False)
        ax.tick_params(length=0)
    return figure


@styled()
def training_size(runs: pd.DataFrame) -> Figure | None:
    runs = runs[(runs["status"] == "ok") & (runs["train_words"] > 0)]
    if runs.empty:
        return None
    figure = _canvas("LAS against the size of the training set", runs, 8, 3.6)
    ax = figure.subplots()
    sizes = runs.groupby("treebank")["train_words"].first()
    rivals = _rivals(runs)
    for name, scores in rivals.items():
        ax.plot(sizes[list(scores)], list(scores.values()), linestyle="", **RIVALS[name])
    styles = _scatter(ax, runs, "train_words", "training words")
    legend(figure, styles | {name: RIVALS[name] for name in rivals})
    return figure


@styled()
def cpu_time(runs: pd.DataFrame) -> Figure | None:
    # A parent's training time says nothing about the treebank that borrows its model.
    own_model = (runs["model_treebank"] == "") | (runs["model_treebank"] == runs["treebank"])
    runs = runs[(runs["status"] == "ok") & (runs["cpu_seconds"] > 0) & own_model]
    if runs.empty:
        return None
    figure = _canvas("LAS against the time to train every stage and parse", runs, 8, 3.6)
    minutes = runs.assign(minutes=runs["cpu_seconds"] / 60)
    legend(figure, _scatter(figure.subplots(), minutes, "minutes", "CPU minutes"))
    return figure


@styled()
def learning_curves(runs: pd.DataFrame) -> Figure | None:
    """Needs `curves`, the parser's dev scores by epoch (one list a fold), and `curve_metric`."""
    runs = runs[runs["curves"].map(bool) & (runs["model_treebank"] == runs["treebank"])]
    if runs.empty:
        return None
    codes = runs["treebank"].value_counts().index[:CURVES]
    title = "The parser's held-out score by epoch, with a line for each seed or fold"
    if len(codes) < runs["treebank"].nunique():
        title += f", on {len(codes)} of {runs['treebank'].nunique()} treebanks"
    across = min(len(codes), 3)
    down = math.ceil(len(codes) / across)
    figure = _canvas(title, runs, 8 + across // 3, 0.4 + 2 * down)
    systems = _systems(runs)
    styles = {}
    for number, code in enumerate(codes, start=1):
        ax = figure.add_subplot(down, across, number, title=code, xlabel="epoch")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        for name, look in looks(systems).items():
            own = systems[name]
            for run in own[own["treebank"] == code].to_dict("records"):
                styles[f"{name}: {run['curve_metric']}"] = look
                for curve in run["curves"]:
                    ax.plot(range(1, len(curve) + 1), curve, linewidth=1, markersize=2, **look)
    legend(figure, styles)
    return figure


FIGURES: dict[str, Drawing[pd.DataFrame, Figure | None]] = {
    "heat-map": Drawing(heat_map, "LAS by system and treebank"),
    "training-size": Drawing(training_size, "LAS against training words"),
    "cpu-time": Drawing(cpu_time, "LAS against CPU time"),
    "learning-curves": Drawing(learning_curves, "The parser's held-out score by epoch"),
}


def caption(runs: pd.DataFrame) -> str:
    legend = [f"({mark.letter}) {mark.meaning}" for mark in marks(runs) if mark not in SAID]
    settings = (f"{note}." for note in variants(runs))
    return " ".join([*mismatches(runs), *legend, *settings, signature(runs)])


def marked(runs: pd.DataFrame) -> str:
    """The label of one system's runs, with the letters of its marks."""
    letters = "".join(mark.letter for mark in marks(runs) if mark not in SAID)
    return str(runs["label"].iloc[0]) + (letters and f" ({letters})")


def _canvas(title: str, runs: pd.DataFrame, width: float, height: float) -> Figure:
    return canvas(f"{title}: {conditions(runs)}", caption(runs), width, height)


def _systems(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {marked(own): own for _, own in runs.groupby("label", sort=False)}


def _rivals(runs: pd.DataFrame) -> dict[str, dict[Any, Any]]:
    teams = published.official("LAS")[runs["treebank"][in_task(runs)].unique()]
    scores = [teams.loc[published.KPARSE].to_dict(), teams.max().to_dict()]
    return {} if teams.empty else dict(zip(RIVALS, scores, strict=True))


def _scatter(ax: Axes, runs: pd.DataFrame, x: str, name: str) -> dict[str, dict[str, Any]]:
    """A point for each system on each treebank. A line joins the points of one treebank."""
    points = runs.groupby(["treebank", "label"])[[x, "LAS"]].mean().astype(float)
    for code, same in points.groupby("treebank"):
        same = same.sort_values([x, "LAS"])
        ax.plot(same[x], same["LAS"], color="#d5dae1", linewidth=1, zorder=0)
        if runs["treebank"].nunique() <= 8:
            place = same[x].iloc[-1], same["LAS"].iloc[-1]
            ax.annotate(str(code), place, (5, 2), textcoords="offset points", size=7, color=GREY)
    systems = _systems(runs)
    styles = looks(systems)
    for label, own in systems.items():
        mine = points.xs(own["label"].iloc[0], level="label")
        ax.plot(mine[x], mine["LAS"], linestyle="", markersize=5, alpha=0.85, **styles[label])
    ax.set(xscale="log", xlabel=name, ylabel="LAS", xlim=(points[x].min() / 2, points[x].max() * 2))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.tick_params(axis="x", labelsize=8)
    return styles
