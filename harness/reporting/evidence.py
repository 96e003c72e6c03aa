"""What the stored predictions add to the HTML report. Each of them is read only once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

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
from ud_reports.page.errors import SystemErrors, TreebankErrors, pack_errors
from ud_reports.page.systems import Codes, Evidence, Interval, Tested, main_metrics

#: How many sentences show each kind of error.
EXAMPLES = 3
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


def study(store: Workdir, runs: pd.DataFrame, examples: bool) -> Evidence:
    """Of runs under one set of conditions."""
    metrics = main_metrics(runs)
    # The errors are those of a system's first seed, and the best system comes first.
    ordered = runs.sort_values(["seed", metrics[0]], ascending=[True, False], kind="stable")
    treebanks = {str(code): same for code, same in ordered.groupby("treebank")}
    workers = min(hardware.cores(), len(treebanks), 1 + int(runs["sentences"].sum()) // WORKLOAD)
    examine = joblib.delayed(partial(_examine, store, metrics, examples))
    found = joblib.Parallel(workers)(
        examine(code, list(same["label"]), list(same["result"])) for code, same in treebanks.items()
    )
    resampled = {code: its for code, (its, _) in zip(treebanks, found, strict=True)}
    errors = {code: its for code, (_, its) in zip(treebanks, found, strict=True) if its}
    return Evidence(partial(_test, resampled), METHOD, errors)


def _test(
    resampled: Mapping[str, Samples], metric: str, a: str, b: str, codes: Codes
) -> Tested | None:
    each = [resampled[code] for code in sorted(codes)]
    if not all((metric, a) in its and (metric, b) in its for its in each):
        return None
    test = paired([(its[metric, a], its[metric, b]) for its in each])
    own, difference = (Interval(it.low, it.high) for it in (test.a, test.difference))
    return Tested(own, difference, test.p, test.significant)


def _examine(
    store: Workdir,
    metrics: Sequence[str],
    examples: bool,
    code: str,
    labels: list[str],
    runs: list[Result],
) -> tuple[Samples, TreebankErrors | None]:
    """Of the runs on one treebank. An analysis is large, so only what is needed of it is kept."""
    scores: list[Scores | None] = []
    errors: dict[str, SystemErrors] = {}
    trees: dict[str, Trees] = {}
    last = None
    for label, run, analysis in zip(labels, runs, analyses(store, runs), strict=True):
        scores.append(analysis and analysis.scores)
        if analysis and label not in errors:
            last = analysis
            errors[label] = _errors(label, run, analysis, EXAMPLES if examples else 0)
            trees[label] = analysis.trees
    resampled = _resample(code, metrics, labels, runs, scores)
    if not last:
        return resampled, None

    shared = disputed(last.gold_trees, list(trees.values()), DISPUTED, MAX_WORDS) * examples
    for label, own in errors.items():
        shown = {sentence for mistake in own.mistakes for sentence, _, _ in mistake["examples"]}
        own.trees.update({it: trees[label].columns(it) for it in {*shown, *shared}})
    numbers = sorted({number for own in errors.values() for number in own.trees})
    gold = {it: (last.sentence_name(it), last.gold_trees.columns(it)) for it in numbers}
    return resampled, pack_errors(list(errors.values()), gold)


def _errors(label: str, run: Result, analysis: Analysis, examples: int) -> SystemErrors:
    by = {
        "relation": analysis.by_relation(),
        "arc length": analysis.by_arc_length(),
        "sentence length": analysis.by_sentence_length(),
    }
    return SystemErrors(label, run.seed, by, analysis.mistakes(examples))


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
