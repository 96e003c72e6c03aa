"""Every report by name, and making it."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import click
import pandas as pd

from harness.errors import HarnessError
from harness.recipes.reading import choices
from harness.reporting.papers import paper_table
from harness.reporting.request import Request
from ud_reports import papers, published
from ud_reports.comparison import comparison
from ud_reports.leaderboard import leaderboard
from ud_reports.render import render
from ud_reports.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = {
    "comparison": "Every result beside KParse, the baseline and the best team",
    "leaderboard": "Our systems among the 26 teams of 2018",
    **{name: table.description for name, table in papers.TABLES.items()},
}
FIGURES = {
    "chorowski2016-figure1": "A sentence's tree",
    "chorowski2016-figure3": "The pointer parser's head probabilities for a sentence",
    "heat-map": "LAS by system and treebank",
    "training-size": "LAS against training words",
    "cpu-time": "LAS against CPU time",
    "learning-curves": "The parser's held-out score by epoch",
    "relations": "F1 by relation",
    "arc-length": "F1 by arc length",
    "confusions": "The labels most often confused",
    "differences": "Gold and predicted trees where two systems differ most",
}


def listing(format: str) -> str:
    rows = [
        {"name": name, "kind": kind, "shows": description}
        for kind, names in [("table", TABLES), ("figure", FIGURES)]
        for name, description in names.items()
    ]
    notes = ["All of them on one page: harness report --format html --output report.html"]
    return render([Table("Reports", pd.DataFrame(rows), notes)], format)


def document(request: Request, name: str | None, format: str) -> str:
    """The named table, or all; as HTML, all come with the figures."""
    if name in papers.TABLES:
        return render(paper_table(request, papers.TABLES[name]), format)
    if name:
        tables = _leaderboard(request) if name == "leaderboard" else comparison(_results(request))
        return render(tables or _nothing(request), format)
    # These come first, since --run adds to the results.
    own_systems = request.systems or request.scoring
    of_papers = (
        [] if own_systems else [t for p in papers.TABLES.values() for t in paper_table(request, p)]
    )
    boards = _leaderboard(request)
    if format != "html":
        return render([*comparison(_results(request)), *boards, *of_papers], format)

    from harness.reporting.analysis import analyse
    from ud_reports.overview import overview

    analysis = (lambda runs: None) if request.bundled else partial(analyse, request.store)
    return overview(_results(request), analysis, boards, of_papers)


def images(request: Request, name: str | None, format: str) -> dict[str, bytes]:
    """The named figure, or all that the results allow, by file name."""
    from ud_reports.figures.style import save
    from ud_reports.overview import figure_page

    figures = dict(_figures(request, name))
    if not figures:
        raise HarnessError(
            f"The results hold nothing for {name or 'a figure'}. Errors need predictions, which "
            "--bundled lacks; times and learning curves need systems that were trained here."
        )
    if format == "html":
        return {f"{name}.html": figure_page(FIGURES[str(name)], figures.values()).encode()}
    return {f"{stem}.{format}": save(figure, format) for stem, figure in figures.items()}


def _figures(request: Request, name: str | None) -> Iterator[tuple[str, "Figure"]]:
    from harness.reporting import sentence
    from harness.reporting.analysis import analyse
    from ud_reports.figures import errors, scores
    from ud_reports.overview import most_runs_first, to_analyse
    from ud_reports.runs import conditions

    if name in sentence.FIGURES:
        yield name, sentence.FIGURES[name](request)
        return
    runs, *others = most_runs_first(_results(request)) or _nothing(request)
    if others:
        click.echo(
            f"Drawing the runs on {conditions(runs)}. Choose others with --release, --input, "
            "--scoring or --quick.",
            err=True,
        )
    for own, draw in scores.FIGURES.items():
        if name in (None, own) and (figure := draw(runs)):
            yield own, figure
    if name in scores.FIGURES or request.bundled:
        return
    for same in to_analyse(runs)[: None if request.treebanks else 1]:
        if found := analyse(request.store, same):
            code = re.sub(r"[^\w-]", "_", same["treebank"].iloc[0])
            for own, draw_all in errors.FIGURES.items():
                for number, figure in enumerate(draw_all(found) if name in (None, own) else ()):
                    yield f"{own}-{code}" + (f"-{number + 1}" if number else ""), figure


def _results(request: Request) -> pd.DataFrame:
    return request.frame(request.selected)


def _leaderboard(request: Request) -> list[Table]:
    known = {metric.lower(): metric for metric in [*published.metrics(), "LA"]}
    metrics: list[str] = []
    for metric in request.metrics:
        if metric.lower() not in (*known, "all"):
            raise click.UsageError(f"--metric {metric}: {choices(metric, known.values())}")
        metrics += known.values() if metric.lower() == "all" else [known[metric.lower()]]
    official = request.release_or("2.2") == "2.2" and request.scoring != "attachment"
    codes = [t.code for t in request.select("2.2", request.treebanks)] if official else []
    return leaderboard(_results(request), metrics, [] if request.quick else codes)


def _nothing(request: Request) -> NoReturn:
    where = "ships with the project" if request.bundled else f"is in {request.store.folder}"
    raise HarnessError(
        f"No such result {where}. Use run-all or import-runs, or see ours with --bundled."
    )
