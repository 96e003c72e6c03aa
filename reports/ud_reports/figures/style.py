"""The look that all figures share, and saving them."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

INK, GREY, WRONG = "#1c2430", "#7a8594", "#c43c00"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"]
MARKERS = "osD^vPX<>*phd"
LUMINANCE = [0.21, 0.72, 0.07]
LEGEND_ROWS = 30
#: Matplotlib's own font, then others for the scripts of UD that it lacks.
FONTS = [
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Noto Sans Arabic",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Noto Sans Gothic",
    "Noto Sans",
    "Arial Unicode MS",
    "Microsoft YaHei",
]


Subject = TypeVar("Subject")
Drawn = TypeVar("Drawn")


@dataclass(frozen=True)
class Drawing(Generic[Subject, Drawn]):
    """A kind of figure: the function that draws it, and what `report --list` says of it."""

    draw: Callable[[Subject], Drawn]
    description: str

    def __call__(self, subject: Subject) -> Drawn:
        return self.draw(subject)


@contextmanager
def styled() -> Iterator[None]:
    """Our settings, as a block or a decorator."""
    installed = {font.name for font in fontManager.ttflist}
    settings: Any = {
        "font.family": [*(font for font in FONTS if font in installed), "sans-serif"],
        "font.size": 9,
        "text.parse_math": False,  # A dollar sign is a word.
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.titlesize": 10,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
        "svg.fonttype": "none",  # Text stays text, which a browser shapes in any script.
        "svg.hashsalt": "ud-harness",
    }
    with mpl.rc_context(settings):
        yield


def looks(names: Collection[str]) -> dict[str, dict[str, Any]]:
    """A colour of its own and a marker for each name, whatever order the names come in."""
    colours = _colours(len(names))
    places = {name: sorted(names).index(name) for name in names}
    return {
        name: {"color": colours[place], "marker": MARKERS[place % len(MARKERS)]}
        for name, place in places.items()
    }


def _colours(count: int) -> list[str]:
    """`COLOURS`, then each time the colour that is furthest from those so far and from white."""
    colours = list(COLOURS)
    candidates = np.array(list(product(np.linspace(0, 1, 9), repeat=3)))
    candidates = candidates[candidates @ LUMINANCE < 0.8]
    while len(colours) < count:
        gaps = candidates[:, None] - to_rgba_array([*colours, "white"])[:, :3]
        # The eye weighs a step in green most, and one in red least.
        colours.append(to_hex(candidates[(gaps**2 @ [2, 4, 3]).min(axis=1).argmax()]))
    return colours


def canvas(title: str, caption: str, width: float, height: float) -> Figure:
    """A figure with `height` inches for its axes, between a title and a line of small print."""
    heading = textwrap.wrap(title, int(width * 12))
    lines = textwrap.wrap(caption, int(width * 17), break_on_hyphens=False)
    figure = Figure((width, height + 0.2 * len(heading) + 0.13 * len(lines)), layout="constrained")
    figure.suptitle("\n".join(heading), x=0.01, ha="left")
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7, color=GREY)
    return figure


def log_axis(ax: Axes) -> None:
    """Give what has been plotted a logarithmic x axis, with plain numbers."""
    ax.set_xscale("log")
    ax.set_xlim(ax.dataLim.x0 / 2, ax.dataLim.x1 * 2)
    is_narrow = ax.dataLim.x1 < 10 * ax.dataLim.x0
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1, 3)))
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.tick_params(axis="x", labelsize=8)


@styled()
def legend(figure: Figure, styles: dict[str, dict[str, Any]]) -> None:
    handles = [Line2D([], [], linestyle="", **style) for style in styles.values()]
    columns = math.ceil(len(styles) / LEGEND_ROWS)
    box = figure.legend(handles, list(styles), loc="outside right center", ncols=columns)
    # The figure grows by what a long legend needs, so that no name is cut off.
    width, height = (pixels / figure.dpi for pixels in box.get_window_extent().size)
    figure.set_figwidth(figure.get_figwidth() + max(width - 2, 0))
    figure.set_figheight(max(figure.get_figheight(), height + 1.6))


@styled()
def save(figure: Figure, format: str) -> bytes:
    """The figure as "pdf", "svg" or "png". The same figure gives the same bytes."""
    output = io.BytesIO()
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(format)
    with warnings.catch_warnings():
        if format == "svg":  # The reader's fonts will draw it.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(output, format=format, dpi=150, metadata=undated)
    return output.getvalue()
