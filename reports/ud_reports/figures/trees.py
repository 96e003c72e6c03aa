"""Figures of one sentence: its trees, and a parser's probabilities for its heads."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from numpy.typing import NDArray
from rich.cells import cell_len

from ud_reports.figures.style import COLOURS, GREY, INK, WRONG, canvas, styled

#: A word has form, upos, head, deprel and, if it is known, whether it is `correct`. A head is a
#: place in the sentence from 1, 0 for the root, or None if it lies outside the sentence.
Tree = Sequence[Mapping[str, Any]]

# In inches: a character of a form and of a label, a level of arcs, and the words under the arcs.
LETTER, SMALL_LETTER, LEVEL, BELOW = 0.078, 0.058, 0.2, 0.38
LONGEST_FORM = 24


@styled()
def trees(title: str, drawn: Mapping[str, Tree], caption: str = "") -> Figure:
    """Trees under each other, by their names. Wrong arcs are dashed and red."""
    widths = [_widths(tree) for tree in drawn.values()]
    if len({tuple(word["form"] for word in tree) for tree in drawn.values()}) == 1:
        widths = [np.max(widths, axis=0).tolist()] * len(drawn)  # Words line up between trees.
    levels = [_levels(tree) for tree in drawn.values()]
    heights = [BELOW + LEVEL * (max(own, default=0) + 0.6) for own in levels]
    width = max(5.5, *(sum(own) for own in widths))
    figure = canvas(title, caption, width + 0.1, sum(heights) + 0.3 * len(drawn) + 0.1)
    axes = figure.subplots(len(drawn), height_ratios=heights, squeeze=False)[:, 0]
    for ax, name, own, level, height in zip(axes, drawn, widths, levels, heights, strict=True):
        left, right = (width, 0) if _right_to_left(drawn[name]) else (0, width)
        ax.set(xlim=(left, right), ylim=(-BELOW, height - BELOW))
        ax.set_title(name, loc="right" if left else "left", color=COLOURS[0], pad=2)
        ax.set_axis_off()
        _draw(ax, drawn[name], own, level)
    return figure


@styled()
def head_probabilities(
    title: str, forms: Sequence[str], probabilities: NDArray[np.floating], caption: str
) -> Figure:
    """`probabilities` is [words, 1 + words], with the root first."""
    forms = [_short(form) for form in forms]
    side = 0.25 * len(forms) + LETTER * max(map(cell_len, forms))
    figure = canvas(title, caption, max(5.5, side + 1.8), max(3, side + 0.8))
    ax = figure.subplots()
    cells = ax.pcolormesh(probabilities, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    heads = ["(root)", *forms]
    ax.set_xticks(np.arange(len(heads)) + 0.5, heads, rotation=90)
    ax.set_yticks(np.arange(len(forms)) + 0.5, forms)
    ax.set(xlabel="head", ylabel="dependent", ylim=(len(forms), 0), frame_on=False)
    ax.tick_params(length=0)
    figure.colorbar(cells, label="probability", aspect=30)
    return figure


def _draw(ax: Axes, tree: Tree, widths: list[float], levels: list[int]) -> None:
    centres = [end - width / 2 for end, width in zip(accumulate(widths), widths, strict=True)]
    for word, x, level in zip(tree, centres, levels, strict=True):
        ax.text(x, -0.13, _short(word["form"]), ha="center", va="baseline", color=INK)
        if word["upos"] != "_":
            ax.text(x, -0.3, word["upos"], ha="center", va="baseline", size=6.5, color=GREY)
        top = LEVEL * level
        corners = [(x, top), (x, 0.0)]
        if word["head"]:
            # Arcs leave a head beside the arrow that enters it, the longer ones closer to it.
            start = centres[word["head"] - 1]
            start += np.sign(x - start) * (0.04 + 0.08 / level)
            corners = [(start, 0.02), (start, top), *corners]
        correct = word.get("correct", True)
        colour = INK if correct else WRONG
        ax.add_patch(
            FancyArrowPatch(
                path=Path(corners),
                arrowstyle="-|>",
                mutation_scale=7,
                color=colour,
                linewidth=0.7,
                linestyle="-" if correct else (0, (3, 1.5)),
                in_layout=False,
            )
        )
        ax.text(
            (corners[0][0] + x) / 2,
            top,
            _label(word),
            ha="center",
            va="center",
            size=7,
            color=colour,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
        )


def _levels(tree: Tree) -> list[int]:
    """The height of each word's arc: above every shorter arc that it overlaps."""
    spans = {i: sorted((i, word["head"] - 1)) for i, word in enumerate(tree) if word["head"]}
    levels: dict[int, int] = {}
    for i in sorted(spans, key=lambda i: spans[i][1] - spans[i][0]):
        under = (j for j in levels if spans[j][0] < spans[i][1] and spans[i][0] < spans[j][1])
        levels[i] = 1 + max((levels[j] for j in under), default=0)
    return [levels.get(i, 1 + max(levels.values(), default=0)) for i in range(len(tree))]


def _widths(tree: Tree) -> list[float]:
    """Room for each word, and for the label of an arc between neighbours."""
    widths = [max(0.45, LETTER * cell_len(_short(word["form"])) + 0.14) for word in tree]
    for i, word in enumerate(tree):
        room = SMALL_LETTER * cell_len(_label(word)) + 0.2
        head = word["head"] - 1 if word["head"] else i
        if abs(head - i) <= 1 and (lack := room - (widths[i] + widths[head]) / 2) > 0:
            widths[i] += lack
            widths[head] += lack if head != i else 0
    return widths


def _label(word: Mapping[str, Any]) -> str:
    return _short(word["deprel"]) + (" (head outside)" if word["head"] is None else "")


def _short(text: str) -> str:
    # XML cannot hold control characters.
    text = "".join("�" if unicodedata.category(c) == "Cc" else c for c in text)
    return text if len(text) <= LONGEST_FORM else text[: LONGEST_FORM - 1] + "…"


def _right_to_left(tree: Tree) -> bool:
    kinds = [unicodedata.bidirectional(c) for word in tree for c in word["form"]]
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")
