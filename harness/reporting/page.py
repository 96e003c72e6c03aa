"""The HTML report of some results."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from harness.reporting.evidence import study
from harness.workdir.workdir import Workdir
from ud_reports.page.report import html_report
from ud_reports.page.systems import Evidence
from ud_reports.tables import Table
from ud_treebanks.catalogue import catalogue
from ud_treebanks.releases import DEFAULT_RELEASE, built_in

#: How many predicted trees a page holds as examples, shared equally among the runs. This bounds
#: its size.
TREES = 150_000


def report_page(
    store: Workdir | None,
    results: pd.DataFrame,
    boards: Sequence[Table],
    papers: Sequence[Table],
    examples: bool,
) -> str:
    """One page that needs no other file. Without `examples` it holds no words of a treebank."""
    if not examples and "error" in results:
        # A complaint about an output may quote the gold file.
        causes = {error.partition("\n")[0] for error in results["error"].dropna()}
        boards = [_without(causes, table) for table in boards]
        papers = [_without(causes, table) for table in papers]
        results = results.assign(error="")
    sentences = TREES // max(len(results), 1) if examples else 0
    releases = {*results.get("release", ())} & {*built_in()} | {DEFAULT_RELEASE}
    return html_report(
        results,
        lambda runs: study(store, runs, sentences) if store else Evidence(),
        boards,
        papers,
        {
            treebank.iso: treebank.language
            for release in releases
            for treebank in catalogue(release).values()
        },
    )


def _without(causes: set[str], table: Table) -> Table:
    notes = list(table.notes)
    for cause in sorted(filter(None, causes), key=len, reverse=True):
        notes = [note.replace(f": {cause}", ".") for note in notes]
    return replace(table, notes=notes)
