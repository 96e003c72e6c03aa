"""Tables for programs and spreadsheets: numbers stay numbers, and marks are spelled out."""

import csv
import io
import json
from collections.abc import Sequence

import pandas as pd

from ud_reports.tables import Score, Table, is_blank


def to_json(tables: Sequence[Table]) -> str:
    records = [
        {
            "title": table.title,
            "rows": _rows(table),
            "notes": table.footnotes,
            "commands": list(table.commands),
            "signature": table.signature,
        }
        for table in tables
    ]
    return json.dumps(records, indent=2, ensure_ascii=False, default=str)


def to_frame(tables: Sequence[Table]) -> pd.DataFrame:
    """The tables as one frame. If there are several, a first column has each row's table."""
    rows = []
    for table in tables:
        title = {"table": table.title} if len(tables) > 1 else {}
        signature = {"signature": table.signature} if table.signature else {}
        remarks = " ".join([*table.footnotes, *table.commands])
        for position, row in enumerate(_rows(table)):
            notes = {"notes": remarks} if remarks and position == 0 else {}
            rows.append(title | row | signature | notes)
    names = [column.full_name for table in tables for column in table.columns]
    names = list(dict.fromkeys([*(name for row in rows for name in row), *names]))
    cells = [[row.get(name) for name in names] for row in rows]
    return pd.DataFrame(cells, columns=names, dtype=object)


def to_csv(tables: Sequence[Table]) -> str:
    frame = to_frame(tables)
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_not_a_formula, frame.columns))
    writer.writerows(map(_not_a_formula, row) for row in frame.to_numpy())
    return output.getvalue()


def _rows(table: Table) -> list[dict[str, object]]:
    """Flat records. A column NAME is followed by "NAME sd", "rank", "marks" or "best", if any."""
    fields: dict[str, Sequence[object]] = {}
    for column in table.columns:
        name = column.full_name
        scores = [cell if isinstance(cell, Score) else Score(None) for cell in column.cells]
        values = [cell.value if isinstance(cell, Score) else cell for cell in column.cells]
        fields[name] = [None if is_blank(value) else value for value in values]
        if any(score.spread is not None for score in scores):
            fields[f"{name} sd"] = [score.spread for score in scores]
        if any(score.rank is not None for score in scores):
            fields[f"{name} rank"] = [score.rank for score in scores]
        marks = [" ".join(mark.name for mark in score.marks) or score.instead for score in scores]
        if any(marks):
            fields[f"{name} marks"] = marks
        if any(score.best for score in scores):
            fields[f"{name} best"] = [score.best for score in scores]
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def _not_a_formula(cell: object) -> object:
    """Keep a spreadsheet from reading text as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return round(cell, 4) if isinstance(cell, float) else cell
