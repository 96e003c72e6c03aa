"""What the stored predictions add to the HTML report. Each of them is read only once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

from harness import hardware
from harness.analysis.errors import Analysis, Trees, analyses, disputed
from harness.analysis.statistics import ALPHA, RESAMPLES, Sample, paired, samples
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import Scores
from harness.scoring.counts import Ints
from ud_reports.page.errors import SystemErrors, pack_errors
from ud_reports.page.systems import Codes, Evidence, Interval, Tested, TreebankErrors, main_metrics

#: How many sentences show where the systems differ most, and their greatest length.
DISPUTED, MAX_WORDS = 20, 25
#: The number of sentences that repays starting another process.
WORKLOAD = 50_000
METHOD = (
    f"Paired bootstrap, {RESAMPLES:,} resamples of the gold sentences; 95% intervals. p is"
    f" two-sided, never below {2 / RESAMPLES}, and not corrected for the number of tests."
    f" Significant means p < {ALPHA}."
)

#: One treebank's resampled scores, by metric and label.
Samples = dict[tuple[str, str], Sample]


class Findings(NamedTuple):
    """Of one treebank."""

    samples: Samples
    #: By metric and two labels in their sorted order. Made here, they share the processes.
    tests: dict[tuple[str, str, str], Tested | None]
    errors: TreebankErrors | None


def study(store: Workdir, runs: pd.DataFrame, sentences: int) -> Evidence:
    """Of runs under one set of conditions, each with examples from so many `sentences`."""
    metrics = main_metrics(runs)
    # The errors are those of a system's first seed, and the best system comes first.
    ordered = runs.sort_values(["seed", metrics[0]], ascending=[True, False], kind="stable")
    treebanks = {str(code): same for code, same in ordered.groupby("treebank")}
    workers = min(hardware.cores(), len(treebanks), 1 + int(runs["sentences"].sum()) // WORKLOAD)
    examine = joblib.delayed(partial(_examine, store, metrics, sentences))
    found = joblib.Parallel(workers)(
        examine(code, list(same["label"]), list(same["result"])) for code, same in treebanks.items()
    )
    findings = dict(zip(treebanks, found, strict=True))
    errors = {code: its.errors for code, its in findings.items() if its.errors}
    return Evidence(partial(_test, findings), METHOD, errors)


def _test(
    findings: Mapping[str, Findings], metric: str, a: str, b: str, codes: Codes
) -> Tested | None:
    each = [findings[code] for code in sorted(codes)]
    known = None if each[1:] else each[0].tests.get((metric, a, b))
    return known or _paired([its.samples for its in each], metric, a, b)


def _paired(treebanks: Sequence[Samples], metric: str, a: str, b: str) -> Tested | None:
    if not all((metric, a) in its and (metric, b) in its for its in treebanks):
        return None
    test = paired([(its[metric, a], its[metric, b]) for its in treebanks])
    own, difference = (Interval(it.low, it.high) for it in (test.a, test.difference))
    return Tested(own, difference, test.p, test.significant)


def _examine(
    store: Workdir,
    metrics: Sequence[str],
    sentences: int,
    code: str,
    labels: list[str],
    runs: list[Result],
) -> Findings:
    """Of the runs on one treebank. An analysis is large, so only what is needed of it is kept."""
    scores: list[Scores | None] = []
    errors: dict[str, SystemErrors] = {}
    trees: dict[str, Trees] = {}
    last = None
    for label, run, analysis in zip(labels, runs, analyses(store, runs), strict=True):
        scores.append(analysis.scores if analysis else None)
        if analysis and label not in errors:
            last = analysis
            errors[label] = _errors(label, run, analysis, sentences)
            trees[label] = analysis.trees
    resampled = _resample(code, metrics, labels, runs, scores)
    tests = {
        (metric, a, b): _paired([resampled], metric, a, b)
        for metric, (a, b) in product(metrics, combinations(sorted(set(labels)), 2))
    }
    if not last:
        return Findings(resampled, tests, None)

    shared = disputed(last.gold_trees, list(trees.values()), min(DISPUTED, sentences), MAX_WORDS)
    for label, own in errors.items():
        shown = {sentence for mistake in own.mistakes for sentence, _, _ in mistake["examples"]}
        own.trees.update({it: trees[label].columns(it) for it in {*shown, *shared}})
    numbers = sorted({number for own in errors.values() for number in own.trees})
    gold = {it: (last.sentence_name(it), last.gold_trees.columns(it)) for it in numbers}
    return Findings(resampled, tests, pack_errors(list(errors.values()), gold))


def _errors(label: str, run: Result, analysis: Analysis, sentences: int) -> SystemErrors:
    by = {
        "relation": analysis.by_relation(),
        "arc length": analysis.by_arc_length(),
        "sentence length": analysis.by_sentence_length(),
    }
    return SystemErrors(label, run.seed, by, analysis.mistakes(sentences))


def _resample(
    code: str,
    metrics: Sequence[str],
    labels: list[str],
    runs: list[Result],
    scores: list[Scores | None],
) -> Samples:
    """A failed run has nothing right. A system with an output that is lost cannot be tested."""
    each = list(zip(labels, runs, scores, strict=True))
    lost = {label for label, run, its in each if run.status == "ok" and not its}
    sentences = max((len(its.by_sentence[metrics[0]]) for its in scores if its), default=1)
    nothing = np.zeros((sentences, 3), dtype=np.int64)
    counts: dict[tuple[str, str], dict[int, Ints]] = defaultdict(dict)
    for label, run, its in each:
        for metric in metrics if label not in lost else ():
            counts[metric, label][run.seed] = its.by_sentence[metric] if its else nothing
    found = samples(code, list(counts.values())) if counts else []
    return dict(zip(counts, found, strict=True))
