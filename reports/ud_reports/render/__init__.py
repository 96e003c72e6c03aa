"""Tables in six formats. In every one, a user's names stay text."""

from collections.abc import Sequence

from ud_reports.render import data, html, latex, plain
from ud_reports.tables import Table

FORMATS = {
    "text": plain.text,
    "markdown": plain.markdown,
    "csv": data.to_csv,
    "json": data.to_json,
    "html": html.page,
    "latex": latex.document,
}


def render(tables: Sequence[Table], format: str = "text") -> str:
    """The tables as one document, with no line break at its end."""
    if format == "latex":
        tables = [latex.best_layout(table) for table in tables]
    if format not in ("csv", "json"):  # A program expects each cell to have its own marks.
        tables = [
            table.with_common_marks_in_caption() if table.caption or format == "latex" else table
            for table in tables
        ]
    return FORMATS[format](tables).rstrip("\n")
