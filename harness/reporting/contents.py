"""Every report by name: which one a name and a format mean, and making it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from harness.errors import UsageError, choices
from harness.reporting import figures, options, papers
from harness.reporting.figures import FIGURES
from harness.reporting.formats import BY_SUFFIX, Made, check_table_format, present
from harness.reporting.options import SCORES, TRAINING, Options
from harness.reporting.request import Missing, Request
from harness.reporting.tables import TABLES
from ud_reports.formats import IMAGES
from ud_reports.tables import Table


@dataclass(frozen=True)
class Report:
    """A report in one format."""

    #: How a message refers to it.
    subject: str
    options: Options
    make: Callable[[Request], Made]
    missing: Callable[[Request], Missing] = lambda request: Missing()

    def check(self, request: Request) -> None:
        options.check(request, self.options, self.subject)


def find(name: str | None, format: str | None) -> Report:
    """A name that has both gives its figure, unless the format is one for a table."""
    if name is None:
        return _whole_report(format)
    if name not in TABLES and name not in FIGURES:
        raise UsageError(
            f"There is no report {name!r}. {choices(name, {*TABLES, *FIGURES})} The whole report "
            "as one page is `harness report --format html`."
        )
    if is_figure(name, format):
        draw = partial(figures.make, name=name, format=format)
        return Report(f"The figure {name}", FIGURES[name].options, draw, FIGURES[name].missing)
    if name not in TABLES:
        raise UsageError(f"{name} is a figure of trees, so its --format is pdf, svg, png or html.")
    check_table_format(format)
    table = TABLES[name]

    def tabulate(request: Request) -> Made:
        if tables := table.make(request):
            return present(tables, format)
        raise request.no_results()

    return Report(f"The report {name}", table.options, tabulate, table.missing)


def is_figure(name: str | None, format: str | None) -> bool:
    if name is None:
        return format in IMAGES
    return name in FIGURES and format in (None, "html", *IMAGES)


def usual_format(name: str | None, output: Path | None) -> str:
    """The format of a file or of the terminal, where none is named."""
    if output and output.suffix.lower() in BY_SUFFIX:
        return BY_SUFFIX[output.suffix.lower()]
    # Only the table has the memory and the sizes.
    return "pdf" if name in FIGURES and (output or name != "cost") else "text"


def index(format: str | None) -> Report:
    """The names, for `--list`."""
    check_table_format(format)
    known = {"table": set(TABLES), "figure": set(FIGURES)}
    rows = []
    descriptions = {name: table.description for name, table in TABLES.items()}
    for name, description in (descriptions | figures.descriptions()).items():
        kinds = [kind for kind, names in known.items() if name in names]
        rows.append({"name": name, "kind": " or ".join(kinds), "shows": description})
    notes = [
        "A name that has both gives its figure, unless --format is one for a table.",
        "cost prints its table, unless --format or --output asks for its figure.",
        "All of them on one page: harness report --format html --output report.html",
    ]
    table = Table("Reports", pd.DataFrame(rows), notes)
    return Report("--list", Options(()), lambda request: present([table], format))


def _whole_report(format: str | None) -> Report:
    if format in IMAGES:
        honoured = Options(SCORES - {"metrics"}, published=True)
        draw = partial(figures.make, name=None, format=format)
        return Report("The set of all figures", honoured, draw)
    if format == "html":
        honoured = Options({*SCORES, *TRAINING, "examples"} - {"metrics"}, published=True)
        return Report("The page", honoured, _page, papers.missing_from_all)
    honoured = Options({*SCORES, *TRAINING, "resamples"}, published=True)
    tabulate = partial(_every_table, format=format)
    return Report("The whole report", honoured, tabulate, papers.missing_from_all)


def _every_table(request: Request, format: str | None) -> Made:
    boards, of_papers = _boards_and_papers(request)
    return present([*TABLES["comparison"].make(request), *boards, *of_papers], format)


def _page(request: Request) -> str:
    from harness.reporting.page import report_page  # Tables need not wait for Matplotlib.

    runs = request.frame()
    # An organiser's page must not give away the gold trees.
    examples = not any(runs["task_metrics"]) if request.examples is None else request.examples
    store = None if request.bundled else request.store
    return report_page(store, runs, *_boards_and_papers(request), examples)


def _boards_and_papers(request: Request) -> tuple[list[Table], list[Table]]:
    of_papers = papers.every_table(request)
    boards = TABLES["leaderboard"].make(request)
    if not (request.selection.results or boards or of_papers):
        boards = [Table("No results", pd.DataFrame({"system": []}), [str(request.no_results())])]
    return boards, of_papers
