"""The training protocol, the same for every system: dev set, held-out split or five folds.

Work is cut into parts (a fold, or a model's main training), each under its own lock. Any number of
processes can therefore train towards the same models: each takes whichever part is free.
"""

import gc
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean

from conllu import TokenList

from harness import hardware
from harness.annotation import annotate
from harness.contract import Context, EpochStage, FitStage, Learner
from harness.events import Listener
from harness.text.spelling import save_spellings
from harness.training.epochs import Checkpoint, Stopwatch, train_epochs
from harness.training.examples import read_examples
from harness.training.meter import Meter
from harness.workdir.model_specs import MAIN, ModelSpec
from harness.workdir.models import Store
from harness.workdir.records import ModelRecord
from ud_treebanks.conllu import line_of
from ud_treebanks.files import remove
from ud_treebanks.sentences import blank, words

FOLDS = 5
FOLD_NAMES = [f"fold-{number}" for number in range(1, FOLDS + 1)]
#: The share that serves as dev where there can be no folds: of borrowed or of joint sentences.
DEFAULT_HOLDOUT = 0.1

#: Dev sentences by treebank under joint training, and otherwise under "".
DevSets = dict[str, list[TokenList]]


def fold_names(spec: ModelSpec) -> list[str]:
    """The folds that must run before the model itself can train."""
    stage, data = spec.stage, spec.data
    if isinstance(stage, EpochStage) and data and data.train and not (data.dev or stage.holdout):
        return FOLD_NAMES if spec.part == MAIN and not data.joint_treebanks else []
    return []


def folds_left(spec: ModelSpec, store: Store) -> list[str]:
    folder = store.training(spec.key)
    return [name for name in fold_names(spec) if not Checkpoint.read(folder / name).finished]


