"""The table that `harness compare` prints."""

import math

import pandas as pd

from harness.analysis.pairing import Pairs, sentence_counts
from harness.analysis.statistics import Comparison, compare
from harness.errors import HarnessError
from harness.recipes.reading import choices
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from ud_reports import runs as report
from ud_reports.tables import Score, Table, frame_of

FEW_SENTENCES = 30


def table(store: Workdir, pairs: Pairs, metric: str, resamples: int, left_out: list[str]) -> Table:
    """Test A against B on each treebank of `pairs`, and on their average."""
    a, b = ([run for pair in pairs.values() for run in pair[side]] for side in (0, 1))
    metric = _metric(metric, a + b)
    counts, few = {}, []
    for code, (own_a, own_b) in pairs.items():
        rows = iter(sentence_counts(store, own_a + own_b, metric))
        counts[code] = (
            {run.seed: next(rows) for run in own_a},
            {run.seed: next(rows) for run in own_b},
        )
        if 0 < max(run.sentences for run in own_a + own_b) < FEW_SENTENCES:
            few.append(code)
    by_treebank, average = compare(counts, resamples)

    lines = [_row(code, test, *pairs[code]) for code, test in by_treebank.items()]
    if len(pairs) > 1:
        lines.append(_row(f"average of {len(pairs)}", average, a, b))
    runs = _frame(a + b)
    notes = [
        *report.mismatches(runs),
        f"Paired bootstrap, {resamples:,} resamples of the gold sentences; 95% intervals.",
        "p is two-sided, and not corrected for the number of treebanks. Better means p < 0.05.",
        *report.remarks(runs.drop_duplicates(["label", "treebank", "input", "seed"])),
    ]
    if len(a) > len(pairs) or len(b) > len(pairs):
        notes.append("Where a system has several seeds, the test includes their variation.")
    if len(a) == len(pairs) or len(b) == len(pairs):
        notes.append("With one seed, the test is of that model and not of the way it was trained.")
    if few:
        notes.append(f"Too few sentences for a trustworthy test: {', '.join(few)}.")
    if left_out:
        notes.append(f"Left out, as not both have them in these conditions: {', '.join(left_out)}.")
    named = [" ".join(filter(None, (side[0].system, side[0].overrides))) for side in (a, b)]
    if a[0].input == b[0].input:
        conditions = report.conditions(runs)
    else:
        conditions = report.conditions(runs.assign(input=f"{a[0].input} against {b[0].input}"))
        notes.append("The inputs differ, so this compares them as well as the systems.")
    return Table(
        f"{metric} of A, {named[0]}, and B, {named[1]} ({conditions})",
        frame_of(lines),
        notes,
        report.signature(runs),
        rules=[len(pairs)] if len(pairs) > 1 else [],
    )


def _metric(name: str, results: list[Result]) -> str:
    known = {metric.lower(): metric for result in results for metric in result.counts}
    if not known:
        raise HarnessError("Every run of both systems failed, so there is nothing to compare.")
    if name.lower() not in known:
        raise HarnessError(
            f"--metric {name} is not in {results[0].scoring} scoring. "
            + choices(name, known.values())
        )
    return known[name.lower()]


def _row(
    name: str, test: Comparison, a: list[Result], b: list[Result]
) -> dict[tuple[str, str], object]:
    row: dict[tuple[str, str], object] = {("", "treebank"): name}
    for group, estimate, runs in (
        ("A", test.a, a),
        ("B", test.b, b),
        ("difference", test.difference, []),
    ):
        marks = report.marks(_frame(runs))
        row[group, "F1"] = Score(estimate.value, estimate.spread, marks)
        row[group, "low"], row[group, "high"] = estimate.low, estimate.high
    row["test", "p"] = Score(test.p, decimals=max(3, -math.floor(math.log10(test.p))))
    row["test", "better"] = "AB"[test.difference.value < 0] if test.significant else "neither"
    return row


def _frame(results: list[Result]) -> pd.DataFrame:
    return report.tidy(pd.DataFrame([result.flat() for result in results]))
