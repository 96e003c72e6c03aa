"""From stored outputs to their evaluations and paired tests. Tables and the page both come here."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from harness.errors import HarnessError
from harness.evaluation import Evaluation
from harness.evaluation.counts import Ints
from harness.evaluation.statistics import RESAMPLES, Comparison, Sample, paired, samples
from harness.workdir.evaluations import DamagedOutputError, evaluation_of
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir

log = logging.getLogger(__name__)

#: One system's results on one treebank, by seed. None stands for a run with no output.
Seeds = Mapping[int, Result | None]
#: The same for each treebank.
ByTreebank = Mapping[str, Seeds]
Key = TypeVar("Key", bound=Hashable)


class Outputs:
    """The outputs in a work directory. Each is loaded once, however many tests it is in."""

    def __init__(self, store: Workdir) -> None:
        self._store = store
        #: By a run's identity and a metric: [gold sentences, 3].
        self._counts: dict[str, dict[str, Ints]] = {}

    def evaluations(self, runs: Sequence[Result]) -> Iterator[Evaluation | None]:
        """The output of each run on one treebank, if it is of the sentences that most are of.

        A run that failed has None. So has one whose output is lost or changed, with a warning.
        """
        tested_on = Counter(_sentences_id(run) for run in runs if run.status == "ok")
        for run in runs:
            try:
                if run.status == "ok" and _sentences_id(run) != tested_on.most_common(1)[0][0]:
                    raise HarnessError("it was scored against another test file")
                yield self._load(run) if run.status == "ok" else None
            except HarnessError as error:
                log.warning("%s on %s cannot be analysed: %s", run.system, run.treebank, error)
                yield None

    def compare(
        self, contrasts: Sequence[tuple[ByTreebank, ByTreebank, str]], resamples: int
    ) -> list[Comparison]:
        """Test each (A, B, metric) on its macro-average. A and B have the same treebanks."""
        wanted: dict[str, dict[Hashable, tuple[Seeds, str]]] = defaultdict(dict)
        for a, b, metric in contrasts:
            for code, seeds in [*a.items(), *b.items()]:
                wanted[code][_key(seeds, metric)] = seeds, metric
        drawn = {code: self.samples(code, systems, resamples) for code, systems in wanted.items()}

        def sample(side: ByTreebank, code: str, metric: str) -> Sample:
            return drawn[code][_key(side[code], metric)]

        return [
            paired([(sample(a, code, metric), sample(b, code, metric)) for code in sorted(a)])
            for a, b, metric in contrasts
        ]

    def samples(
        self, code: str, systems: Mapping[Key, tuple[Seeds, str]], resamples: int = RESAMPLES
    ) -> dict[Key, Sample]:
        """Each (system, metric) on the same resamples of a treebank. A failed run counts 0."""
        runs = [run for seeds, _ in systems.values() for run in seeds.values() if run]
        check_same_sentences(runs)
        sentences = max((len(self._by_sentence(run)["LAS"]) for run in runs), default=1)
        nothing = np.zeros((sentences, 3), dtype=np.int64)
        counts = [
            {
                seed: self._by_sentence(run)[metric] if run else nothing
                for seed, run in seeds.items()
            }
            for seeds, metric in systems.values()
        ]
        return dict(zip(systems, samples(code, counts, resamples) if counts else [], strict=True))

    def evaluation(self, run: Result) -> Evaluation:
        """The output of a run that a test cannot do without."""
        try:
            return self._load(run)
        except DamagedOutputError as error:
            raise HarnessError(
                f"The stored output of {run.system} on {run.treebank} is damaged: {error}. "
                f"Delete {self._store.prediction(run)}, and run or import it again."
            ) from error

    def _by_sentence(self, run: Result) -> dict[str, Ints]:
        if run.identity not in self._counts:
            self.evaluation(run)
        return self._counts[run.identity]

    def _load(self, run: Result) -> Evaluation:
        evaluation = evaluation_of(self._store, run)
        counts, order = evaluation.scores.by_sentence, sentence_order(run, evaluation)
        self._counts[run.identity] = {metric: rows[order] for metric, rows in counts.items()}
        return evaluation


def check_same_sentences(runs: Sequence[Result]) -> None:
    if len(set(map(_sentences_id, runs))) > 1:
        raise HarnessError(
            f"The results on {runs[0].treebank} were scored against different test files. "
            "Run or import them all again with the same data."
        )


def sentence_order(run: Result, evaluation: Evaluation) -> list[int] | slice:
    """An order of the gold sentences that is the same for every run on them."""
    if not _is_in_fold_order(run):
        return slice(None)
    texts = list(evaluation.gold.serialised())
    return sorted(range(len(texts)), key=texts.__getitem__)


def _key(seeds: Seeds, metric: str) -> Hashable:
    return metric, tuple((seed, run.identity if run else None) for seed, run in seeds.items())


def _is_in_fold_order(run: Result) -> bool:
    """Whether the gold file is a training set in the order of the folds that the seed drew."""
    return run.split == "dev" and "source" in run.data


def _sentences_id(run: Result) -> tuple[str, ...]:
    """Equal for runs that were scored on the same sentences, in any order."""
    return (run.data["source"], run.treebank_id) if _is_in_fold_order(run) else (run.data["test"],)
