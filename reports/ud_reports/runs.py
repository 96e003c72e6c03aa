"""From runs to scores: which runs may be averaged, how, and what must be said beside the number.

`runs` holds the flat records that `harness results` prints, after `identity.with_names`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from statistics import fmean, stdev
from typing import Any

import pandas as pd

from ud_reports import published
from ud_reports.identity import CONDITIONS, Record, is_joint
from ud_reports.published.rivals import as_published
from ud_reports.tables import MEASURED, Mark, Score
from ud_treebanks.conditions import HEADLINE

#: A frame, or its records: they are much faster where a table has hundreds of cells.
Runs = pd.DataFrame | list[Record]

BROKEN = Mark("b", "broken-sentences", "gave up on some sentences, which count as wrong.")
CROSS_VALIDATED = Mark("c", "cross-validated", "cross-validated, not scored on a test set.")
DEV = Mark("d", "dev", "scored on development data: for tuning, not for reporting.")
FAILED = Mark("f", "failed", "a run failed, and counts 0.")
GOLD = Mark("g", "gold-input", "from gold tokens or tags, so not comparable with raw text.")
LIMIT = Mark(
    "h", "limit", "on the first sentences only (--limit): not comparable with a whole set."
)
INPUT = Mark("i", "official-input", "from the organisers' predicted tokens or tags, not raw text.")
JOINT = Mark("j", "joint", "one model, trained on this treebank and others (--train-on).")
LENIENT = Mark("l", "lenient", "not official: broken sentences count as wrong (--lenient).")
MULTI_SOURCE = Mark("m", "multi-source", "trained on samples of other treebanks.")
OVERRIDES = Mark("o", "overrides", "with settings changed by --set.")
PARENT = Mark("p", "other-parent", "parsed by the model of a parent chosen with --parent.")
QUICK = Mark("q", "quick", "small models and few epochs (--quick): a trial, not a result.")
RESOURCES = Mark("r", "outside-resources", "uses resources that the 2018 task did not allow.")
SAMPLE = Mark("s", "sample", "trained on a sample of the training set (--train-words).")
UNVERIFIED = Mark("u", "unverified-data", "on files that are not verified as the release's own.")
ZERO_SHOT = Mark(
    "e", "zero-shot", "zero-shot: by a joint model that was not trained on this treebank."
)
OTHER_TEST_FILE = Mark(
    "v", "other-test-file", "not on the release's test file, so in none of its averages or ranks."
)


def by_conditions(runs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (same for _, same in runs.groupby(CONDITIONS, sort=False))


def conditions(runs: pd.DataFrame) -> str:
    """What the runs have in common, in words for a title."""
    run = runs.iloc[0]
    release = {"demo": "synthetic demo data"}.get(run["release"], run["release"])
    data = f"UD {release}" if release[:1].isdigit() else release
    scoring = f"{run['scoring']} scoring"
    words = [
        f"task {run['task']}" if is_other_task(run) else data,
        "dev sets" if (runs["split"] == "dev").any() else "",
        *(f"{folds}-fold cross-validation" for folds in runs["folds"].unique() if folds),
        *(f"first {limit} sentences" for limit in runs["limit"].unique() if limit),
        f"{' or '.join(runs['input'].unique())} input",
        f"lenient {scoring}" if runs["lenient"].all() else scoring,
        "quick" if run["quick"] else "",
    ]
    return ", ".join(filter(None, words))


def is_other_task(run: "Record | pd.Series[Any]") -> bool:
    """Whether its release alone does not say what its task is."""
    shared = published.shared_task()
    return bool(
        run["task_metrics"] or (run["release"] == shared.release and run["task"] != shared.task)
    )


def headline(runs: pd.DataFrame, asked: Sequence[str] = ()) -> list[str]:
    """Those of the metrics `asked` that the runs have; by default the main ones of their task."""
    run, done = runs.iloc[0], runs[runs["status"] == "ok"]
    metrics = asked or run["task_metrics"] or HEADLINE[run["scoring"]]
    return [metric for metric in metrics if metric in runs and done[metric].notna().all()]


def ranking_metric(runs: pd.DataFrame) -> str:
    return str(next(iter(runs["task_metrics"].iloc[0]), "LAS"))


def in_task(runs: pd.DataFrame) -> "pd.Series[bool]":
    """Which runs were scored as, and on a test set of, the 2018 task."""
    task = published.shared_task()
    return task.applies_to(runs) & runs["treebank"].isin(list(task.groups))


def has_rank_in_task(runs: pd.DataFrame) -> bool:
    """Whether the score of these runs may be ranked among the teams of 2018."""
    unlike = runs["input"].str.startswith("gold") | runs[["quick", "lenient"]].any(axis=1)
    return bool(in_task(runs).all() and not unlike.any() and (runs["status"] == "ok").any())


def groups(runs: pd.DataFrame) -> dict[str, set[str]]:
    """The treebanks that may be averaged: each group, then "all", then the user's own."""
    custom = runs["own"].astype(bool)
    members: dict[str, set[str]] = {group: set() for group in published.GROUPS}
    for code, group in zip(runs["treebank"][~custom], runs["group"][~custom], strict=True):
        members.setdefault(group, set()).add(code)
    members["all"] = set(runs["treebank"][~custom])
    members["own"] = set(runs["treebank"][custom])
    return {group: codes for group, codes in members.items() if group and codes}


def source(runs: Runs) -> str:
    return "imported" if all(run["imported"] for run in _records(runs)) else MEASURED


