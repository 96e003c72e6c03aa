"""Figures that need scores but no predictions. Each takes runs under one set of conditions."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ud_reports.figures.captions import marked, rival_scores, titled
from ud_reports.figures.cost import cost
from ud_reports.figures.grids import heat_map, transfer
from ud_reports.figures.style import GREY, Drawing, legend, log_axis, looks, styled
from ud_reports.plotted import with_curves
from ud_reports.published.rivals import DOUBTFUL
from ud_reports.runs import ranking_metric

#: How many treebanks get a panel of scores by epoch, and how many are named beside their points.
CURVES = 12
NAMED = 8
RIVAL_MARKERS = "x_+123"


@styled()
def training_size(runs: pd.DataFrame) -> Figure | None:
    """Scores against training words. Runs on samples of a training set make a learning curve."""
    # An imported output has no record of its training, so it stands at its treebank's size.
    whole = _own_model(runs) & (runs["train_limit"] == 0)
    unknown = runs["trained_words"] == 0
    runs = runs.assign(words=runs["trained_words"].mask(unknown, runs["train_words"] * whole))
    runs = runs[(runs["status"] == "ok") & (runs["words"] > 0)]
    if runs.empty:
        return None
    metric, curves = ranking_metric(runs), bool(runs["train_limit"].any())
    rivals, notes = rival_scores(runs, metric)
    if curves:
        notes.append("A line is one system on one treebank.")
    if rivals or (runs["trained_words"] == 0).any():
        notes.append("A score with no record of its training stands at its treebank's size.")
    figure = titled(f"{metric} against the words trained on", runs, 8, 3.6, *notes)
    ax = figure.subplots()
    sizes = runs[runs["train_words"] > 0].groupby("treebank")["train_words"].first()
    styles: dict[str, dict[str, Any]] = {}
    for (name, own), marker in zip(rivals.items(), RIVAL_MARKERS, strict=False):
        styles[name] = {"color": GREY, "marker": marker}
        codes = [
            code for code, score in own.items() if code in sizes and DOUBTFUL not in score.marks
        ]
        values = [own[code].value or 0 for code in codes]
        ax.plot(sizes[codes], values, linestyle="", **styles[name])
    legend(figure, _scatter(ax, runs, "words", "words trained on", curves) | styles)
    return figure


@styled()
def learning_curves(runs: pd.DataFrame) -> Figure | None:
    """Needs `curves`, the parser's dev scores by epoch (one list a fold), and `curve_metric`."""
    runs = with_curves(runs)
    if runs.empty:
        return None
    codes = runs["treebank"].value_counts().index[:CURVES]
    title = "The parser's held-out score by epoch, with a line for each seed or fold"
    if len(codes) < runs["treebank"].nunique():
        title += f", on {len(codes)} of {runs['treebank'].nunique()} treebanks"
    across = min(len(codes), 3)
    down = math.ceil(len(codes) / across)
    figure = titled(title, runs, 8 + across // 3, 0.4 + 2 * down)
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
    "transfer": Drawing(transfer, "LAS by the treebank trained on and the treebank parsed"),
    "training-size": Drawing(training_size, "LAS against the words trained on"),
    "cost": Drawing(cost, "LAS beside training time, speed, memory and size"),
    "learning-curves": Drawing(learning_curves, "The parser's held-out score by epoch"),
}


def _own_model(runs: pd.DataFrame) -> "pd.Series[bool]":
    return (runs["model_treebank"] == "") | (runs["model_treebank"] == runs["treebank"])


def _systems(runs: pd.DataFrame, name: str = "label") -> dict[str, pd.DataFrame]:
    return {marked(own, name): own for _, own in runs.groupby(name, sort=False)}


def _scatter(
    ax: Axes, runs: pd.DataFrame, x: str, name: str, curves: bool = False
) -> dict[str, dict[str, Any]]:
    """A point for each system on each treebank, the mean over its seeds.

    A line joins the points of one treebank, or with `curves` those of one system on one treebank.
    """
    y = ranking_metric(runs)

    def points(runs: pd.DataFrame) -> pd.DataFrame:
        means = runs.groupby(["treebank", "label"])[[x, y]].mean().astype(float)
        return means.sort_values([x, y])

    def join(points: pd.DataFrame, colour: str) -> None:
        for code, same in points.groupby("treebank"):
            ax.plot(same[x], same[y], color=colour, linewidth=1, zorder=0)
            if runs["treebank"].nunique() <= NAMED or (curves and len(same) > 1):
                end = same[x].iloc[-1], same[y].iloc[-1]
                ax.annotate(str(code), end, (5, 2), textcoords="offset points", size=7, color=GREY)

    if not curves:
        join(points(runs), "#d5dae1")
    systems = _systems(runs, "series" if curves else "label")
    styles = looks(systems)
    for label, own in systems.items():
        mine = points(own)
        if curves:
            join(mine, styles[label]["color"])
        ax.plot(mine[x], mine[y], linestyle="", markersize=5, alpha=0.85, **styles[label])
    ax.set(xlabel=name, ylabel=y)
    log_axis(ax)
    return styles
