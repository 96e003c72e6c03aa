"""Every report by name, and making it."""

import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from harness.errors import HarnessError
from harness.recipes.reading import choices
from harness.reporting import options
from harness.reporting.formats import IMAGES, present
from harness.reporting.papers import every_paper_table, paper_table
from harness.reporting.request import BadRequest, Request
from harness.reporting.tables import TABLES
from ud_reports import papers, published
from ud_reports.runs import conditions
from ud_reports.tables import Table
from ud_treebanks.task_definitions import resolve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Made = pd.DataFrame | str | dict[str, "Figure"] | dict[str, bytes]


def report(name: str | None = None, *, format: str | None = None, **asked: Any) -> Made:
    """Make the table or figure `name`, as `harness report` does. `Request` lists the options.

    Tables come as one DataFrame, or as text in a `format`. Figures come by their file names: as
    Matplotlib's figures, or as bytes in a `format`. Where a name has both, the default is the
    figure, and the format "frame" gives the DataFrame. No name gives every table, or with "html"
    the whole page, or with an image format every figure.
    """
    return make(Request(**asked), name, format)


def make(request: Request, name: str | None, format: str | None) -> Made:
    if name is not None and name not in tables() and name not in figures():
        raise BadRequest(
            f"There is no report {name!r}. {choices(name, tables() | figures())} The whole report "
            "as one page is `harness report --format html`."
        )
    every_figure = name is None and format in IMAGES
    if every_figure or (format in (None, "html", *IMAGES) and is_figure(name)):
        subject = f"The figure {name}" if name else "The set of all figures"
        _check(request, name, options.OF_FIGURE[name], subject)
        return _drawn(request, name, format)
    if name is None:
        honoured = options.OF_PAGE if format == "html" else options.OF_TABLE[None]
        _check(request, name, honoured, "The page" if format == "html" else "The whole report")
        return _everything(request, format)
    if name not in tables():
        raise BadRequest(f"{name} is a figure, so its --format is pdf, svg, png or html.")
    _check(request, name, options.OF_TABLE[name], f"The report {name}")
    if name in papers.TABLES:
        return present(paper_table(request, papers.TABLES[name]), format)
    return present(TABLES[name].make(request) or _nothing(request), format)


def tables() -> dict[str, str]:
    """What each table shows, by its name."""
    return {name: table.description for name, table in (TABLES | papers.TABLES).items()}


def figures() -> dict[str, str]:
    """What each figure shows, by its name. This imports Matplotlib."""
    from harness.reporting import sentence
    from ud_reports.figures import errors, scores

    each = (sentence.FIGURES, scores.FIGURES, errors.FIGURES)
    return {name: drawing.description for kind in each for name, drawing in kind.items()}


def is_figure(name: str | None) -> bool:
    # The commonest tables need not wait for Matplotlib.
    return name not in (None, "comparison", "leaderboard", *papers.TABLES) and name in figures()


def listing(request: Request, format: str | None = None) -> pd.DataFrame | str:
    options.check(request, options.OF_LIST, "--list")
    kinds = {"table": tables(), "figure": figures()}
    rows = [
        {
            "name": name,
            "kind": " or ".join(kind for kind in kinds if name in kinds[kind]),
            "shows": shows,
        }
        for name, shows in (kinds["table"] | kinds["figure"]).items()
    ]
    notes = [
        "A name that has both gives its figure, unless --format is one for a table.",
        "All of them on one page: harness report --format html --output report.html",
    ]
    return present([Table("Reports", pd.DataFrame(rows), notes)], format)


def _check(request: Request, name: str | None, honoured: options.Options, subject: str) -> None:
    options.check(request, honoured, subject)
    # A paper's table shows what is missing, and published figures need no result of ours.
    if not (honoured.of_paper or request.run):
        options.check_found(request, treebanks=name not in (None, "leaderboard"))


def _everything(request: Request, format: str | None) -> pd.DataFrame | str:
    of_papers = every_paper_table(request)  # First, since --run adds to the results.
    boards = TABLES["leaderboard"].make(request)
    runs = request.frame()
    if runs.empty and not (boards or of_papers):
        boards = [Table("No results", pd.DataFrame({"system": []}), [_no_results(request)])]
    if format != "html":
        return present([*TABLES["comparison"].make(request), *boards, *of_papers], format)

    from harness.reporting.page import report_page

    # An organiser's page must not give away the gold trees.
    examples = not any(runs["task_metrics"]) if request.examples is None else request.examples
    store = None if request.bundled else request.store
    return report_page(store, runs, boards, of_papers, examples)


def _drawn(request: Request, name: str | None, format: str | None) -> Made:
    from ud_reports.figures.style import save
    from ud_reports.overview import figure_page

    drawn = dict(_figures(request, name))
    if not drawn:
        raise HarnessError(
            f"The results hold nothing for {name or 'a figure'}. Errors need predictions; "
            "times and learning curves need systems that were trained here."
        )
    if format is None:
        return drawn
    if format == "html":
        numbers = TABLES[name].make(request) if name in TABLES else []
        return {f"{name}.html": figure_page(figures()[str(name)], drawn.values(), numbers).encode()}
    return {f"{stem}.{format}": save(figure, format) for stem, figure in drawn.items()}


def _figures(request: Request, name: str | None) -> Iterator[tuple[str, "Figure"]]:
    from harness.reporting import sentence
    from harness.reporting.analysis import analyse
    from ud_reports.figures import errors, scores
    from ud_reports.overview import most_runs_first, to_analyse

    if name in sentence.FIGURES:
        yield name, sentence.FIGURES[name](request)
        return
    runs, *others = most_runs_first(request.frame()) or _nothing(request)
    if others:
        log.warning(
            "Drawing the runs on %s. Choose others with --task, --release, --split, --input, "
            "--scoring or --quick.",
            conditions(runs),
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
                if own == "differences" and request.examples is False:
                    continue  # It draws gold trees.
                for number, figure in enumerate(draw_all(found) if name in (None, own) else ()):
                    yield f"{own}-{code}" + (f"-{number + 1}" if number else ""), figure


def _nothing(request: Request) -> NoReturn:
    raise HarnessError(_no_results(request))


def _no_results(request: Request) -> str:
    where = "ships with the project" if request.bundled else f"is in {request.store.folder}"
    notes = [f"No such result {where}. Use run-all or import-runs, or see ours with --bundled."]
    if request.release and all(rivals.release != request.release for rivals in published.rivals()):
        resolve(None, request.release)  # It says what is wrong with a misspelt one.
        notes += published.elsewhere(request.release)
    return " ".join(notes)
