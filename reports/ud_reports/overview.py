"""The HTML report: every table and figure on one page that needs no other file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from ud_reports.comparison import comparison
from ud_reports.figures import errors, scores
from ud_reports.figures.errors import Errors
from ud_reports.figures.style import save
from ud_reports.render.html import TEMPLATES
from ud_reports.runs import by_conditions, conditions, signature, summarise, tidy
from ud_reports.tables import Table

#: How many treebanks have their errors shown. Each adds seconds, and a long stretch of page.
ANALYSED = 3

#: Analyses runs on one treebank, or gives None if their predictions are not at hand.
Analyse = Callable[[pd.DataFrame], Errors | None]


@dataclass
class Section:
    title: str
    figures: Sequence[Markup] = ()
    tables: Sequence[Table] = ()
    note: str = ""
    parts: list["Section"] = field(default_factory=list)


def overview(
    results: pd.DataFrame, analyse: Analyse, boards: Sequence[Table], papers: Sequence[Table]
) -> str:
    sections = [_section(runs, analyse) for runs in most_runs_first(results)]
    sections += [
        Section("Leaderboard", tables=boards),
        Section("The papers' tables", tables=papers),
    ]
    shown = [section for section in sections if section.tables or section.parts]
    return TEMPLATES.get_template("overview.html").render(sections=shown)


def figure_page(title: str, figures: Iterable[Figure]) -> str:
    section = Section(title, [_inline(figure) for figure in figures])
    return TEMPLATES.get_template("overview.html").render(sections=[section])


def most_runs_first(results: pd.DataFrame) -> list[pd.DataFrame]:
    """The runs under each set of conditions, real ones before quick ones."""
    sets = by_conditions(tidy(results))
    return sorted(sets, key=lambda runs: (runs["quick"].iloc[0], -len(runs)))


def to_analyse(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """For each treebank, the first seed of each system, best first; most systems first."""
    done = runs[runs["status"] == "ok"].sort_values("seed").drop_duplicates(["label", "treebank"])
    each = [same.sort_values("LAS", ascending=False) for _, same in done.groupby("treebank")]
    return sorted(each, key=len, reverse=True)


def _section(runs: pd.DataFrame, analyse: Analyse) -> Section:
    drawn = [_inline(figure) for draw in scores.FIGURES.values() if (figure := draw(runs))]
    section = Section(conditions(runs), drawn)
    section.parts.append(Section("Scores", tables=comparison(runs)))
    treebanks = to_analyse(runs)
    found = [analysis for same in treebanks[:ANALYSED] if (analysis := analyse(same))]
    section.parts += [_errors(analysis) for analysis in found]
    if len(found) < len(treebanks):
        section.note = f"Errors are shown for {len(found)} of {len(treebanks)} treebanks. " + (
            "Choose others with --treebank." if found else "They need the stored predictions."
        )
    return section


def _errors(found: Errors) -> Section:
    runs = found.runs
    rows = [
        {
            "system": runs["label"].iloc[row],
            "LAS": summarise(runs.iloc[[row]], "LAS"),
            "low": low,
            "high": high,
        }
        for row, (low, high) in enumerate(found.intervals)
    ]
    note = "To test a difference, use harness compare: it is paired, and so more sensitive."
    table = Table(
        "LAS with its 95% bootstrap interval", pd.DataFrame(rows), [note], signature(runs)
    )
    figures = [_inline(figure) for draw in errors.FIGURES.values() for figure in draw(found)]
    return Section(f"Errors on {runs['treebank'].iloc[0]}", figures, [table])


def _inline(figure: Figure) -> Markup:
    svg = save(figure, "svg").decode()  # Matplotlib has escaped the text in it.
    return Markup(svg[svg.index("<svg") :])
