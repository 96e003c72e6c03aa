"""From runs to scores: which runs may be averaged, how, and what must be said beside the number.

`runs` holds the flat records that `harness results` prints.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from statistics import fmean, stdev
from typing import Any

import pandas as pd

from ud_reports import published
from ud_reports.tables import MEASURED, Mark, Score

#: A frame, or its records: they are much faster where a table has hundreds of cells.
Runs = pd.DataFrame | list[dict[Any, Any]]

#: Runs that differ in one of these never share a table of averages.
CONDITIONS = ["release", "scoring", "input", "quick"]
HEADLINE = {"conll18": ("LAS", "MLAS", "BLEX"), "attachment": ("LA", "UAS", "LAS")}

FAILED = Mark("f", "failed", "a run failed, and counts 0.")
GOLD = Mark("g", "gold-input", "from gold tokens or tags, so not comparable with raw text.")
INPUT = Mark("i", "official-input", "from the organisers' predicted tokens or tags, not raw text.")
MULTI_SOURCE = Mark("m", "multi-source", "trained on samples of other treebanks.")
OVERRIDES = Mark("o", "overrides", "with settings changed by --set.")
PARENT = Mark("p", "other-parent", "parsed by the model of a parent chosen with --parent.")
QUICK = Mark("q", "quick", "small models and few epochs (--quick): a trial, not a result.")
RESOURCES = Mark("r", "outside-resources", "uses resources that the 2018 task did not allow.")
UNVERIFIED = Mark("u", "unverified-data", "on files that are not verified as the release's own.")

# What a record may lack, and what that means.
DEFAULTS: dict[str, Any] = {
    "overrides": "",
    "seed": "",
    "group": "",
    "error": "",
    "version": "",
    "model_treebank": "",
    "test_hash": "",
    "settings_hash": "",
    "quick": False,
    "imported": False,
    "outside_resources": False,
    "unverified_data": False,
    "sources": (),
    "non_trees": 0,
    "sentences": 0,
}


def tidy(results: pd.DataFrame) -> pd.DataFrame:
    """The results with every field present, and `label` naming a system with its overrides."""
    fields = ["system", "treebank", "status", "train_words", "cpu_seconds", *CONDITIONS]
    absent = [name for name in {*fields, *DEFAULTS} if name not in results]
    runs = results.reindex(columns=[*results.columns, *absent]).reset_index(drop=True)
    for name, default in DEFAULTS.items():
        cells = zip(runs[name], runs[name].isna(), strict=True)
        runs[name] = [default if blank else cell for cell, blank in cells]
    if "label" in runs:  # A part of a frame keeps the numbers that it had in the whole.
        return runs
    changes = list(dict.fromkeys(overrides for overrides in runs["overrides"] if overrides))
    runs["label"] = [
        f"{system} [{changes.index(overrides) + 1}]" if overrides else system
        for system, overrides in zip(runs["system"], runs["overrides"], strict=True)
    ]
    return runs


def by_conditions(runs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (same for _, same in runs.groupby(CONDITIONS, sort=False))


def conditions(runs: pd.DataFrame) -> str:
    """What the runs have in common, in words for a title."""
    run = runs.iloc[0]
    release = {"demo": "synthetic demo data"}.get(run["release"], run["release"])
    words = [f"UD {release}" if release[0].isdigit() else release]
    words += [f"{' or '.join(runs['input'].unique())} input", f"{run['scoring']} scoring"]
    return ", ".join([*words, "quick"] if run["quick"] else words)


def in_task(runs: pd.DataFrame) -> "pd.Series[bool]":
    """Which runs were scored as, and on a test set of, the 2018 task."""
    same = (runs["release"] == "2.2") & (runs["scoring"] == "conll18")
    return same & runs["treebank"].isin(list(published.groups()))


def source(runs: pd.DataFrame) -> str:
    return "imported" if runs["imported"].all() else MEASURED


def split_overrides(overrides: str, treebank: str) -> tuple[dict[str, str], str]:
    """The --set values by STAGE.KEY, and the parent that --parent gave `treebank`, if any."""
    key = rf"(?:{re.escape(treebank)}|[^\s=]+)"  # The name of a user's folder may hold spaces.
    settings = dict(re.findall(rf"({key})=(.*?)(?= {key}=|$)", overrides))
    parent = settings.pop(treebank, "")
    return settings, parent


def marks(runs: Runs) -> tuple[Mark, ...]:
    """Every caveat that holds for any of the runs."""
    found = set()
    for run in _records(runs):
        settings, parent = split_overrides(run["overrides"], run["treebank"])
        holds = {
            FAILED: run["status"] != "ok",
            GOLD: run["input"].startswith("gold"),
            INPUT: run["input"].startswith("official"),
            MULTI_SOURCE: run["sources"],
            OVERRIDES: settings,
            PARENT: parent,
            QUICK: run["quick"],
            RESOURCES: run["outside_resources"],
            UNVERIFIED: run["unverified_data"],
        }
        found |= {mark for mark, true in holds.items() if true}
    return tuple(sorted(found))


def summarise(runs: Runs, metric: str) -> Score:
    """The mean over treebanks of the mean over seeds. The runs must differ in nothing else."""
    runs = _records(runs)
    by_treebank, by_seed = defaultdict(list), defaultdict(list)
    for run in runs:
        score = run[metric] if run["status"] == "ok" else 0
        by_treebank[run["treebank"]].append(score)
        by_seed[run["seed"]].append(score)
    # A seed that skipped a treebank has no average to set beside the others.
    has_spread = len(by_seed) > 1 and len(runs) == len(by_seed) * len(by_treebank)
    return Score(
        fmean(map(fmean, by_treebank.values())),
        stdev(map(fmean, by_seed.values())) if has_spread else None,
        marks(runs),
        instead="" if any(run["status"] == "ok" for run in runs) else "failed",
    )


def _records(runs: Runs) -> list[dict[Any, Any]]:
    return runs.to_dict("records") if isinstance(runs, pd.DataFrame) else runs


def variants(runs: pd.DataFrame) -> list[str]:
    """Notes that say what the numbers in the labels stand for."""
    changed = runs[runs["overrides"] != ""].drop_duplicates("overrides")
    pairs = zip(changed["label"], changed["overrides"], strict=True)
    return [f"{label.split()[-1]} {overrides}" for label, overrides in pairs]


def non_trees(runs: pd.DataFrame) -> float:
    """The percentage of sentences whose output is not a tree."""
    return float(100 * runs["non_trees"].sum() / max(runs["sentences"].sum(), 1))


def remarks(runs: pd.DataFrame) -> list[str]:
    """Notes on the spreads and the failures."""
    notes = []
    if runs["seed"].nunique() > 1:
        notes.append("A score over several seeds is their mean ± their standard deviation.")
    failed = runs[runs["status"] != "ok"]
    causes = failed["error"].map(lambda error: error.partition("\n")[0])
    for (label, cause), same in failed.groupby(["label", causes], sort=False):
        where = ", ".join(same["treebank"].unique())
        notes.append(f"{label} failed on {where}" + (f": {cause}" if cause else "."))
    return notes


def mismatches(runs: pd.DataFrame) -> list[str]:
    """Notes on runs that share a name but not what it stood for, as after an edit between them."""
    done = runs[runs["status"] == "ok"]
    data = done.drop_duplicates(["treebank", "test_hash", "train_words"])
    same_system = ["system", "overrides", "input"]
    recipes = done.drop_duplicates([*same_system, "settings_hash"])
    return [
        f"Not comparable: the runs {which}. Repeat the older ones."
        for which in [
            *(
                f"on {code} used different versions of its files"
                for code in data["treebank"][data.duplicated("treebank")].unique()
            ),
            *(
                f"of {system} used different versions of its recipe"
                for system in recipes["system"][recipes.duplicated(same_system)].unique()
            ),
        ]
    ]


def published_signature(release: str, input: str, scoring: str, treebanks: Iterable[str]) -> str:
    """The signature of a table that holds no run."""
    common = {"release": release, "input": input, "scoring": scoring}
    rows = [{**common, "treebank": code, "version": version("ud-harness")} for code in treebanks]
    return signature(tidy(pd.DataFrame(rows)))


def signature(runs: pd.DataFrame) -> str:
    """What a reader needs to tell whether two tables can be compared, as sacreBLEU prints it."""
    fields = {
        "harness": _listed(runs["version"]),
        "release": _listed(runs["release"]),
        "input": _listed(runs["input"]),
        "scoring": _listed(runs["scoring"]),
        "seeds": _listed(runs["seed"]),
        "treebanks": _treebank_set(runs["treebank"]),
        "quick": "yes" if runs["quick"].any() else "",
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items() if value)


def _listed(values: "pd.Series[str]") -> str:
    return ",".join(str(value) for value in sorted(set(values)) if value != "")


def _treebank_set(treebanks: Iterable[str]) -> str:
    codes = sorted(set(treebanks))
    if len(codes) <= 1:
        return "".join(codes)
    return f"{len(codes)}#{hashlib.sha256(' '.join(codes).encode()).hexdigest()[:6]}"
