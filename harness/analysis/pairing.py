"""Paired tests of stored results, from their outputs' counts by sentence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from conllu import TokenList

from harness.analysis.statistics import Comparison, Sample, paired, samples
from harness.errors import HarnessError
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import Scores, score
from harness.scoring.counts import Ints
from ud_treebanks import conllu
from ud_treebanks.errors import DataError

#: One system's results on one treebank, by seed. None stands for a run with no output.
Seeds = Mapping[int, Result | None]
#: The same for each treebank.
Side = Mapping[str, Seeds]
#: A metric, and what tells one `Seeds` from another.
_Key = tuple[str, tuple[tuple[int, str], ...]]


class Outputs:
    """The outputs in a work directory. Each is scored once, however many tests it is in."""

    def __init__(self, store: Workdir) -> None:
        self._store = store
        self._counts: dict[str, dict[str, Ints]] = {}

    def compare(
        self, contrasts: Sequence[tuple[Side, Side, str]], resamples: int
    ) -> list[Comparison]:
        """Test each (A, B, metric) on its macro-average. A and B have the same treebanks."""
        wanted: dict[str, dict[_Key, Seeds]] = defaultdict(dict)
        for a, b, metric in contrasts:
            for code, seeds in [*a.items(), *b.items()]:
                wanted[code][_key(metric, seeds)] = seeds
        drawn = {code: self._samples(code, own, resamples) for code, own in wanted.items()}

        def sample(side: Side, code: str, metric: str) -> Sample:
            return drawn[code][_key(metric, side[code])]

        return [
            paired([(sample(a, code, metric), sample(b, code, metric)) for code in sorted(a)])
            for a, b, metric in contrasts
        ]

    def _samples(self, code: str, wanted: dict[_Key, Seeds], resamples: int) -> dict[_Key, Sample]:
        runs = [(run, metric) for (metric, _), seeds in wanted.items() for run in seeds.values()]
        counts = iter(self.counts(runs))
        systems = [{seed: next(counts) for seed in seeds} for seeds in wanted.values()]
        return dict(zip(wanted, samples(code, systems, resamples), strict=True))

    def counts(self, runs: Sequence[tuple[Result | None, str]]) -> list[Ints]:
        """[gold sentences, 3] for each (run, metric) on one treebank. None has nothing right."""
        scored = [run for run, _ in runs if run]
        if len({run.data["test"] for run in scored}) > 1:
            raise HarnessError(
                f"The results on {scored[0].treebank} were scored against different test files. "
                "Run or import them all again with the same data."
            )
        self._score(scored)
        found = [self._counts[run.identity][metric] if run else None for run, metric in runs]
        sentences = max((len(own) for own in found if own is not None), default=1)
        return [np.zeros((sentences, 3), dtype=np.int64) if own is None else own for own in found]

    def _score(self, runs: Sequence[Result]) -> None:
        gold = None
        for run in runs:
            if run.identity in self._counts:
                continue
            with intact(self._store, run):
                gold = gold or conllu.read(self._store.gold(run))
                scores = rescore(run, gold, conllu.read(self._store.prediction(run)), *run.counts)
            self._counts[run.identity] = dict(scores.by_sentence)


def _key(metric: str, seeds: Seeds) -> _Key:
    return metric, tuple((seed, run.identity if run else "") for seed, run in seeds.items())


@contextmanager
def intact(store: Workdir, run: Result) -> Iterator[None]:
    """A block that reads and scores a run's output. A fault in it says how to mend the output."""
    try:
        yield
    except (FileNotFoundError, HarnessError, DataError) as error:
        raise HarnessError(
            f"The stored output of {run.system} on {run.treebank} is damaged: {error}. "
            f"Delete {store.prediction(run)}, and run or import it again."
        ) from error


def rescore(run: Result, gold: list[TokenList], system: list[TokenList], *metrics: str) -> Scores:
    """Score a stored output again, and refuse one that has changed since it was recorded."""
    scores = score(gold, system, run.scoring, enhanced="ELAS" in metrics)
    for metric in metrics:
        if scores[metric].f1 != run.counts[metric].f1:
            raise HarnessError(f"its {metric} is no longer the one that was recorded")
    return scores


def sentence_counts(store: Workdir, runs: Sequence[Result], metric: str) -> list[Ints]:
    """[gold sentences, 3] for each run on one treebank. A failed run has nothing right."""
    return Outputs(store).counts([(run if run.status == "ok" else None, metric) for run in runs])
