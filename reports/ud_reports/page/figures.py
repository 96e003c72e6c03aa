"""Figures in HTML pages."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup
from matplotlib.figure import Figure

from ud_reports.figures.style import save
from ud_reports.render.html import page
from ud_reports.tables import Table


def figure_page(title: str, figures: Iterable[Figure], tables: Sequence[Table] = ()) -> str:
    return page(tables, map(inline_svg, figures), title)


def inline_svg(figure: Figure) -> Markup:
    svg = save(figure, "svg").decode()  # Matplotlib has escaped the text in it.
    return Markup(svg[svg.index("<svg") :])
