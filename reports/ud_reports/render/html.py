"""Pages that hold all they need, and so open from disk."""

from collections.abc import Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from ud_reports.render.plain import FILL
from ud_reports.tables import Table

TEMPLATES = Environment(
    loader=PackageLoader("ud_reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(zip=zip, FILL=FILL)
TEMPLATES.filters["spans"] = lambda items: [(item, len(list(run))) for item, run in groupby(items)]


def page(tables: Sequence[Table]) -> str:
    return TEMPLATES.get_template("tables.html").render(tables=tables)
