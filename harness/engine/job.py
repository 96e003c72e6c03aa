"""One run: a system on a treebank, from training to the stored result."""

import gc
import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from conllu import TokenList

from harness.annotation import annotate
from harness.events import Listener, blame
from harness.recipes.system import SUPPLIED, System
from harness.runs.recording import record_prediction
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import score
from harness.store import files
from harness.training.epochs import Stopwatch
from harness.training.model_specs import ModelSpec, model_specs
from harness.training.protocol import Trainer, folds_left
from harness.training.training_sets import TrainingData
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.files import has_blob_id
from ud_treebanks.sentences import blank
from ud_treebanks.text import raw_text

LIBRARIES = ("torch", "transformers", "numpy", "ufal.udpipe")


@dataclass
class Job:
    #: The result to be, with all that is known before the run.
    draft: Result
    system: System
    store: Workdir
    #: What each stage that trains is trained on.
    data: Mapping[str, TrainingData]
    test: DataFile
    #: The file that the input is made from: `test`, or the organisers' prediction.
    input: DataFile

    def __getstate__(self) -> dict[str, Any]:
        # The process that trains takes its own keys, in case a plug-in was edited meanwhile.
        return {name: value for name, value in vars(self).items() if name != "specs"}

    @property
    def running(self) -> list[str]:
        return self.system.running(SUPPLIED[self.draft.input], self.draft.scoring)

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        return model_specs(self.system, self.running, self.data, self.draft.seed)

    @property
    def key(self) -> str:
        outputs = [spec.output_key for spec in self.specs.values()]
        return files.digest([outputs, self.running, self.test.sha1, self.input.sha1])

    @property
    def on_parent(self) -> bool:
        return self.draft.model_treebank not in (None, self.draft.treebank)

    @property
    def words(self) -> int:
        return max((data.words for data in self.data.values()), default=0)

    def missing(self) -> list[ModelSpec]:
        return [spec for spec in self.specs.values() if not self.store.model_record(spec.key)]

    def has_folds_left(self) -> bool:
        return any(folds_left(spec, self.store) for spec in self.missing())

    def stored(self) -> Result | None:
        """The stored result, if running the job would only repeat it."""
        result = self.store.result(self.draft)
        if not result or result.status != "ok" or result.key != self.key or self.missing():
            return None
        if result.outside_resources != self.draft.outside_resources:
            return None
        prediction = self.store.prediction(result)
        whole = prediction.exists() and prediction.stat().st_size == result.prediction_bytes
        return result if whole and has_blob_id(self.store.gold(result), self.test.sha1) else None

    def run(self, device: str, listener: Listener) -> Result:
        """Do what is left of the job in this process, and store the result."""
        if training := bool(self.missing()):
            self._check_test_set()
            self._trainer(device, listener).train(self.specs.values())
        with self.store.hold(self.draft.name):
            return (None if training else self.stored()) or self._evaluate(device, listener)

    def assist(self, device: str, listener: Listener) -> None:
        """Train those of the job's folds that no other process has taken."""
        self._trainer(device, listener).train(self.specs.values(), assisting=True)

    def _trainer(self, device: str, listener: Listener) -> Trainer:
        parent = self.draft.model_treebank if self.on_parent else None
        return Trainer(self.store, device, listener, parent)

    def _check_test_set(self) -> None:
        """A faulty gold file should fail now, and not after hours of training."""
        gold, name = read_files([self.test]), str(self.test.path)
        score(gold, gold, self.draft.scoring, (name, name))

    def _evaluate(self, device: str, listener: Listener) -> Result:
        result = self.draft.model_copy(deep=True)
        *_, result.parser = (n for n in self.running if "head" in self.specs[n].stage.writes)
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
