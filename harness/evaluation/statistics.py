"""Bootstrap confidence intervals and the paired bootstrap test, for any F1.

The unit that is resampled is the gold sentence. Every system's counts are filed under gold
sentences, so the pairing holds however the systems split the text.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from harness.evaluation.counts import Counts, Ints, Scores

ALPHA = 0.05
RESAMPLES = 1_000
_TESTS_PER_RESAMPLES = 10  # So that the least corrected p is 0.02.
_CHUNK = 100  # Resamples drawn at once, which bounds the memory.

Floats = NDArray[np.float64]
#: One system on one treebank: seed -> [gold sentences, 3] correct, gold and system counts.
Runs = Mapping[int, Ints]


@dataclass(frozen=True)
class Estimate:
    """A score in percent, with its 95% interval."""

    value: float
    low: float
    high: float
    #: The standard deviation over seeds, if there are several.
    spread: float | None = None


@dataclass(frozen=True)
class Comparison:
    a: Estimate
    b: Estimate
    #: a - b.
    difference: Estimate
    #: Two-sided, for the hypothesis of no difference.
    p: float

    @property
    def significant(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True, eq=False)
class Sample:
    """One system on one treebank."""

    by_seed: dict[int, float]
    #: [resamples]: the mean over seeds on each resampled test set.
    resampled: Floats


def intervals(scores: Scores, resamples: int = RESAMPLES) -> dict[str, Estimate]:
    """Each metric's F1, and how far it could move on another test set of the same kind."""
    resampled = _resample(list(scores.by_sentence.values()), resamples, np.random.default_rng(0))
    return {
        metric: Estimate(scores[metric].f1, *_interval(draws))
        for metric, draws in zip(scores, resampled, strict=True)
    }


def samples(treebank: str, systems: Sequence[Runs], resamples: int = RESAMPLES) -> list[Sample]:
    """Every system on the same resampled test sets, which do not depend on who the systems are."""
    # Seeded by name, a treebank's figures do not depend on which others are compared.
    rng = np.random.default_rng(zlib.crc32(treebank.encode()))
    rows = iter(_resample([counts for runs in systems for counts in runs.values()], resamples, rng))
    return [_sample(runs, np.array([next(rows) for _ in runs])) for runs in systems]


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, adjusted by Holm (1979) so that ALPHA bounds the chance of any false finding."""
    order = np.argsort(ps, kind="stable")
    adjusted = np.empty(len(ps))
    adjusted[order] = np.maximum.accumulate(np.take(ps, order) * np.arange(len(ps), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


def resamples_for(tests: int) -> int:
    """Enough for a clear difference to survive the correction: no p is below 2 / resamples."""
    return RESAMPLES * math.ceil(max(tests, 1) / _TESTS_PER_RESAMPLES)


def _resample(counts: Sequence[Ints], resamples: int, rng: np.random.Generator) -> Floats:
    """[len(counts), resamples]: the F1s on test sets drawn with replacement, the same for all."""
    stacked = np.stack(counts, axis=1).astype(float)  # [sentences, len(counts), 3]
    size = len(stacked)
    totals = []
    for done in range(0, resamples, _CHUNK):
        draws = rng.integers(size, size=(min(_CHUNK, resamples - done), size))
        weights = np.array([np.bincount(draw, minlength=size) for draw in draws], dtype=float)
        totals.append(np.tensordot(weights, stacked, axes=1))
    correct, gold, system = np.concatenate(totals).T
    return np.asarray(100 * (2 * correct / np.maximum(gold + system, 1)))


def _sample(runs: Runs, resampled: Floats) -> Sample:
    by_seed = {seed: Counts(*counts.sum(axis=0).tolist()).f1 for seed, counts in runs.items()}
    return Sample(by_seed, resampled.mean(axis=0))


def paired(pairs: Sequence[tuple[Sample, Sample]]) -> Comparison:
    """Test the macro-average of A against that of B, given both on each treebank."""
    first, second = (_average(side) for side in zip(*pairs, strict=True))
    rng = np.random.default_rng(0) if first.variances or second.variances else None
    (a, a_draws), (b, b_draws) = first.drawn(rng), second.drawn(rng)
    draws = a_draws - b_draws
    # The test that agrees with the interval: how often does the difference change its sign?
    rarer = min(np.count_nonzero(draws <= 0), np.count_nonzero(draws >= 0))
    p = min(1.0, 2 * (int(rarer) + 1) / (len(draws) + 1))
    return Comparison(a, b, Estimate(a.value - b.value, *_interval(draws)), p)


@dataclass(frozen=True)
class _Average:
    """One system's mean over treebanks and seeds."""

    value: float
    spread: float | None
    #: [resamples]: the mean on each resampled test set.
    resampled: Floats
    #: For each set of several seeds that some treebanks have, the variance that it brings.
    variances: dict[tuple[int, ...], float]

    def drawn(self, rng: np.random.Generator | None) -> tuple[Estimate, Floats]:
        """The estimate, and [resamples] draws of it that include the luck of the seeds."""
        draws = self.resampled
        if not (rng and self.variances):
            return self._without_luck, draws
        for seeds, variance in self.variances.items():
            # Resampling a handful of seeds would understate their variance. Student's t does not.
            errors = rng.standard_t(len(seeds) - 1, len(draws))
            draws = draws + errors * np.sqrt(variance / len(seeds))
        return self._estimate(draws), draws

    @cached_property
    def _without_luck(self) -> Estimate:
        return self._estimate(self.resampled)

    def _estimate(self, draws: Floats) -> Estimate:
        low, high = _interval(draws)
        return Estimate(self.value, max(low, 0.0), min(high, 100.0), self.spread)


@lru_cache(maxsize=1024)  # A report tests each system against every other.
def _average(each: tuple[Sample, ...]) -> _Average:
    # Treebanks can share a seed's model, so their luck with that seed is summed, not averaged out.
    shares: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros(1))
    for sample in each:
        seeds = tuple(sorted(sample.by_seed))
        shares[seeds] = shares[seeds] + [sample.by_seed[seed] / len(each) for seed in seeds]
    variances = {seeds: share.var(ddof=1) for seeds, share in shares.items() if len(seeds) > 1}
    return _Average(
        float(sum(share.mean() for share in shares.values())),
        float(np.sqrt(sum(variances.values()))) if len(variances) == len(shares) else None,
        np.mean([sample.resampled for sample in each], axis=0),
        variances,
    )


def _interval(draws: Floats) -> tuple[float, float]:
    """What `np.quantile` gives, at a fraction of its cost: a report has thousands of these."""
    places = (len(draws) - 1) * np.array([ALPHA / 2, 1 - ALPHA / 2])
    low, high = np.interp(places, np.arange(len(draws)), np.sort(draws)).tolist()
    return low, high
