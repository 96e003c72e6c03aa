"""What the stored predictions add to the HTML report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import joblib
import pandas as pd

from harness import hardware
from harness.evaluation import Columns, Evaluation
from harness.evaluation.counts import Flags, Ints
from harness.evaluation.examples import Drawings, disputed, mistakes, sentence_numbers
from harness.evaluation.slices import Slices, usual_slices
from harness.evaluation.statistics import ALPHA, RESAMPLES, Sample, paired
from harness.reporting.outputs import Outputs
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_reports.breakdowns import Counted, over_seeds
from ud_reports.page.errors import SystemErrors, pack_errors
from ud_reports.page.systems import Codes, Evidence, Interval, Tested, TreebankErrors, main_metrics

#: How many sentences show where the systems differ most, and their greatest length.
DISPUTED, MAX_WORDS = 20, 25
#: The number of sentences that repays starting another process.
WORKLOAD = 200_000
METHOD = (
    f"Paired bootstrap, {RESAMPLES:,} resamples of the gold sentences; 95% intervals. p is"
    f" two-sided, never below {2 / RESAMPLES}, and not corrected for the number of tests."
    f" Significant means p < {ALPHA}."
)

#: One treebank's resampled scores, by metric and label.
Samples = dict[tuple[str, str], Sample]


class TreebankStudy(NamedTuple):
    """The resampled scores, the tests and the errors of one treebank."""

    samples: Samples
    #: By metric and two labels in their sorted order. Made here, they share the processes.
    tests: dict[tuple[str, str, str], Tested | None]
    errors: TreebankErrors | None


def study(store: Workdir, runs: pd.DataFrame, sentences: int) -> Evidence:
    """Test and analyse runs that share their conditions. Examples come from so many `sentences`."""
    metrics = main_metrics(runs)
    # The examples are those of a system's first seed, and the best system comes first.
    ordered = runs.sort_values(["seed", metrics[0]], ascending=[True, False], kind="stable")
    treebanks = {str(code): same for code, same in ordered.groupby("treebank")}
    workers = min(hardware.cores(), len(treebanks), 1 + int(runs["sentences"].sum()) // WORKLOAD)
    examine = joblib.delayed(partial(_examine, store, metrics, sentences))
    found = joblib.Parallel(workers)(
        examine(code, list(same["label"]), list(same["result"])) for code, same in treebanks.items()
    )
    findings = dict(zip(treebanks, found, strict=True))
    errors = {code: found.errors for code, found in findings.items() if found.errors}
    return Evidence(partial(_test, findings), METHOD, errors)


def _test(
    findings: Mapping[str, TreebankStudy], metric: str, a: str, b: str, codes: Codes
) -> Tested | None:
    each = [findings[code] for code in sorted(codes)]
    known = None if each[1:] else each[0].tests.get((metric, a, b))
    return known or _paired([found.samples for found in each], metric, a, b)


def _paired(treebanks: Sequence[Samples], metric: str, a: str, b: str) -> Tested | None:
    if not all((metric, a) in drawn and (metric, b) in drawn for drawn in treebanks):
        return None
    test = paired([(drawn[metric, a], drawn[metric, b]) for drawn in treebanks])
    score, difference = (Interval(part.low, part.high) for part in (test.a, test.difference))
    return Tested(score, difference, test.p, test.significant)


def _examine(
    store: Workdir,
    metrics: Sequence[str],
    sentences: int,
    code: str,
    labels: list[str],
    runs: list[Result],
) -> TreebankStudy:
    """Study the runs on one treebank. Evaluations are large, so only what is needed is kept."""
    outputs = Outputs(store)
    seeds: dict[str, dict[int, Result | None]] = defaultdict(dict)
    lost = set()
    errors: dict[str, SystemErrors] = {}
    trees: dict[str, Drawings] = {}
    counts: dict[str, list[dict[str, Counted]]] = defaultdict(list)
    right: dict[str, Flags] = {}
    gold_slices: dict[str, Slices] = {}
    gold: Columns | None = None
    gold_file = None
    for label, run, evaluation in zip(labels, runs, outputs.evaluations(runs), strict=True):
        seeds[label][run.seed] = run if evaluation else None
        if run.status == "ok" and not evaluation:
            lost.add(label)
        slices = usual_slices(evaluation) if evaluation else {}
        if evaluation or run.status != "ok":
            counts[label].append({by: each.totals("LAS") for by, each in slices.items()})
        if evaluation and label not in errors:
            if gold is None:
                gold, gold_file, gold_slices = evaluation.gold, run.data["test"], slices
            # Held-out folds of two seeds have the same sentences in another order.
            reordered = run.data["test"] != gold_file
            numbers = sentence_numbers(evaluation.gold, gold) if reordered else None
            errors[label] = _errors(label, run, evaluation, sentences, numbers)
            trees[label] = Drawings.of_system(evaluation, numbers)
            if not reordered:
                right[label] = evaluation.correct["LAS"]

    for label, system in errors.items():
        for by in gold_slices:
            system.by[by] = over_seeds([own.get(by, {}) for own in counts[label]])
    testable = product(metrics, [label for label in seeds if label not in lost])
    resampled = outputs.samples(
        code, {(metric, label): (seeds[label], metric) for metric, label in testable}
    )
    tests = {
        (metric, a, b): _paired([resampled], metric, a, b)
        for metric, (a, b) in product(metrics, combinations(sorted(seeds), 2))
    }
    return TreebankStudy(
        resampled,
        tests,
        _packed(gold, gold_slices, errors, trees, right, sentences) if gold else None,
    )


def _errors(
    label: str, run: Result, evaluation: Evaluation, sentences: int, numbers: Ints | None
) -> SystemErrors:
    found = mistakes(evaluation, sentences)
    if numbers is not None:
        for mistake in found:
            mistake["examples"] = [
                (int(numbers[sentence]), gold_place, system_place)
                for sentence, gold_place, system_place in mistake["examples"]
            ]
    return SystemErrors(label, run.seed, found)


def _packed(
    gold: Columns,
    slices: Mapping[str, Slices],
    errors: dict[str, SystemErrors],
    trees: dict[str, Drawings],
    right: Mapping[str, Flags],
    sentences: int,
) -> TreebankErrors:
    """The systems' errors, with the trees of their examples and of where they differ most.

    `right` has, for a system, [gold words]: whether each counts towards LAS.
    """
    gold_trees = Drawings.of_gold(gold)
    shared = disputed(gold_trees, list(trees.values()), min(DISPUTED, sentences), MAX_WORDS)
    words = {number: slice(*gold.first_words[number : number + 2]) for number in shared}
    for label, flags in right.items():
        errors[label].right.update({n: flags[at].astype(int).tolist() for n, at in words.items()})
    for label, system in errors.items():
        shown = {number for mistake in system.mistakes for number, _, _ in mistake["examples"]}
        system.trees.update({number: trees[label].columns(number) for number in {*shown, *shared}})
    numbers = sorted({number for system in errors.values() for number in system.trees})
    named = {number: (gold.sentence_name(number), gold_trees.columns(number)) for number in numbers}
    values = {by: each.gold_values() for by, each in slices.items()}
    sliced = {n: {by: own[at] for by, own in values.items()} for n, at in words.items()}
    return pack_errors(list(errors.values()), named, sliced)
