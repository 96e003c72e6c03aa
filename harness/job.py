"""One run: a system on a treebank, from training to the stored result."""

import gc
import platform
import shutil
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from conllu import TokenList

from harness import files
from harness.annotation import annotate, describe
from harness.epochs import Stopwatch
from harness.errors import HarnessError
from harness.events import Listener, blame
from harness.models import ModelSpec, TrainingData, model_specs, read_files
from harness.protocol import Trainer
from harness.results import Count, Result
from harness.store import Store
from harness.system import SUPPLIED, System
from treebanks import conllu
from treebanks.fetch import DataFile
from treebanks.sentences import blank
from treebanks.text import raw_text

LIBRARIES = ("torch", "transformers", "numpy", "ufal.udpipe")


@dataclass
class Job:
    #: The result to be, with all that is known before the run.
    draft: Result
    system: System
    store: Store
    data: TrainingData | None
    test: DataFile
    #: The file that the input is made from: `test`, or the organisers' prediction.
    input: DataFile

    def __getstate__(self) -> dict[str, Any]:
        # The process that trains takes its own keys, in case a plug-in was edited meanwhile.
        return {name: value for name, value in vars(self).items() if name != "specs"}

    @property
    def running(self) -> list[str]:
        return self.system.running(SUPPLIED[self.draft.input])

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        return model_specs(self.system, self.running, self.data, self.draft.seed)

    @property
    def key(self) -> str:
        outputs = [spec.output_key for spec in self.specs.values()]
        return files.digest([outputs, self.running, self.test.sha1, self.input.sha1])

    def stored(self) -> Result | None:
        """The stored result, if running the job would only repeat it."""
        result, prediction = self.store.result(self.draft), self.store.prediction(self.draft)
        if result and result.status == "ok" and result.key == self.key and prediction.exists():
            return result if prediction.stat().st_size == result.prediction_bytes else None
        return None

    def run(self, device: str, listener: Listener) -> Result:
        """Do what is left of the job in this process, and store the result."""
        Trainer(self.store, device, listener).train(self.specs.values())
        with self.store.hold(self.draft.name):
            return self.stored() or self._evaluate(device, listener)

    def _evaluate(self, device: str, listener: Listener) -> Result:
        result = self.draft.model_copy(deep=True)
        result.parser = [name for name in self.running if "head" in self.specs[name].stage.writes][
            -1
        ]
        clock = Stopwatch()
        sentences = self._predict(device, listener)
        result.prediction_cpu_seconds, _ = clock.lap()
        for name, spec in self.specs.items():
            record = self.store.model_record(spec.key) or spec.record(device)
            result.stages[name] = record.model_copy(
                update={"settings": spec.stage.model_dump(mode="json")}
            )
        result.key, result.device = self.key, device
        result.libraries = {"python": platform.python_version()} | {
            name: str(getattr(sys.modules[name], "__version__", ""))
            for name in LIBRARIES
            if name in sys.modules
        }
        listener.status("scoring")
        with blame(f"scoring the output of {result.parser}"):
            return record_prediction(self.store, result, sentences, self.test)

    def _predict(self, device: str, listener: Listener) -> list[TokenList]:
        supplied = SUPPLIED[self.draft.input]
        sentences = read_files([self.input])
        given = (
            raw_text(sentences) if "text" in supplied else [blank(s, supplied) for s in sentences]
        )
        for name in self.running:
            listener.status(f"{name}: annotating the test set")
            spec = self.specs[name]
            with blame(f"predicting with {name}"):
                given = sentences = annotate(
                    spec.stage, spec.load(self.store, device), given, supplied
                )
            gc.collect()
        return sentences


def record_prediction(
    store: Store, result: Result, sentences: list[TokenList], test: DataFile
) -> Result:
    """Score a prediction, and store it with its gold file and the completed `result`."""
    from harness.scoring import check_tree, score_files  # NumPy is slow to import.

    result.data["test"] = test.sha1
    if (
        not store.gold(result).exists()
        or store.gold(result).stat().st_size != test.path.stat().st_size
    ):
        with files.aside(store.gold(result)) as draft:
            shutil.copyfile(test.path, draft)
    path = store.prediction(result)
    # The old counts must never stand beside the new prediction.
    with files.aside(path) as draft:
        conllu.write(draft, sentences)
        store.remove_result(result)
    if result.scoring == "conll18":
        for number, sentence in enumerate(sentences, 1):
            if fault := check_tree(sentence):
                raise HarnessError(f"{describe(sentence, number)} is not a tree: {fault}.")
    scores = score_files(test.path, path, result.scoring)
    result.counts = {
        metric: Count(correct=counts.correct, gold=counts.gold, system=counts.system)
        for metric, counts in scores.items()
    }
    result.sentences, result.non_trees = len(sentences), scores.non_trees
    result.prediction_bytes = path.stat().st_size
    result.finished = datetime.now(UTC).isoformat(timespec="seconds")
    store.add_result(result)
    return result
