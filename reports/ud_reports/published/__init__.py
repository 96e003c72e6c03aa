"""Figures that others published. None of them is a measurement of ours.

- `conll18-*.tsv`: Zeman et al. (2018), CoNLL 2018 Shared Task: Multilingual Parsing from Raw Text
  to Universal Dependencies. A treebank named `@GROUP` holds the official average of that group.
- `kirnap2018-*.tsv`: Kırnap, Dayanık and Yuret (2018), Tree-Stack LSTM in Transition Based
  Dependency Parsing. The misprints are the cells of its Table 5 that differ from Zeman et al.
- `chorowski2016-*.tsv`: Chorowski, Zapotoczny and Rychlikowski (2016), Read, Tag, and Parse All
  at Once, or Fully-neural Dependency Parsing.
"""

from collections.abc import Collection
from functools import cache
from pathlib import Path

import pandas as pd

KPARSE = "KParse"
BASELINE = "BASELINE UDPipe 1.2"
GROUPS = ("big", "small", "PUD", "low-resource")
CREDIT = "Published figures: the official results of the CoNLL 2018 task (Zeman et al. 2018)."


def figures(name: str) -> pd.DataFrame:
    """One of the files in this folder, such as "kirnap2018-table2"."""
    return pd.read_csv(Path(__file__).parent / f"{name}.tsv", sep="\t")


@cache
def groups() -> dict[str, str]:
    """The group of each of the task's 82 treebanks."""
    frame = figures("conll18-groups")
    return dict(zip(frame["treebank"], frame["group"], strict=True))


def members(group: str) -> list[str]:
    """The task's treebanks in a group, or in "all"."""
    return [code for code, its in groups().items() if group in ("all", its)]


@cache
def parents() -> dict[str, str]:
    """The parents that Kırnap et al. list."""
    frame = figures("kirnap2018-table4")
    return dict(zip(frame["treebank"], frame["parent"], strict=True))


@cache
def metrics() -> list[str]:
    return list(figures("conll18-official").columns[2:])


@cache
def official(metric: str) -> pd.DataFrame:
    """The F1 of the 26 teams (rows) on each treebank (columns)."""
    return figures("conll18-official").pivot(index="team", columns="treebank", values=metric)


def standings(metric: str, treebanks: Collection[str]) -> "pd.Series[float]":
    """Each team's mean over `treebanks`, best first."""
    scores = official(metric)
    codes = scores.columns.tolist()
    # In a fixed order, so that a mean on the edge between two roundings always falls one way.
    chosen = scores.to_numpy()[:, sorted(map(codes.index, treebanks))]
    means = pd.Series(chosen.mean(axis=1), scores.index).sort_values(ascending=False, kind="stable")
    # The organisers averaged before they rounded, so their own averages are the more exact.
    for group in ("all", *GROUPS):
        if set(treebanks) == set(members(group)):
            return scores[f"@{group.lower()}"][means.index].sort_values(
                ascending=False, kind="stable"
            )
    return means


def rank(score: float, rivals: Collection[float]) -> int:
    """The place of `score` among `rivals`, at the two decimals that were published."""
    return 1 + sum(round(float(rival), 2) > round(score, 2) for rival in rivals)
