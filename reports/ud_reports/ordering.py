"""The order in which the page and the figures present conditions, treebanks and systems."""

import pandas as pd

from ud_reports.identity import with_names
from ud_reports.runs import by_conditions


def most_runs_first(results: pd.DataFrame) -> list[pd.DataFrame]:
    """The runs under each set of conditions, real ones before quick ones."""
    sets = by_conditions(with_names(results))
    return sorted(sets, key=lambda runs: (runs["quick"].iloc[0], -len(runs)))


def to_analyse(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """The runs on each treebank: the best system first, and its seeds in order.

    The treebank with the most systems comes first.
    """
    each = []
    for _, same in runs.sort_values("seed", kind="stable").groupby("treebank"):
        means = same["LAS"].astype(float).fillna(0).groupby(same["label"]).transform("mean")
        each.append(same.loc[means.sort_values(ascending=False, kind="stable").index])
    return sorted(each, key=lambda same: -same["label"][same["status"] == "ok"].nunique())