def marks(runs: Runs) -> tuple[Mark, ...]:
    """Every caveat that holds for any of the runs."""
    found = set()
    for run in _records(runs):
        joint = is_joint(run)
        holds = {
            BROKEN: run["broken_sentences"] and not run["lenient"],
            CROSS_VALIDATED: run["split"] == "cross-validation",
            DEV: run["split"] == "dev",
            FAILED: run["status"] != "ok",
            GOLD: run["input"].startswith("gold"),
            INPUT: run["input"].startswith("official"),
            JOINT: joint and run["code"] in run["train_on"],
            LENIENT: run["lenient"],
            LIMIT: run["limit"],
            MULTI_SOURCE: run["sources"],
            OVERRIDES: run["settings"],
            PARENT: run["parent"] and not joint,
            QUICK: run["quick"],
            RESOURCES: run["outside_resources"],
            SAMPLE: run["train_limit"],
            UNVERIFIED: run["unverified_data"],
            ZERO_SHOT: joint and run["code"] not in run["train_on"],
            OTHER_TEST_FILE: run["other_test_file"],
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


def on(runs: list[Record], treebanks: set[str]) -> list[Record]:
    """The runs on those treebanks, or none if they do not cover them all."""
    there = [run for run in runs if run["treebank"] in treebanks]
    return there if {run["treebank"] for run in there} == treebanks else []


def _records(runs: Runs) -> list[Record]:
    if not isinstance(runs, pd.DataFrame):
        return runs
    # `to_dict` takes its time over each column, and there are many for few rows.
    names = runs.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in runs.to_numpy(dtype=object).tolist()]


def non_trees(runs: pd.DataFrame) -> float:
    """The percentage of sentences whose output is not a tree."""
    return float(100 * runs["non_trees"].sum() / max(runs["sentences"].sum(), 1))


def caveats(runs: pd.DataFrame) -> list[str]:
    """All that must be said under a table of the runs."""
    return mismatches(runs) + variants(runs) + remarks(runs)


def variants(runs: pd.DataFrame) -> list[str]:
    """Notes that say what the numbers in the labels stand for."""
    return [variant for variant in runs["variant"].unique() if variant]


def remarks(runs: pd.DataFrame) -> list[str]:
    """Notes on the spreads, the failures, and whatever else was recorded of a run."""
    notes = []
    if runs["seed"].nunique() > 1:
        notes.append("A score over several seeds is their mean ± their standard deviation.")
    failed = runs[runs["status"] != "ok"]
    causes = failed["error"].map(lambda error: error.partition("\n")[0])
    for (label, cause), same in failed.groupby(["label", causes], sort=False):
        where = ", ".join(same["treebank"].unique())
        notes.append(f"{label} failed on {where}" + (f": {cause}" if cause else "."))
    for label, lenient in runs[runs["lenient"].astype(bool)].groupby("label", sort=False):
        broken = lenient.groupby("treebank")["broken_sentences"].sum()
        where = ", ".join(f"{count} on {code}" for code, count in broken.items())
        notes.append(f"Broken sentences of {label!s}: {where}.")
    return notes + _recorded_notes(runs)


def _recorded_notes(runs: pd.DataFrame) -> list[str]:
    """Each note once, after the systems and treebanks that it is about."""
    treebanks = defaultdict(set)
    for label, code, notes in zip(runs["label"], runs["treebank"], runs["notes"], strict=True):
        for note in notes:
            treebanks[note, label].add(code)
    labels = defaultdict(list)
    for (note, label), codes in treebanks.items():
        labels[note, ", ".join(sorted(codes))].append(label)
    return [f"{'; '.join(who)} on {where}: {note}" for (note, where), who in labels.items()]


def mismatches(runs: pd.DataFrame) -> list[str]:
    """Notes on the systems and treebanks that have several versions among the runs."""
    return list(dict.fromkeys(note for notes in runs["version_notes"] for note in notes))


def unrivalled(runs: pd.DataFrame) -> list[str]:
    """A note on where published figures are, if the runs lack them only by release or input."""
    if published.beside(runs) or not as_published(runs).any():
        return []
    return published.elsewhere(runs["release"].iloc[0])


def published_signature(release: str, input: str, scoring: str, treebanks: Iterable[str]) -> str:
    """The signature of a table that holds no run."""
    fields = {"harness": version("ud-harness"), "release": release, "input": input}
    return _signed(fields | {"scoring": scoring, "treebanks": _treebank_set(treebanks)})


def signature(runs: pd.DataFrame) -> str:
    """What a reader needs to tell whether two tables can be compared, as sacreBLEU prints it."""
    fields = {
        "harness": _listed(runs["version"]),
        "task": _listed(run["task"] for run in _records(runs) if is_other_task(run)),
        "release": _listed(runs["release"]),
        "split": _listed(runs["split"]) if (runs["split"] != "test").any() else "",
        "folds": _listed(runs["folds"][runs["folds"] > 0]),
        "limit": _listed(runs["limit"][runs["limit"] > 0]),
        "input": _listed(runs["input"]),
        "scoring": _listed(runs["scoring"]),
        "lenient": "yes" if runs["lenient"].any() else "",
        "seeds": _listed(runs["seed"]),
        "treebanks": _treebank_set(runs["treebank"]),
        "train-words": _listed(runs["train_limit"][runs["train_limit"] > 0]),
        "quick": "yes" if runs["quick"].any() else "",
    }
    return _signed(fields)


def _signed(fields: Mapping[str, str]) -> str:
    return "|".join(f"{name}:{value}" for name, value in fields.items() if value)


def _listed(values: Iterable[Any]) -> str:
    return ",".join(str(value) for value in sorted(set(values)))


def _treebank_set(treebanks: Iterable[str]) -> str:
    codes = sorted(set(treebanks))
    if len(codes) <= 1:
        return "".join(codes)
    return f"{len(codes)}#{hashlib.sha256(' '.join(codes).encode()).hexdigest()[:6]}"
