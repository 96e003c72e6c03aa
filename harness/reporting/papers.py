"""A paper's table: choose its treebanks, train what it lacks if asked to, and fill it."""

import logging
from copy import copy
from functools import partial

from harness.reporting.options import OF_TABLE, objections
from harness.reporting.request import BadRequest, Request
from harness.workdir.results import is_quick
from harness.workdir.selection import Selection
from ud_reports.papers import TABLES, PaperTable
from ud_reports.papers.cells import Cells, Scope, Size
from ud_reports.tables import Table
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank, catalogue
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.sentences import words
from ud_treebanks.task_definitions import DEFAULT_RELEASE
from ud_treebanks.treebank import SPLITS

log = logging.getLogger(__name__)


def every_paper_table(request: Request) -> list[Table]:
    """The papers' tables for a whole report: those that can honour its options."""
    selected = request.selected
    if selected and all(result.task_metrics for result in selected) and not request.run:
        return []
    # These options are for other parts of the report.
    narrowed = copy(request)
    narrowed.resamples, narrowed.examples = None, None
    narrowed.split = None if request.split == "all" else request.split
    releases = {"demo", *(paper.release for paper in TABLES.values())}
    papers = [
        paper
        for paper in TABLES.values()
        if not any(objections(narrowed, OF_TABLE[paper.name]))
        and (request.run or request.release_or(paper.release) in releases)
    ]
    if request.run and not papers:
        raise BadRequest("--run fills the papers' tables, and these options leave them all out.")
    return [table for paper in papers for table in paper_table(request, paper)]


def paper_table(request: Request, paper: PaperTable) -> list[Table]:
    scope = _scope(request, paper)

    def fill() -> tuple[list[Table], Cells]:
        runs = request.frame(Selection(task=request.task, seeds=request.seeds).of(request.stored))
        cells = Cells(runs, scope, paper.release)
        return paper.build(cells), cells

    tables, cells = fill()
    if not (request.run and cells.missing):
        return tables
    for need, systems, codes in cells.batches():
        request.train(
            scope.release,
            systems=systems,
            treebanks=[scope.treebanks[code] for code in codes],
            input=need.input,
            scoring=need.scoring,
            settings=dict(need.settings),
        )
    return fill()[0]


def _scope(request: Request, paper: PaperTable) -> Scope:
    release = request.release_or(paper.release)
    if request.treebanks:
        chosen = request.select(release, request.treebanks)
    else:
        every = {treebank.code: treebank for treebank in request.select(release, ["all"])}
        groups = {catalogue(paper.release)[code].group for code in paper.treebanks}
        # In a release that has none of the paper's treebanks, take those of the same kind.
        chosen = [every[code] for code in paper.treebanks if code in every] or [
            treebank for treebank in every.values() if treebank.group in groups
        ]
    if not chosen:
        raise DataError(f"release {release} has no treebank for {paper.name}; use --treebank")
    by_code = {treebank.code: treebank for treebank in chosen}
    whole = not request.treebanks and by_code == every
    return Scope(
        release,
        {code: str(treebank.path or code) for code, treebank in by_code.items()},
        {code: treebank.train_words for code, treebank in by_code.items()},
        patterns=["all"] if whole else request.treebanks,
        quick=is_quick(release, request.quick),
        input=request.input,
        seeds=request.seeds,
        release_options=lambda name: [] if name == DEFAULT_RELEASE else ["--release", name],
        options=request.data_options,
        size=partial(_size, request, by_code),
    )


def _size(request: Request, treebanks: dict[str, Treebank], code: str) -> Size | None:
    treebank = treebanks[code]
    library = Library(request.store.data, request.sources)
    if not (request.run or _at_hand(library, treebank)):
        return None
    try:
        files = [file for split in SPLITS for file in library.files(treebank, split)]
    except DataError as error:
        log.warning("%s: %s", code, error)
        request.failures += request.run
        return None
    lengths = []
    for file in files:
        with file.path.open("rb") as opened:
            lengths += [len(words(sentence)) for sentence in conllu.stream(opened, str(file.path))]
    return Size(sum(lengths), len(lengths), all(file.verified for file in files))


def _at_hand(library: Library, treebank: Treebank) -> bool:
    """Whether its files can be had with no download."""
    folder = library.folder / treebank.release / treebank.folder
    offered = {path.name for path in library.sources.release_files(treebank.release)}
    return all((folder / file.name).exists() for file in treebank.files) or any(
        file.name in offered for file in treebank.files
    )
