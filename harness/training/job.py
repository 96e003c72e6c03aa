"""One run: a system on a treebank, from training to the stored result."""

import gc
import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from conllu import TokenList

from harness import files
from harness.evaluation import score
from harness.evaluation.counts import asks_enhanced
from harness.events import Listener, blame
from harness.recipes.system import SUPPLIED, System
from harness.text.annotating import annotate
from harness.text.layout import number_sentences
from harness.text.spelling import Spelling, training_spellings
from harness.training.epochs import Stopwatch
from harness.training.overlap import overlap_notes, refuse_test_text
from harness.training.parts import Part
from harness.training.protocol import Trainer, folds_left
from harness.workdir.model_specs import MAIN, ModelSpec, model_specs
from harness.workdir.recording import is_intact, record_prediction
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir, has_content
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.sentences import blank
from ud_treebanks.text import raw_text, text_mismatch

LIBRARIES = ("torch", "transformers", "numpy", "ufal.udpipe")


@dataclass
class Job:
    #: The result to be, with all that is known before the run.
    draft: Result
    system: System
    store: Workdir
    parts: Sequence[Part]
    #: The gold file to score against.
    test: DataFile
    #: The file that the input is made from: `test`, or the organisers' prediction.
    input: DataFile
    #: If False, the job only trains its models, and comes to no result.
    scored: bool = True

    def __getstate__(self) -> dict[str, Any]:
        # A plug-in's classes cannot be pickled. The other process makes the same ones anew.
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @property
    def run_spec(self) -> Result:
        return self.draft

    @property
    def running(self) -> list[str]:
        return self.system.running(SUPPLIED[self.draft.input], self.draft.scoring)

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        """Every model of the run, by its stage's name. With several parts that is "parser/2"."""
        specs: dict[str, ModelSpec] = {}
        for number, part in enumerate(self.parts):
            whole = model_specs(self.system, self.running, part.data, self.draft.seed)
            for name, spec in whole.items():
                specs[self._label(name, number)] = (
                    spec if part.fold == MAIN else spec.in_fold(part.fold)
                )
        # A fold's model may train on the tags of the whole training set's tagger.
        keys = {spec.key for spec in specs.values()}
        for spec in [it for own in specs.values() for it in own.with_dependencies()]:
            specs |= {} if spec.key in keys else {f"{spec.name}/all": spec}
        return specs

    @cached_property
    def key(self) -> str:
        outputs = [spec.output_key for spec in self.specs.values()]
        return files.digest([outputs, self.running, self.test.sha1, self.input.sha1])

    @property
    def on_parent(self) -> bool:
        return self.draft.model_treebank not in (None, self.draft.treebank)

    @property
    def words(self) -> int:
        return sum(max((it.words for it in part.data.values()), default=0) for part in self.parts)

    def missing(self) -> list[ModelSpec]:
        return [spec for spec in self.specs.values() if not self.store.model_record(spec.key)]

    def has_folds_left(self) -> bool:
        return any(self.parts[1:] or folds_left(spec, self.store) for spec in self.missing())

    def stored(self) -> Result | None:
        """The stored result, if running the job would only repeat it."""
        # One of format 1 has no ids, but its key tells as much.
        unnamed = self.draft.model_copy(update={"system_id": "", "treebank_id": ""})
        result = self.store.result(self.draft) or self.store.result(unnamed)
        if not result or result.status != "ok" or result.key != self.key or self.missing():
            return None
        declared = {"outside_resources", "group", "task_metrics"}
        if result.model_dump(include=declared) != self.draft.model_dump(include=declared):
            return None
        has_gold = has_content(self.store.gold(result), self.test.sha1)
        return result if has_gold and is_intact(self.store, result) else None

    def run(self, device: str, listener: Listener) -> Result:
        """Do what is left of the job in this process, and store the result."""
        if not self.scored:
            self._trainer(device, listener).train(self.specs.values())
            return self.draft
        for corpus in {path for spec in self.specs.values() for path in spec.corpora()}:
            refuse_test_text(corpus, read_files([self.test]))
        if training := bool(self.missing()):
            self._check_test_set()
            self._trainer(device, listener).train(self.specs.values())
        with self.store.hold(self.draft.name):
            return (None if training else self.stored()) or self._evaluate(device, listener)

    def assist(self, device: str, listener: Listener) -> None:
        """Train those of the job's folds that no other process has taken."""
        specs = list(self.specs.values())
        if self.parts[1:]:
            self._trainer(device, listener).train(specs[::-1])
        else:
            self._trainer(device, listener).train(specs, assisting=True)

    def _label(self, name: str, part: int) -> str:
        return f"{name}/{part + 1}" if self.parts[1:] else name

    def _trainer(self, device: str, listener: Listener) -> Trainer:
        parent = self.draft.model_treebank if self.on_parent else None
        return Trainer(self.store, device, listener, parent)

    def _check_test_set(self) -> None:
        """A faulty gold file should fail now, and not after hours of training."""
        gold, name = read_files([self.test]), str(self.test.path)
        score(gold, gold, self.draft.scoring, (name, name), asks_enhanced(self.draft.task_metrics))

    def _evaluate(self, device: str, listener: Listener) -> Result:
        result = self.draft.model_copy(deep=True)
        *_, parser = (name for name in self.running if "head" in self.system.stages[name].writes)
        result.parser = self._label(parser, 0)
        clock = Stopwatch()
        sentences = self._predict_all(device, listener)
        number_sentences(sentences)
        result.prediction_cpu_seconds, _ = clock.lap()
        for name, spec in self.specs.items():
            spec.check_unchanged()
            now = spec.record(device)
            record = self.store.model_record(spec.key) or now
            result.stages[name] = record.model_copy(update={"settings": now.settings})
        result.key, result.device = self.key, device
        result.libraries = {"python": platform.python_version()} | {
            name: str(getattr(sys.modules[name], "__version__", ""))
            for name in LIBRARIES
            if name in sys.modules
        }
        listener.status("scoring")
        result.notes += self._notes()
        for note in result.notes:
            listener.warn(note)
        with blame(f"scoring the output of {parser}"):
            return record_prediction(self.store, result, sentences, self.test)

    def _notes(self) -> list[str]:
        gold = read_files([self.test])
        apart = [part for part in self.parts if part.fold == MAIN]
        notes = overlap_notes([(part.of(gold), part.data.values()) for part in apart], self.draft)
        spacing = self.draft.input == "raw" and text_mismatch(gold, self.test.path.name)
        return [*notes, spacing] if spacing else notes

    def _predict_all(self, device: str, listener: Listener) -> list[TokenList]:
        given = read_files([self.input])
        predicted = [
            sentence
            for number, part in enumerate(self.parts)
            for sentence in self._predict(part.of(given), number, device, listener)
        ]
        # For raw text the parts follow each other, since a tokenizer chooses its own sentences.
        places = [place for part in self.parts for place in part.sentences]
        if places == sorted(places):
            return predicted
        return [sentence for _, sentence in sorted(zip(places, predicted, strict=True))]

    def _predict(
        self, sentences: list[TokenList], part: int, device: str, listener: Listener
    ) -> list[TokenList]:
        supplied = SUPPLIED[self.draft.input]
        given = (
            raw_text(sentences) if "text" in supplied else [blank(s, supplied) for s in sentences]
        )
        for name in self.running:
            listener.status(f"{name}: annotating the {self.draft.split} set")
            spec = self.specs[self._label(name, part)]
            learnt = training_spellings(spec.data.train if spec.data else [])
            spelling = Spelling(learnt, hides_invisible=False)
            with spec.at_work(f"predicting with {name}"):
                given = sentences = annotate(
                    spec.stage, spec.load(self.store, device, listener), given, supplied, spelling
                )
            gc.collect()
        return sentences
