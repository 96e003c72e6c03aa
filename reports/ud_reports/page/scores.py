"""The page's table of every score, with each row's winner and the rank of each of our scores."""

from dataclasses import replace
from functools import partial

from ud_reports.comparison import comparison
from ud_reports.page.systems import Codes, Systems
from ud_reports.published.rivals import DOUBTFUL
from ud_reports.tables import MEASURED, Row, Score, Table, with_best

BOLD = "Bold: the highest comparable score of its row. Its lead need not be significant."


def ranked_comparison(systems: Systems) -> list[Table]:
    return [
        replace(table, notes=[BOLD, *systems.rank_note(), *table.notes])
        for table in comparison(systems.runs, annotate=partial(_ranked_row, systems))
    ]


def _ranked_row(systems: Systems, row: Row, metric: str, codes: set[str]) -> Row:
    contenders = {}
    for (source, name), cell in row.items():
        if not isinstance(cell, Score):
            continue
        if source in (MEASURED, "imported"):
            contenders[source, name] = systems.ranked(metric, name, Codes(codes))
        elif systems.rivals and DOUBTFUL not in cell.marks:
            contenders[source, name] = cell
    return row | with_best(contenders)
