"""The order in which the page and the figures present conditions, treebanks and systems."""

import pandas as pd

from ud_reports.identity import with_names
from ud_reports.runs import by_conditions


def most_runs_first(results: pd.DataFrame) -> list[pd.DataFrame]:
    """The runs under each set of conditions, real ones before quick ones."""
    sets = by_conditions(with_names(results))
    return sorted(sets, key=lambda runs: (runs["quick"].iloc[0], -len(runs)))


def to_analyse(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """For each treebank, the first seed of each system, best first; most systems first."""
    done = runs[runs["status"] == "ok"].sort_values("seed").drop_duplicates(["label", "treebank"])
    each = [same.sort_values("LAS", ascending=False) for _, same in done.groupby("treebank")]
    return sorted(each, key=len, reverse=True)
