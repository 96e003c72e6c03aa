"""Tables as a caller asked for them."""

from collections.abc import Sequence

import pandas as pd

from harness.reporting.request import BadRequest
from ud_reports.render import FORMATS, render
from ud_reports.render.data import to_frame
from ud_reports.tables import Table

#: The format that gives a DataFrame, with the columns of the CSV.
FRAME = "frame"
IMAGES = ("pdf", "svg", "png")


def present(tables: Sequence[Table], format: str | None) -> pd.DataFrame | str:
    if format in (None, FRAME):
        return to_frame(tables).infer_objects()
    if format not in FORMATS:
        raise BadRequest(f"A table's --format is one of {', '.join(FORMATS)}.")
    return render(tables, format)
