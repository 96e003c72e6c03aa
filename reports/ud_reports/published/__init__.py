"""Figures that others published. None of them is a measurement of ours.

- `sources.toml` says which of these files stand beside which runs.
- `conll18-*.tsv`: Zeman et al. (2018), CoNLL 2018 Shared Task: Multilingual Parsing from Raw Text
  to Universal Dependencies. A treebank named `@GROUP` holds the official average of that group.
- `later-systems.tsv`: what the makers of UDPipe 2 (Straka 2018), Stanza (Qi et al. 2020) and
  Trankit (Nguyen et al. 2021) publish for their models. A row is `doubtful` if its note says that
  it is not on the official test set, or looks faulty.
- `papers.tsv` lists the papers' tables, each with the release that it was measured on.
- `kirnap2018-*.tsv`: Kırnap, Dayanık and Yuret (2018), Tree-Stack LSTM in Transition Based
  Dependency Parsing. The misprints are the cells of its Table 5 that differ from Zeman et al.
- `chorowski2016-*.tsv`: Chorowski, Zapotoczny and Rychlikowski (2016), Read, Tag, and Parse All
  at Once, or Fully-neural Dependency Parsing.
"""

import tomllib
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from ud_reports.published.rivals import Rivals

FOLDER = Path(__file__).parent
KPARSE = "KParse"
BASELINE = "BASELINE UDPipe 1.2"
GROUPS = ("big", "small", "PUD", "low-resource")
#: A group's name says which sets a treebank has, and not how many words.
GROUP_MEANINGS = {
    "big": "has training and development sets, whatever their size",
    "small": "has a training set but no development set",
    "PUD": "a parallel test set, in a language that has a big treebank",
    "low-resource": "has at most a small sample to train on",
    "test-only": "has no training set",
    "own": "your own data, which is in no average of the release",
}


def figures(name: str) -> pd.DataFrame:
    """One of the files in this folder, such as "kirnap2018-table2"."""
    return pd.read_csv(FOLDER / f"{name}.tsv", sep="\t", dtype={"release": str})


@cache
def rivals() -> list[Rivals]:
    """Every set of figures that may stand beside ours: one for each release and input."""
    found = []
    for file, source in tomllib.loads((FOLDER / "sources.toml").read_text("utf-8")).items():
        frame = figures(file).rename(columns={"team": "system"})
        frame = frame.assign(**{key: source[key] for key in ("release", "input") if key in source})
        said = frame.reindex(columns=["note", "doubtful"]).astype(object)
        frame = frame.assign(note=said["note"].fillna(""), doubtful=said["doubtful"] == "yes")
        if "groups" in source:
            source["groups"] = figures(source["groups"]).set_index("treebank")["group"].to_dict()
        for (release, input), same in frame.groupby(["release", "input"]):
            scores = same.drop(columns=["release", "input"]).set_index(["system", "treebank"])
            fields = {"name": f"UD {release}", "release": release, "input": input} | source
            found.append(Rivals(scores, **fields))
    return found


def beside(runs: pd.DataFrame) -> Rivals | None:
    """The figures that may stand beside runs under one set of conditions."""
    releases = set(runs["release"])
    same = (source for source in rivals() if source.release in releases)
    found = next((source for source in same if source.applies_to(runs).any()), None)
    return found and found.with_imported(runs)


def ranked_beside(runs: pd.DataFrame) -> Rivals | None:
    """As `beside`, but only if the runs may also be ranked against those figures."""
    rivals = beside(runs)
    if not rivals or runs["quick"].any() or runs["lenient"].any():
        return None
    other_gold_input = runs["input"].str.startswith("gold") & (runs["input"] != rivals.input)
    return None if other_gold_input.any() else rivals


def elsewhere(release: str) -> list[str]:
    """A note on what was published, for runs on a release that `beside` found nothing for."""
    if same := [source for source in rivals() if source.release == release]:
        terms = [
            f"the task {source.task}" if source.task else f"{source.input} input" for source in same
        ]
        return [f"The published figures for UD {release} are only for {' and '.join(terms)}."]
    if not release.replace(".", "").isdigit():
        return []
    releases = sorted({release, *(source.release for source in rivals())}, key=_numbers)
    place = releases.index(release)
    near = [other for other in releases[max(place - 1, 0) : place + 2] if other != release]
    return [
        f"There are no published figures for UD {release}. The nearest are for UD"
        f" {' and '.join(near)}, and are not comparable: annotation and splits change."
    ]


def _numbers(release: str) -> list[int]:
    return [int(number) for number in release.split(".") if number]


def rank(score: float, rivals: Collection[float]) -> int:
    """The place of `score` among `rivals`, at the two decimals that were published."""
    return 1 + sum(round(float(rival), 2) > round(score, 2) for rival in rivals)


def shared_task() -> Rivals:
    """The official results of 2018, which the functions below are about."""
    return next(source for source in rivals() if source.groups)


def groups() -> Mapping[str, str]:
    """The group of each of the task's 82 treebanks."""
    return shared_task().groups


def metrics() -> list[str]:
    return shared_task().metrics


def official(metric: str) -> pd.DataFrame:
    """The F1 of the 26 teams (rows) on each treebank (columns)."""
    return shared_task().scores(metric)


def standings(metric: str, treebanks: Collection[str]) -> "pd.Series[float]":
    """Each team's mean over `treebanks`, best first."""
    return shared_task().standings(metric, treebanks)


@cache
def parents() -> dict[str, str]:
    """The parents that Kırnap et al. list."""
    frame = figures("kirnap2018-table4")
    return dict(zip(frame["treebank"], frame["parent"], strict=True))
