"""The training protocol, the same for every system: dev set, held-out split or five folds.

Work is cut into parts (a fold, or a model's main training), each under its own lock. Any number of
processes can therefore train towards the same models: each takes whichever part is free.
"""

import gc
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import mean

from conllu import TokenList

from harness import files
from harness.annotation import annotate
from harness.contract import EpochStage, FitStage
from harness.epochs import Checkpoint, Stopwatch, train_epochs
from harness.errors import HarnessError
from harness.events import Listener, blame
from harness.models import ModelSpec, read_files
from harness.results import ModelRecord
from harness.store import Store
from treebanks.folds import folds, holdout
from treebanks.sentences import blank, words

FOLDS = 5
MAIN = "main"


def fold_names(spec: ModelSpec) -> list[str]:
    """The folds that must run before the model itself can train."""
    stage = spec.stage
    if isinstance(stage, EpochStage) and spec.data and not spec.data.dev and not stage.holdout:
        return [f"fold-{number}" for number in range(1, FOLDS + 1)]
    return []


@dataclass(frozen=True)
class Trainer:
    store: Store
    device: str
    listener: Listener

    def train(self, specs: Iterable[ModelSpec]) -> None:
        """Return when all these models, which include their dependencies, are in the store."""
        while missing := [spec for spec in specs if not self.store.model_record(spec.key)]:
            if not any(self._try(spec, part) for spec, part in self._ready(missing)):
                self.listener.status(f"{missing[0].name}: waiting for another job")
                time.sleep(0.5)

    def _ready(self, missing: list[ModelSpec]) -> Iterator[tuple[ModelSpec, str]]:
        unfinished = {spec.key for spec in missing}
        for spec in missing:
            if unfinished.isdisjoint(other.key for other in (*spec.needs, *spec.taggers)):
                left = [name for name in fold_names(spec) if not self._fold(spec, name).finished]
                yield from ((spec, part) for part in left or [MAIN])

    def _fold(self, spec: ModelSpec, name: str) -> Checkpoint:
        return Checkpoint.read(self.store.training(spec.key) / name)

    def _try(self, spec: ModelSpec, part: str) -> bool:
        """Train a part, unless another process is at it."""
        with self.store.claim(f"{spec.key}.{part}") as claimed:
            if not claimed:
                return False
            # It may have been finished between looking and locking.
            if (part != MAIN and self._fold(spec, part).finished) or self.store.model_record(
                spec.key
            ):
                return True
            with blame(f"training {spec.name}"):
                self._train(spec, part)
        gc.collect()
        return True

    def _train(self, spec: ModelSpec, part: str) -> None:
        stage, clock = spec.stage, Stopwatch()
        folder = self.store.training(spec.key) / part
        record = spec.record(self.device)
        record.threads = int(os.environ.get("OMP_NUM_THREADS") or 0) or None
        if isinstance(stage, EpochStage):
            state = self._train_epochs(spec, stage, part, record, clock)
            if part == MAIN:
                self.store.add_model(record, folder / f"best-{state.best}")
            return
        files.remove(folder)
        folder.mkdir(parents=True)
        if isinstance(stage, FitStage):
            self.listener.note(f"{spec.name}: training")
            train, dev = self._data(spec, stage.holdout)
            stage.fit(train, dev, folder, spec.context(self.store, self.device, self.listener.done))
            record.cpu_seconds, record.wall_seconds = clock.lap()
            self.listener.note(f"{spec.name}: trained in {record.wall_seconds:.0f} s")
        self.store.add_model(record, folder)

    def _train_epochs(
        self, spec: ModelSpec, stage: EpochStage, part: str, record: ModelRecord, clock: Stopwatch
    ) -> Checkpoint:
        """Train one fold, or the model itself, whose story is then added to `record`."""
        label = spec.name if part == MAIN else f"{spec.name}, {part.replace('-', ' ')}"
        self.listener.status(f"{label}: preparing")
        train, dev = self._data(spec, stage.holdout)
        names, epochs = fold_names(spec), stage.max_epochs
        done: list[Checkpoint] = []
        if part != MAIN:
            splits = folds(train, FOLDS, spec.seed)
            # With under five sentences there are fewer splits, and some serve twice.
            train, dev = splits[names.index(part) % len(splits)]
        elif names:
            done = [self._fold(spec, name) for name in names]
            record.fold_epochs = [fold.best for fold in done]
            record.fold_curves = [fold.curve for fold in done]
            epochs = round(mean(record.fold_epochs))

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
            self.store.training(spec.key) / part,
            spec.context(self.store, self.device, self.listener.done),
            epochs=epochs,
            export=part == MAIN,
            clock=clock,
            on_epoch=on_epoch,
        )
        record.epochs, record.curve, record.metric = state.best, state.curve, stage.metric
        record.cpu_seconds = sum(each.cpu_seconds for each in [*done, state])
        record.wall_seconds = sum(each.wall_seconds for each in [*done, state])
        return state

    def _data(self, spec: ModelSpec, share: float) -> tuple[list[TokenList], list[TokenList]]:
        """The training and dev sentences, with tags as the stage asks for them."""
        assert spec.data
        train, dev = read_files(spec.data.train), read_files(spec.data.dev)
        if not train:
            raise HarnessError(f"{spec.data.train[0].path} has no sentences.")
        if spec.taggers:
            self._retag(spec, train + dev)
        return (train, dev) if dev else holdout(train, share, spec.seed)

    def _retag(self, spec: ModelSpec, sentences: list[TokenList]) -> None:
        tagged = [blank(sentence, ()) for sentence in sentences]
        for tagger in spec.taggers:
            with blame(f"tagging with {tagger.name}"):
                annotate(tagger.stage, tagger.load(self.store, self.device), tagged, {"form"})
        columns = set(spec.stage.reads) - set(spec.stage.writes) - {"form"}
        for sentence, source in zip(sentences, tagged, strict=True):
            for word, values in zip(words(sentence), words(source), strict=True):
                word.update({column: values[column] for column in columns})
