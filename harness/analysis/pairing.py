"""Paired tests of stored results, from their outputs' counts by sentence."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import joblib
import numpy as np

from harness import hardware
from harness.analysis.statistics import Comparison, Sample, paired, samples
from harness.errors import HarnessError
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import score
from harness.scoring.counts import ENHANCED, Ints
from ud_treebanks import conllu
from ud_treebanks.errors import DataError

#: The number of sentences that repays starting another process.
WORKLOAD = 50_000

#: One system's results on one treebank, by seed. None stands for a run with no output.
Seeds = Mapping[int, Result | None]
#: The same for each treebank.
Side = Mapping[str, Seeds]
#: A metric, and each seed with its run's identity ("" for None).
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
        self._score(
            [[run for it in own.values() for run in it.values() if run] for own in wanted.values()]
        )
        drawn = {code: self._samples(code, own, resamples) for code, own in wanted.items()}

        def sample(side: Side, code: str, metric: str) -> Sample:
            return drawn[code][_key(metric, side[code])]

        return [
            paired([(sample(a, code, metric), sample(b, code, metric)) for code in sorted(a)])
            for a, b, metric in contrasts
        ]

    def _score(self, treebanks: list[list[Result]]) -> None:
        for runs in treebanks:
            if len({_sentences_id(run) for run in runs}) > 1:
                raise HarnessError(
                    f"The results on {runs[0].treebank} were scored against different test files. "
                    "Run or import them all again with the same data."
                )
        each = (
            {it.identity: it for it in runs if it.identity not in self._counts}
            for runs in treebanks
        )
        new = [runs for runs in each if runs]
        sentences = sum(run.sentences for runs in new for run in runs.values())
        workers = min(hardware.cores(), 1 + sentences // WORKLOAD)
        count = joblib.delayed(_by_sentence)
        for counts in joblib.Parallel(workers)(count(self._store, runs) for runs in new):
            self._counts |= counts

    def _samples(self, code: str, wanted: Collection[_Key], resamples: int) -> dict[_Key, Sample]:
        found = {
            (metric, run): self._counts[run][metric]
            for metric, runs in wanted
            for _, run in runs
            if run
        }
        # A run with no output has nothing right.
        nothing = np.zeros((max(map(len, found.values()), default=1), 3), dtype=np.int64)
        systems = [
            {seed: found.get((metric, run), nothing) for seed, run in runs}
            for metric, runs in wanted
        ]
        return dict(zip(wanted, samples(code, systems, resamples), strict=True))


def _key(metric: str, seeds: Seeds) -> _Key:
    return metric, tuple((seed, run.identity if run else "") for seed, run in seeds.items())


def _is_in_fold_order(run: Result) -> bool:
    """Whether the gold file is a training set in the order of the folds that the seed drew."""
    return run.split == "dev" and "source" in run.data


def _sentences_id(run: Result) -> tuple[str, ...]:
    """Equal for runs that were scored on the same sentences, in any order."""
    return (run.data["source"], run.treebank_id) if _is_in_fold_order(run) else (run.data["test"],)


def _by_sentence(store: Workdir, runs: dict[str, Result]) -> dict[str, dict[str, Ints]]:
    """For runs on one treebank: [gold sentences, 3] by metric. A changed output is refused."""
    counts, read_gold = {}, cache(conllu.read)
    for identity, run in runs.items():
        try:
            store.check(run)
            gold = read_gold(store.gold(run))
            with store.prediction(run).open("rb") as file:
                output = conllu.stream(file, file.name)
                scores = score(gold, output, run.scoring, enhanced=ENHANCED[0] in run.counts)
            for metric, recorded in run.counts.items():
                if scores[metric].f1 != recorded.f1:
                    raise HarnessError(f"its {metric} is no longer the one that was recorded")
        except (FileNotFoundError, HarnessError, DataError) as error:
            raise HarnessError(
                f"The stored output of {run.system} on {run.treebank} is damaged: {error}. "
                f"Delete {store.prediction(run)}, and run or import it again."
            ) from error
        order = list(range(len(gold)))
        if _is_in_fold_order(run):
            order.sort(key=[conllu.dumps([sentence]) for sentence in gold].__getitem__)
        counts[identity] = {metric: rows[order] for metric, rows in scores.by_sentence.items()}
    return counts
