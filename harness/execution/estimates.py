"""What a job will cost, scaled from the nearest model that has been trained before."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from harness.training.job import Job
from harness.training.protocol import FOLDS, fold_names
from harness.workdir.model_specs import ModelSpec
from harness.workdir.records import ModelRecord
from harness.workdir.results import Result

# PyTorch with a model and its optimiser; then a word's CoNLL-U line and 950 frozen float32s.
BASE_MEMORY = 1_000_000_000
MEMORY_PER_WORD = 5_000


@dataclass(frozen=True)
class ExpectedCost:
    """What training one model is expected to take.

    None stands for a stage that has never been trained.
    """

    cpu_seconds: float | None
    memory: int
    disk: int | None


class Estimator:
    def __init__(self, results: Iterable[Result]) -> None:
        #: For each stage, the models on record and their training words.
        self.known: dict[tuple[str, bool], list[tuple[ModelRecord, int]]] = defaultdict(list)
        for result in results:
            for record in result.stages.values():
                size = result.train_words if record.treebank == result.treebank else None
                if words := record.words or size:
                    self.known[record.stage, result.quick].append((record, words))

    def memory(self, job: Job) -> int:
        """The job's peak. Its stages train one after another."""
        return max([self.cost(spec, job).memory for spec in job.missing()], default=BASE_MEMORY)

    def cost(self, spec: ModelSpec, job: Job) -> ExpectedCost:
        if not spec.data:
            return ExpectedCost(0, BASE_MEMORY, 0)
        words = max(1, spec.data.words)
        memory = BASE_MEMORY + MEMORY_PER_WORD * words
        known = self.known[spec.target, job.run_spec.quick]
        if not known:
            return ExpectedCost(None, memory, None)
        settings = spec.stage.model_dump(mode="json")
        record, theirs = min(
            known, key=lambda pair: (pair[0].settings != settings, abs(math.log(pair[1] / words)))
        )
        if record.peak_memory:
            memory = record.peak_memory + MEMORY_PER_WORD * max(0, words - theirs)
        # Five folds of four fifths each, and then the whole, come to five trainings.
        trainings = (FOLDS if fold_names(spec) else 1) / (FOLDS if record.fold_epochs else 1)
        return ExpectedCost(record.cpu_seconds * trainings * words / theirs, memory, record.disk)
