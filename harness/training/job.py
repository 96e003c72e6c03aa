"""One run: a system on a treebank, from training to the stored result."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from conllu import TokenList

from harness.evaluation import score
from harness.evaluation.counts import asks_enhanced
from harness.events import Listener, blame
from harness.files import has_content
from harness.recipes.system import SUPPLIED, System
from harness.text.layout import number_sentences
from harness.training.epochs import Stopwatch
from harness.training.meter import Meter
from harness.training.overlap import overlap_notes, refuse_test_text
from harness.training.prediction import in_gold_order, predict
from harness.training.protocol import Trainer, folds_left
from harness.training.splits import Part
from harness.workdir.identity import run_key
from harness.workdir.model_specs import MAIN, ModelSpec, model_specs
from harness.workdir.recording import is_intact, record_prediction
from harness.workdir.records import ModelRecord
from harness.workdir.results import Result
from harness.workdir.run import RunSpec
from harness.workdir.workdir import Workdir
from ud_treebanks.copies import copy_key
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.text import check_has_text, text_mismatch

LIBRARIES = ("torch", "transformers", "numpy", "ufal.udpipe")


@dataclass
class Job:
    run_spec: RunSpec
    system: System
    store: Workdir
    parts: Sequence[Part]
    #: The gold file to score against.
    test: DataFile
    #: The file that the input is made from: `test`, or the organisers' prediction.
    input: DataFile
    #: The file that `test` is a part of, if it is.
    whole: DataFile | None = None
    #: If False, the job only trains its models, and comes to no result.
    scored: bool = True

    def __getstate__(self) -> dict[str, Any]:
        # A plug-in's classes cannot be pickled. The other process makes the same ones anew.
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @property
    def running(self) -> list[str]:
        return self.system.running(SUPPLIED[self.run_spec.input], self.run_spec.scoring)

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        """Every model of the run, by its stage's name. With several parts that is "parser/2"."""
        specs: dict[str, ModelSpec] = {}
        for number, part in enumerate(self.parts):
            whole = model_specs(self.system, self.running, part.data, self.run_spec.seed)
            for name, spec in whole.items():
                specs[self._label(name, number)] = (
                    spec if part.fold == MAIN else spec.in_fold(part.fold)
                )
        # A fold's model may train on the tags of the whole training set's tagger.
        keys = {spec.key for spec in specs.values()}
        for needed in [other for spec in specs.values() for other in spec.with_dependencies()]:
            if needed.key not in keys:
                specs[f"{needed.name}/all"] = needed
        return specs

    @cached_property
    def key(self) -> str:
        outputs = [spec.output_key for spec in self.specs.values()]
        return run_key(outputs, self.running, self.test.sha1, self.input.sha1)

    @property
    def on_parent(self) -> bool:
        return self.run_spec.model_treebank not in (None, self.run_spec.treebank)

    @property
    def words(self) -> int:
        return sum(
            max((data.words for data in part.data.values()), default=0) for part in self.parts
        )

    def annotators(self, part: int) -> list[ModelSpec]:
        """The models that predict one of the parts, in the order in which they run."""
        return [self.specs[self._label(name, part)] for name in self.running]

    def is_scored(self, sentence: TokenList) -> bool:
        """Whether a training sentence is a copy of one in the test set."""
        # Under cross-validation every sentence is in turn, and the folds keep copies together.
        return not self._is_in_folds and copy_key(sentence) in self._test_sentences

    @cached_property
    def _test_sentences(self) -> set[str]:
        return set(map(copy_key, read_files([self.whole or self.test])))

    def missing(self) -> list[ModelSpec]:
        return [spec for spec in self.specs.values() if not self.store.model_record(spec.key)]

    def has_folds_left(self) -> bool:
        return any(self.parts[1:] or folds_left(spec, self.store) for spec in self.missing())

    def stored(self) -> Result | None:
        """The stored result, if running the job would only repeat it."""
        result = self.store.result(self.run_spec)
        if not result or result.status != "ok" or result.key != self.key:
            return None
        # A co-author's result stands until there are models here, whose scores may be others.
        if bool(self.missing()) != bool(result.merged_from):
            return None
        declared = ("outside_resources", "group", "task_metrics")
        if any(getattr(result, name) != getattr(self.run_spec, name) for name in declared):
            return None
        has_gold = has_content(self.store.gold(result), self.test.sha1)
        return result if has_gold and is_intact(self.store, result) else None

    def run(self, device: str, listener: Listener) -> Result:
        """Do what is left of the job in this process, and store the result."""
        if not self.scored:
            self._trainer(device, listener).train(self.specs.values())
            return Result.of(self.run_spec)
        self._refuse_leaks()
        if training := bool(self.missing()):
            self._check_test_set()
            self._trainer(device, listener).train(self.specs.values())
        with self.store.hold(self.run_spec.name):
            return (None if training else self.stored()) or self._evaluate(device, listener)

    def assist(self, device: str, listener: Listener) -> None:
        """Train those of the job's folds that no other process has taken."""
        specs = list(self.specs.values())
        if self.parts[1:]:
            self._trainer(device, listener).train(specs[::-1])
        else:
            self._trainer(device, listener).train(specs, assisting=True)

    def _label(self, name: str, part: int) -> str:
        return f"{name}/{part + 1}" if self._is_in_folds else name

    @property
    def _is_in_folds(self) -> bool:
        """Under `--limit`, only one fold may be left."""
        return bool(self.parts[1:] or self.run_spec.folds or self.parts[0].fold != MAIN)

    def _trainer(self, device: str, listener: Listener) -> Trainer:
        parent = self.run_spec.model_treebank if self.on_parent else None
        return Trainer(self.store, device, listener, parent)

    def _refuse_leaks(self) -> None:
        """Stop before training if the system would be given the answers."""
        for corpus in {path for spec in self.specs.values() for path in spec.corpora()}:
            refuse_test_text(corpus, read_files([self.test]))
        if self.run_spec.is_own and self.run_spec.input == "raw":
            check_has_text(read_files([self.test]), self.run_spec.treebank)

    def _check_test_set(self) -> None:
        """A faulty gold file should fail now, and not after hours of training."""
        gold, name = read_files([self.test]), str(self.test.path)
        score(
            gold,
            gold,
            self.run_spec.scoring,
            (name, name),
            asks_enhanced(self.run_spec.task_metrics),
        )

    def _evaluate(self, device: str, listener: Listener) -> Result:
        *_, parser = (name for name in self.running if "head" in self.system.stages[name].writes)
        clock, meter = Stopwatch(), Meter(self.store.cache)
        sentences = self._predict(device, listener, meter)
        seconds, _ = clock.lap()
        stages = {name: self._record(spec, device) for name, spec in self.specs.items()}
        listener.status("scoring")
        notes = [*self.run_spec.notes, *self._notes()]
        for note in notes:
            listener.warn(note)
        result = Result.of(
            self.run_spec,
            key=self.key,
            stages=stages,
            parser=self._label(parser, 0),
            prediction_cpu_seconds=seconds,
            annotating=meter.record(device),
            usage=meter.usage,
            device=device,
            libraries=_library_versions(),
            notes=notes,
        )
        with blame(f"scoring the output of {parser}"):
            return record_prediction(self.store, result, sentences, self.test)

    def _predict(self, device: str, listener: Listener, meter: Meter) -> list[TokenList]:
        given, supplied = read_files([self.input]), SUPPLIED[self.run_spec.input]
        predicted = []
        for number, part in enumerate(self.parts):
            predicted += predict(
                self.annotators(number),
                part.of(given),
                supplied,
                self.store,
                device,
                listener,
                self.run_spec,
                meter,
                self.is_scored,
            )
        sentences = in_gold_order(self.parts, predicted)
        number_sentences(sentences)
        return sentences

    def _record(self, spec: ModelSpec, device: str) -> ModelRecord:
        """A model's stored record, with the prediction settings of this run."""
        spec.check_unchanged()
        expected = spec.record(device)
        record = self.store.model_record(spec.key) or expected
        return record.model_copy(update={"settings": expected.settings})

    def _notes(self) -> list[str]:
        gold, run = read_files([self.test]), self.run_spec
        scored = [(part.of(gold), part.data.values()) for part in self.parts if part.fold == MAIN]
        notes = overlap_notes(scored, run)
        if run.input == "raw" and (spacing := text_mismatch(gold, self.test.path.name)):
            notes.append(spacing)
        notes += filter(None, (self.system.stages[name].caveat for name in self.running))
        return notes


def _library_versions() -> dict[str, str]:
    loaded = [name for name in LIBRARIES if name in sys.modules]
    versions = {name: str(getattr(sys.modules[name], "__version__", "")) for name in loaded}
    return {"python": platform.python_version()} | versions
