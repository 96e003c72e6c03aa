"""The titles, captions and published scores of figures, which match those of tables."""

import pandas as pd
from matplotlib.figure import Figure

from ud_reports import published
from ud_reports.figures.style import canvas
from ud_reports.runs import conditions, groups, marks, mismatches, signature, variants
from ud_reports.tables import Score


def titled(title: str, runs: pd.DataFrame, width: float, height: float, *notes: str) -> Figure:
    """An empty figure, with the conditions of the runs above it and their caveats below."""
    return canvas(f"{title}: {conditions(runs)}", caption(runs, *notes), width, height)


def caption(runs: pd.DataFrame, *notes: str) -> str:
    legend = [f"({mark.letter}) {mark.meaning}" for mark in marks(runs)]
    settings = (f"{note}." for note in variants(runs))
    return " ".join(filter(None, [*mismatches(runs), *legend, *settings, *notes, signature(runs)]))


def marked(runs: pd.DataFrame, name: str = "label") -> str:
    """The name of one system's runs, with the letters of its marks."""
    letters = "".join(mark.letter for mark in marks(runs))
    return str(runs[name].iloc[0]) + (letters and f" ({letters})")


def rival_scores(runs: pd.DataFrame, metric: str) -> tuple[dict[str, dict[str, Score]], list[str]]:
    """The published figures to draw, by their names and treebanks, and notes on them."""
    if not (rivals := published.beside(runs)):
        return {}, []
    codes = sorted(groups(runs).get("all", ()))
    cells = {code: rivals.cells(metric, [code]) for code in codes}
    said = f"(published, {'raw text' if rivals.input == 'raw' else rivals.input})"
    names = [published.KPARSE] if rivals.featured else rivals.systems
    rows = {
        f"{name} {said}": {code: own[name] for code, own in cells.items() if name in own}
        for name in names
    }
    if rivals.featured:
        best = {code: next(iter(own.values())) for code, own in cells.items() if own}
        rows[f"best team {said}"] = best
    found = {mark for own in rows.values() for score in own.values() for mark in score.marks}
    legend = [f"({mark.letter}) {mark.meaning}" for mark in sorted(found)]
    return {name: own for name, own in rows.items() if own}, [*legend, *rivals.notes(codes)]
