"""A paper's table: choosing its treebanks, filling it, and saying what it lacks."""

import logging
from dataclasses import replace
from functools import partial
from typing import cast

from harness.errors import UsageError
from harness.reporting.options import DATA, TRAINING, Options, objections
from harness.reporting.request import Missing, Request
from harness.reporting.selection import Selection
from harness.workdir.query import Query
from harness.workdir.results import is_quick
from ud_reports.papers import TABLES, PaperTable
from ud_reports.papers.cells import Cells, Scope, Size
from ud_reports.tables import Table
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank, catalogue
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.sentences import words
from ud_treebanks.task_definitions import DEFAULT_RELEASE
from ud_treebanks.treebank import SPLITS

log = logging.getLogger(__name__)

_OF_DATA = {*DATA, *TRAINING, "split", "bundled", "no_examples"}
_OF_RUNS = {*_OF_DATA, "seeds", "quick", "metrics"}
_OF_KIRNAP = Options({*_OF_RUNS, "input"}, ["LAS"], of_paper=True)
OPTIONS = {
    "kirnap2018-table2": _OF_KIRNAP,
    "kirnap2018-table3": _OF_KIRNAP,
    "kirnap2018-table4": _OF_KIRNAP,
    "kirnap2018-table5": replace(_OF_KIRNAP, metrics=["LAS", "MLAS", "BLEX"]),
    "chorowski2016-table1": Options(_OF_DATA, of_paper=True),
    "chorowski2016-table2": Options(_OF_RUNS, ["LA", "UAS", "LAS"], of_paper=True),
    "chorowski2016-table3": Options(_OF_RUNS, ["UAS", "LAS"], of_paper=True),
}


def table(paper: PaperTable, request: Request) -> list[Table]:
    treebanks, scope = _scope(request, paper)
    size = partial(_size, request, treebanks)
    return paper.build(_cells(request, paper, replace(scope, size=size)))


def missing(paper: PaperTable, request: Request) -> Missing:
    treebanks, scope = _scope(request, paper)
    lacking = Missing()
    # A table that asks for a treebank's size needs its files.
    scope = replace(scope, size=lambda code: lacking.treebanks.append(treebanks[code]))
    cells = _cells(request, paper, scope)
    paper.build(cells)
    for need, systems, codes in cells.batches():
        experiment = replace(
            request.experiment(scope.release),
            systems=systems,
            treebanks=[scope.treebanks[code] for code in codes],
            input=cast(Input, need.input),
            scoring=cast(Scoring, need.scoring),
            settings=dict(need.settings),
        )
        lacking.experiments.append(experiment)
    return lacking


def every_table(request: Request) -> list[Table]:
    return [made for paper in _papers(request) for made in table(paper, request)]


def missing_from_all(request: Request) -> Missing:
    if not (papers := _papers(request)):
        raise UsageError("--run fills the papers' tables, and these options leave them all out.")
    each = [missing(paper, request) for paper in papers]
    return Missing(
        [treebank for lacking in each for treebank in lacking.treebanks],
        [experiment for lacking in each for experiment in lacking.experiments],
    )


def _papers(request: Request) -> list[PaperTable]:
    """The papers' tables for a whole report: those that can honour its options."""
    results = request.selection.results
    if results and all(result.task_metrics for result in results) and not request.run:
        return []
    # These options are for other parts of the report.
    narrowed = replace(request, resamples=None, examples=None)
    if request.query.split == "all":
        query = replace(request.query, split=None)
        narrowed = replace(narrowed, selection=Selection(request.store, query, request.bundled))
    releases = {"demo", *(paper.release for paper in TABLES.values())}
    return [
        paper
        for paper in TABLES.values()
        if not any(objections(narrowed, OPTIONS[paper.name]))
        and (request.run or request.release_or(paper.release) in releases)
    ]


def _cells(request: Request, paper: PaperTable, scope: Scope) -> Cells:
    query = Query(task=request.query.task, seeds=request.query.seeds)
    return Cells(request.frame(query.apply(request.selection.stored)), scope, paper.release)


def _scope(request: Request, paper: PaperTable) -> tuple[dict[str, Treebank], Scope]:
    """The table's treebanks by code, and all else that says which runs it shows."""
    query, release = request.query, request.release_or(paper.release)
    named = request.find_treebanks(release, query.treebanks or ["all"])
    chosen = named if query.treebanks else _as_in_paper(named, paper)
    if not chosen:
        raise DataError(f"release {release} has no treebank for {paper.name}; use --treebank")
    treebanks = {treebank.code: treebank for treebank in chosen}
    is_whole_release = not query.treebanks and len(chosen) == len(named)
    return treebanks, Scope(
        release,
        {code: str(treebank.path or code) for code, treebank in treebanks.items()},
        {code: treebank.train_words for code, treebank in treebanks.items()},
        patterns=["all"] if is_whole_release else query.treebanks,
        quick=is_quick(release, bool(query.quick)),
        input=query.input,
        seeds=query.seeds,
        release_options=lambda name: [] if name == DEFAULT_RELEASE else ["--release", name],
        options=request.data_options,
    )


def _as_in_paper(treebanks: list[Treebank], paper: PaperTable) -> list[Treebank]:
    """The paper's treebanks or, in a release that has none of them, those of the same groups."""
    by_code = {treebank.code: treebank for treebank in treebanks}
    if same := [by_code[code] for code in paper.treebanks if code in by_code]:
        return same
    groups = {catalogue(paper.release)[code].group for code in paper.treebanks}
    return [treebank for treebank in treebanks if treebank.group in groups]


def _size(request: Request, treebanks: dict[str, Treebank], code: str) -> Size | None:
    treebank = treebanks[code]
    library = Library(request.store.data, request.sources)
    if not _is_at_hand(library, treebank):
        return None
    try:
        files = [file for split in SPLITS for file in library.files(treebank, split)]
    except DataError as error:
        log.warning("%s: %s", code, error)
        return None
    lengths = []
    for file in files:
        with file.path.open("rb") as opened:
            lengths += [len(words(sentence)) for sentence in conllu.stream(opened, str(file.path))]
    return Size(sum(lengths), len(lengths), all(file.verified for file in files))


def _is_at_hand(library: Library, treebank: Treebank) -> bool:
    """Whether its files can be had with no download."""
    folder = library.folder / treebank.release / treebank.folder
    offered = {path.name for path in library.sources.release_files(treebank.release)}
    return all((folder / file.name).exists() for file in treebank.files) or any(
        file.name in offered for file in treebank.files
    )
