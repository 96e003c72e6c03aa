"""Every report by name, and making it."""

import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from harness.errors import HarnessError
from harness.recipes.reading import choices
from harness.reporting.formats import IMAGES, present
from harness.reporting.papers import every_paper_table, paper_table
from harness.reporting.request import BadRequest, Request
from harness.reporting.tables import TABLES
from ud_reports import papers, published
from ud_reports.runs import conditions
from ud_reports.tables import Table
from ud_treebanks.tasks import resolve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

Made = pd.DataFrame | str | dict[str, "Figure"] | dict[str, bytes]


def report(name: str | None = None, *, format: str | None = None, **options: Any) -> Made:
    """Make the table or figure `name`, as `harness report` does. `options` are those of `Request`.

    Tables come as one DataFrame, or as text in a `format`. Figures come by their file names: as
    Matplotlib's figures, or as bytes in a `format`. Where a name has both, the default is the
    figure, and the format "frame" gives the DataFrame. No name gives every table, or with "html"
    the whole page, or with an image format every figure.
    """
    return make(Request(**options), name, format)


def make(request: Request, name: str | None, format: str | None) -> Made:
    _check(request, name)
    every_figure = name is None and format in IMAGES
    if every_figure or (format in (None, "html", *IMAGES) and is_figure(name)):
        return _drawn(request, name, format)
    if name is None:
        return _everything(request, format)
    if name in papers.TABLES:
        return present(paper_table(request, papers.TABLES[name]), format)
    if name not in TABLES:
        raise BadRequest(f"{name} is a figure, so its --format is pdf, svg, png or html.")
    return present(TABLES[name].make(request) or _nothing(request), format)


def tables() -> dict[str, str]:
    """What each table shows, by its name."""
    return {name: table.description for name, table in (TABLES | papers.TABLES).items()}


def figures() -> dict[str, str]:
    """What each figure shows, by its name. This imports Matplotlib."""
    from harness.reporting import sentence
    from ud_reports.figures import errors, scores

    each = (sentence.FIGURES, scores.FIGURES, errors.FIGURES)
    return {name: drawing.description for own in each for name, drawing in own.items()}


def is_figure(name: str | None) -> bool:
    # The commonest tables need not wait for Matplotlib.
    return name not in (None, "comparison", "leaderboard", *papers.TABLES) and name in figures()


def listing(format: str | None = None) -> pd.DataFrame | str:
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


def _check(request: Request, name: str | None) -> None:
    if name is not None and name not in tables() and name not in figures():
        raise BadRequest(
            f"There is no report {name!r}. {choices(name, tables() | figures())} The whole report "
            "as one page is `harness report --format html`."
        )
    if request.run and request.bundled:
        raise BadRequest("--run trains in the work directory, so it cannot go with --bundled.")
    if request.run and name and not name.startswith(("kirnap2018", "chorowski2016")):
        raise BadRequest(f"{name} shows whatever has been run. Add runs with run-all.")
    if name in papers.TABLES and (request.systems or request.scoring):
        raise BadRequest(
            f"The paper sets the systems and scoring of {name}. For others, see the reports "
            "comparison and leaderboard."
        )
    if name in papers.TABLES and request.split not in (None, "test"):
        raise BadRequest(f"{name} holds test scores only. For others, see the report comparison.")
    if name != "table" and (request.baseline or request.rows != "treebanks"):
        raise BadRequest("--baseline and --rows are for `harness report table`.")
    if request.rows not in ("treebanks", "groups"):
        raise BadRequest(f"--rows is treebanks or groups, not {request.rows}.")
    if request.baseline and request.bundled:
        raise BadRequest("A test against --baseline needs the predictions, which --bundled lacks.")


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
            f"The results hold nothing for {name or 'a figure'}. Errors need predictions, which "
            "--bundled lacks; times and learning curves need systems that were trained here."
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
                for number, figure in enumerate(draw_all(found) if name in (None, own) else ()):
                    yield f"{own}-{code}" + (f"-{number + 1}" if number else ""), figure


def _nothing(request: Request) -> NoReturn:
    raise HarnessError(_no_results(request))


def _no_results(request: Request) -> str:
    where = "ships with the project" if request.bundled else f"is in {request.store.folder}"
    notes = [f"No such result {where}. Use run-all or import-runs, or see ours with --bundled."]
    if request.release and all(its.release != request.release for its in published.rivals()):
        resolve(None, request.release)  # It says what is wrong with a misspelt one.
        notes += published.elsewhere(request.release)
    return " ".join(notes)