@dataclass(frozen=True)
class Trainer:
    store: Store
    device: str
    listener: Listener
    #: The parent, if the job trains a parent's models. Its dev scores must not pass for the job's.
    parent: str | None = None

    def train(self, specs: Collection[ModelSpec], assisting: bool = False) -> None:
        """Return when all these models, which include their dependencies, are in the store.

        An assistant returns sooner: when every fold is done or in another process's hands.
        """
        while missing := [spec for spec in specs if not self.store.model_record(spec.key)]:
            keys = {spec.key for spec in missing}
            ready = [s for s in missing if keys.isdisjoint(o.key for o in (*s.needs, *s.taggers))]
            if any(self._try(part) for spec in ready for part in self._parts(spec, assisting)):
                continue
            if assisting and all(spec in ready for spec in missing if fold_names(spec)):
                return
            self.listener.status(f"{self._name(missing[0])}: waiting for another job")
            time.sleep(0.5)

    def _name(self, spec: ModelSpec) -> str:
        name = f"{spec.name} of {self.parent}" if self.parent else spec.name
        return name if spec.part == MAIN else f"{name}, {spec.part.replace('-', ' ')}"

    def _parts(self, spec: ModelSpec, assisting: bool) -> list[ModelSpec]:
        """What can be trained now towards a model: its folds, or else the model itself."""
        left = [replace(spec, part=name) for name in folds_left(spec, self.store)]
        return left or ([] if assisting else [spec])

    def _try(self, spec: ModelSpec) -> bool:
        """Train a model, unless another process is at it."""
        with self.store.claim(spec.key if spec.part != MAIN else f"{spec.key}.{MAIN}") as claimed:
            if claimed and self._is_due(spec):
                name = self._name(spec)
                if spec.part == MAIN and self.store.model(spec.key).parent.exists():
                    self.listener.warn(f"the stored {name} is damaged, and is trained again")
                with spec.at_work(f"training {name}"):
                    self._train(spec)
                gc.collect()
        return claimed

    def _is_due(self, spec: ModelSpec) -> bool:
        """Whether a model still needs training. Another process may just have finished it."""
        # The folds are looked at first, since storing the whole model removes them.
        left, awaited = folds_left(spec, self.store), self._is_awaited(spec)
        return awaited or not (left or self.store.model_record(spec.key))

    def _is_awaited(self, spec: ModelSpec) -> bool:
        """Whether this is a fold that has yet to tell the whole model how long to train."""
        whole = replace(spec, part=MAIN)
        return spec.part in folds_left(whole, self.store) and not self.store.model_record(whole.key)

    def _train(self, spec: ModelSpec) -> None:
        stage, clock = spec.stage, Stopwatch()
        owner = replace(spec, part=MAIN) if self._is_awaited(spec) else spec
        folder = self.store.training(owner.key) / spec.part
        record = spec.record(self.device)
        spec.check_unchanged()
        if isinstance(stage, EpochStage):
            state = self._train_epochs(spec, stage, folder, record, clock)
            folder /= f"best-{state.best}"
        else:
            remove(folder)
            folder.mkdir(parents=True)
        if isinstance(stage, FitStage) and spec.data:
            self.listener.note(f"{self._name(spec)}: training")
            train, dev_sets = self._sentences(spec, stage.holdout)
            dev = [sentence for sentences in dev_sets.values() for sentence in sentences]
            meter = Meter(self.store.cache)
            with meter.measuring():
                stage.fit(train, dev, folder, spec.context(self.store, self.device, self.listener))
            spec.check_unchanged()
            record.cpu_seconds, record.wall_seconds = clock.lap()
            # What a stage reads of the models that it needs was paid for in their training.
            record.from_cache = meter.from_cache and not spec.needs
            record.processors = [hardware.processor(self.device) or ""]
            self.listener.note(f"{self._name(spec)}: trained in {record.wall_seconds:.0f} s")
        if folder.is_dir():  # A finished fold's checkpoint need not hold its model.
            record.threads, record.peak_memory = hardware.stated_threads(), hardware.peak_memory()
            save_spellings(spec.data.train if spec.data else [], folder)
            self.store.add_model(record, folder)

    def _train_epochs(
        self,
        spec: ModelSpec,
        stage: EpochStage,
        folder: Path,
        record: ModelRecord,
        clock: Stopwatch,
    ) -> Checkpoint:
        """Train from the checkpoint in `folder`, and add the story to `record`."""
        label, epochs = self._name(spec), stage.max_epochs
        self.listener.status(f"{label}: preparing")
        train, dev = self._sentences(spec, stage.holdout)
        if (folder / "state.json").exists() and not Checkpoint.read(folder).curve:
            self.listener.warn(f"the checkpoint of {label} is damaged, so it starts afresh")
        done = [Checkpoint.read(folder.with_name(name)) for name in fold_names(spec)]
        if done:
            record.fold_epochs = [fold.best for fold in done]
            record.fold_curves = [fold.curve for fold in done]
            epochs = round(mean(record.fold_epochs))

        context = spec.context(self.store, self.device, self.listener)

        def on_epoch(state: Checkpoint) -> None:
            last = state.curve[-1]
            line = f"{label}: epoch {len(state.curve)}/{epochs}, loss {last.loss:.4g}"
            if last.dev is not None:
                line += f", dev {stage.metric} {last.dev:.2f} (best: epoch {state.best})"
            self.listener.note(f"{line}, {state.wall_seconds:.0f} s")

        state = train_epochs(
            stage,
            train,
            dev,
            folder,
            # Each fold would warn of the same things as the whole model, with counts of its own.
            context if spec.part == MAIN else replace(context, warn=lambda text: None),
            epochs=epochs,
            clock=clock,
            before_saving=spec.check_unchanged,
            on_epoch=on_epoch,
        )
        if stage.confidences and spec.part == MAIN:
            best = folder / f"best-{state.best}"
            stage.calibrate(best, self._held_out(spec, stage, best, dev, context))
            state.cpu_seconds += clock.lap()[0]
        record.epochs, record.curve, record.metric = state.best, state.curve, stage.metric
        record.cpu_seconds = sum(each.cpu_seconds for each in [*done, state])
        record.wall_seconds = sum(each.wall_seconds for each in [*done, state])
        record.processors = sorted(
            {name for each in [*done, state] for name in each.processors or [""]}
        )
        return state

    def _held_out(
        self, spec: ModelSpec, stage: EpochStage, best: Path, dev: DevSets, context: Context
    ) -> Iterator[tuple[Learner, list[TokenList]]]:
        """The trained model or those of its folds, each with sentences that it did not learn."""
        for treebank, sentences in dev.items():
            learner = stage.load(best, context)
            if treebank:
                learner.use_treebank(treebank)
            yield learner, sentences
        for name in fold_names(spec):
            fold = replace(spec, part=name)
            if self.store.model_record(fold.key):
                learner = stage.load(self.store.model(fold.key), context)
                yield learner, self._sentences(fold, stage.holdout)[1].get("", [])

    def _sentences(self, spec: ModelSpec, share: float) -> tuple[list[TokenList], DevSets]:
        """A model's training and dev sentences, with tags as the stage asks for them."""
        data = spec.data
        assert data
        read = partial(read_examples, stage=spec.stage, warn=self.listener.warn)
        if data.joint_treebanks and isinstance(spec.stage, EpochStage):
            share = share or DEFAULT_HOLDOUT
        own = [(source, read(source.train), read(source.dev)) for source in data.main]
        borrowed = [
            sentence
            for source in data.borrowed
            for sentence in data.draw(source, read(source.train), spec.seed)
        ]
        has_dev = any(dev for _, _, dev in own)
        epoch: list[TokenList] = []
        dev_sets: DevSets = {}
        for source, train, dev in own:
            if spec.taggers:
                self._retag(spec, train + dev + borrowed, source.treebank)
            if spec.part != MAIN:
                train, dev = _fold(spec, train, dev)
            # Where some treebanks have dev sets, the others keep all their sentences to train on.
            if train and not (dev or has_dev):
                train, dev = data.holdout(train, share, spec.seed)
            elif not (train or dev):
                borrowed, dev = data.holdout(borrowed, share or DEFAULT_HOLDOUT, spec.seed)
            epoch += data.draw(source, train, spec.seed)
            if dev:
                dev_sets[source.treebank if data.joint_treebanks else ""] = dev
        return epoch + borrowed, dev_sets

    def _retag(self, spec: ModelSpec, sentences: list[TokenList], treebank: str) -> None:
        tagged = [blank(sentence, ()) for sentence in sentences]
        for tagger in spec.taggers:
            with tagger.at_work(f"tagging with {tagger.name}"):
                model = tagger.load(self.store, self.device, treebank=treebank)
                annotate(tagger.stage, model, tagged, {"form"})
        columns = set(spec.stage.reads) - set(spec.stage.writes) - {"form"}
        for sentence, source in zip(sentences, tagged, strict=True):
            for word, values in zip(words(sentence), words(source), strict=True):
                word.update({column: values[column] for column in columns})


def _fold(
    spec: ModelSpec, train: list[TokenList], dev: list[TokenList]
) -> tuple[list[TokenList], list[TokenList]]:
    """The training and dev sentences of a fold's model, given those of the whole model."""
    assert spec.data
    # The folds are of the whole file, and so the same for stages that leave some of it out.
    splits = spec.data.folds(FOLDS, spec.seed)
    # With under five sentences there are fewer splits, and some serve twice.
    held_out = {*map(_place, splits[FOLD_NAMES.index(spec.part) % len(splits)][1])}
    if fold_names(replace(spec, part=MAIN)):
        dev = [sentence for sentence in train if _place(sentence) in held_out]
    return [sentence for sentence in train if _place(sentence) not in held_out], dev


def _place(sentence: TokenList) -> tuple[int | None, str]:
    return line_of(sentence), sentence[0]["form"]
