"""The HTML report of some results."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from harness.reporting.analysis import analyse
from harness.runs.workdir import Workdir
from ud_reports.figures.errors import Errors
from ud_reports.overview import overview
from ud_reports.tables import Table


def report_page(
    store: Workdir | None,
    results: pd.DataFrame,
    boards: Sequence[Table],
    papers: Sequence[Table],
    examples: bool,
) -> str:
    """One page that needs no other file. Without `examples` it holds no sentence of a treebank."""

    def errors(runs: pd.DataFrame) -> Errors | None:
        found = store and analyse(store, runs)
        return found if examples or not found else replace(found, differences=[])

    return overview(results, errors, boards, papers)
