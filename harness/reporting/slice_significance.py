"""`compare --by`: a paired bootstrap for each slice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from harness.errors import HarnessError
from harness.evaluation.counts import Ints
from harness.evaluation.statistics import Comparison, Sample, paired, resamples_for, samples
from harness.reporting.outputs import Outputs, check_same_sentences, sentence_order
from harness.reporting.significance import Bootstrap
from harness.reporting.slicing import Slicer, where_possible
from ud_reports.identity import Record
from ud_reports.significance import Contrast, Verdicts

#: The resamples grow with the number of tests, so the work grows with its square.
MOST_SLICES = 500
#: Slices resampled at once, which bounds the memory.
_CHUNK = 50


class SliceTest(NamedTuple):
    name: str
    #: The gold items in the slice, and the gold sentences that hold them.
    gold: int
    sentences: int
    #: B's place among the systems.
    other: int
    contrast: Contrast
    test: Comparison


class _Counts(NamedTuple):
    """The counts of one slice and metric on one treebank."""

    #: [gold sentences]
    gold: Ints
    #: By a system's place and its seed: [gold sentences, 3].
    systems: dict[int, dict[int, Ints]]


#: By slice and metric.
_Treebank = dict[tuple[str, str], _Counts]


def slice_tests(
    sides: Sequence[list[Record]],
    spans: Mapping[str, set[str]],
    metrics: Sequence[str],
    slicer: Slicer,
    bootstrap: Bootstrap,
) -> dict[str, tuple[list[SliceTest], Verdicts]]:
    """The tests of each treebank and each average, corrected within it.

    A slice's average is over the treebanks whose gold has that slice.
    """

    def count(code: str) -> _Treebank:
        there = [[run for run in side if run["treebank"] == code] for side in sides]
        return _count(there, metrics, slicer, bootstrap.outputs)

    first, *others = ({run["treebank"] for run in side} for side in sides)
    shared = sorted(first & set.union(*others))
    counted = dict(where_possible(count, zip(shared, shared, strict=True)))
    keys = {
        span: list(dict.fromkeys(key for code in sorted(codes) for key in counted.get(code, ())))
        for span, codes in spans.items()
    }
    most = max(map(len, keys.values()))
    if most > MOST_SLICES:
        raise HarnessError(
            f"--by {slicer.by} gives {most:,} rows, and compare takes at most {MOST_SLICES} for a "
            "table. Choose one treebank or metric, or see `harness report breakdown`."
        )
    resamples = bootstrap.resamples or resamples_for(most * len(others))
    drawn = {code: _resample(code, counts, resamples) for code, counts in counted.items()}

    found = {}
    for span, codes in spans.items():
        tests = []
        for key, (other, has) in product(keys[span], enumerate(others, start=1)):
            there = {
                code: counted[code][key].gold
                for code in sorted(codes)
                if key in counted.get(code, ())
            }
            if not has >= there.keys():
                continue
            sizes = {code: int(np.count_nonzero(gold)) for code, gold in there.items()}
            # Whether a slice is too small for a verdict goes by its own sentences.
            a, b = (
                [
                    run | {"gold_sentences": sizes[run["treebank"]]}
                    for run in sides[place]
                    if run["treebank"] in there
                ]
                for place in (0, other)
            )
            test = paired([(drawn[code][key, 0], drawn[code][key, other]) for code in there])
            size = int(sum(gold.sum() for gold in there.values()))
            tests.append(
                SliceTest(key[0], size, sum(sizes.values()), other, Contrast(a, b, key[1]), test)
            )
        if tests:
            verdicts = replace(bootstrap, resamples=resamples).correct(
                [each.test for each in tests]
            )
            found[span] = tests, verdicts
    return found


def _count(
    sides: Sequence[list[Record]], metrics: Sequence[str], slicer: Slicer, outputs: Outputs
) -> _Treebank:
    """The slices that gold has. A failed run counts 0."""
    done = [run["result"] for side in sides for run in side if run["status"] == "ok"]
    check_same_sentences(done)
    divide = slicer.for_treebank(done)
    counted: _Treebank = {}
    for place, side in enumerate(sides):
        for run in (run for run in side if run["status"] == "ok"):
            evaluation = outputs.evaluation(run["result"])
            slices, order = divide(evaluation), sentence_order(run["result"], evaluation)
            if (size := len(slices.totals("LAS"))) > MOST_SLICES:
                raise HarnessError(
                    f"--by {slicer.by} gives {size:,} slices, and compare takes at most "
                    f"{MOST_SLICES}. See `harness report breakdown`."
                )
            for metric in metrics:
                for name, rows in slices.by_sentence(metric).items():
                    if rows[:, 1].any():
                        counts = counted.setdefault((name, metric), _Counts(rows[order, 1], {}))
                        counts.systems.setdefault(place, {})[run["seed"]] = rows[order]
    for counts, (place, side) in product(counted.values(), enumerate(sides)):
        for run in (run for run in side if run["status"] != "ok"):
            nothing = np.zeros((len(counts.gold), 3), np.int64)
            counts.systems.setdefault(place, {})[run["seed"]] = nothing
    return counted


def _resample(
    code: str, counted: _Treebank, resamples: int
) -> dict[tuple[tuple[str, str], int], Sample]:
    """Every call of `samples` for a treebank draws the same test sets."""
    keys = list(counted)
    drawn: dict[tuple[tuple[str, str], int], Sample] = {}
    for start in range(0, len(keys), _CHUNK):
        runs = {
            (key, place): seeds
            for key in keys[start : start + _CHUNK]
            for place, seeds in counted[key].systems.items()
        }
        drawn |= dict(zip(runs, samples(code, list(runs.values()), resamples), strict=True))
    return drawn
