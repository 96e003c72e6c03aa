"""The training protocol, the same for every system: dev set, held-out split or five folds.

Work is cut into parts (a fold, or a model's main training), each under its own lock. Any number of
processes can therefore train towards the same models: each takes whichever part is free.
"""

import gc
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from statistics import mean

from conllu import TokenList

from harness import hardware
from harness.annotation import annotate
from harness.contract import EpochStage, FitStage
from harness.events import Listener, blame
from harness.store.folder import Store
from harness.store.records import ModelRecord
from harness.training.epochs import Checkpoint, Stopwatch, train_epochs
from harness.training.examples import read_examples
from harness.training.model_specs import ModelSpec
from ud_treebanks.files import remove
from ud_treebanks.folds import folds, holdout
from ud_treebanks.sentences import blank, copy, words

FOLDS = 5
MAIN = "main"
#: The share of the borrowed sentences that serves as dev for a treebank with none of its own.
BORROWED_HOLDOUT = 0.1


def fold_names(spec: ModelSpec) -> list[str]:
    """The folds that must run before the model itself can train."""
    stage, data = spec.stage, spec.data
    if isinstance(stage, EpochStage) and data and data.train and not (data.dev or stage.holdout):
        return [f"fold-{number}" for number in range(1, FOLDS + 1)]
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
            ready = [s for s in missing if not any(o in missing for o in (*s.needs, *s.taggers))]
            if any(
                self._try(spec, part)
                for spec in ready
                for part in folds_left(spec, self.store) or ([] if assisting else [MAIN])
            ):
                continue
            if assisting and all(spec in ready for spec in missing if fold_names(spec)):
                return
            self.listener.status(f"{self._name(missing[0])}: waiting for another job")
            time.sleep(0.5)

    def _name(self, spec: ModelSpec) -> str:
        return f"{spec.name} of {self.parent}" if self.parent else spec.name

    def _try(self, spec: ModelSpec, part: str) -> bool:
        """Train a part, unless another process is at it."""
        with self.store.claim(f"{spec.key}.{part}") as claimed:
            # It may have been finished between looking and locking. The folds are looked at first,
            # since storing the model removes them.
            left = folds_left(spec, self.store) or [MAIN]
            if claimed and part in left and not self.store.model_record(spec.key):
                name = self._name(spec)
                if part == MAIN and self.store.model(spec.key).parent.exists():
                    self.listener.warn(f"the stored {name} is damaged, and is trained again")
                with blame(f"training {name}"):
                    self._train(spec, part)
                gc.collect()
        return claimed

    def _train(self, spec: ModelSpec, part: str) -> None:
        stage, clock = spec.stage, Stopwatch()
        folder = self.store.training(spec.key) / part
        record = spec.record(self.device)
        if isinstance(stage, EpochStage):
            state = self._train_epochs(spec, stage, part, record, clock)
            folder /= f"best-{state.best}"
        else:
            remove(folder)
            folder.mkdir(parents=True)
        if isinstance(stage, FitStage):
            self.listener.note(f"{self._name(spec)}: training")
            train, dev = self._sentences(spec, stage.holdout, MAIN)
            stage.fit(train, dev, folder, spec.context(self.store, self.device, self.listener))
            record.cpu_seconds, record.wall_seconds = clock.lap()
            self.listener.note(f"{self._name(spec)}: trained in {record.wall_seconds:.0f} s")
        if part == MAIN:
            record.threads, record.peak_memory = hardware.stated_threads(), hardware.peak_memory()
            self.store.add_model(record, folder)

    def _train_epochs(
        self, spec: ModelSpec, stage: EpochStage, part: str, record: ModelRecord, clock: Stopwatch
    ) -> Checkpoint:
        """Train one fold, or the model itself, whose story is then added to `record`."""
        label = self._name(spec) + ("" if part == MAIN else f", {part.replace('-', ' ')}")
        self.listener.status(f"{label}: preparing")
        train, dev = self._sentences(spec, stage.holdout, part)
        folder, epochs = self.store.training(spec.key), stage.max_epochs
        if (folder / part / "state.json").exists() and not Checkpoint.read(folder / part).curve:
            self.listener.warn(f"the checkpoint of {label} is damaged, so it starts afresh")
        done = [Checkpoint.read(folder / name) for name in fold_names(spec) if part == MAIN]
        if done:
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
            folder / part,
            spec.context(self.store, self.device, self.listener),
            epochs=epochs,
            export=part == MAIN,
            clock=clock,
            on_epoch=on_epoch,
        )
        record.epochs, record.curve, record.metric = state.best, state.curve, stage.metric
        record.cpu_seconds = sum(each.cpu_seconds for each in [*done, state])
        record.wall_seconds = sum(each.wall_seconds for each in [*done, state])
        return state

    def _sentences(
        self, spec: ModelSpec, share: float, part: str
    ) -> tuple[list[TokenList], list[TokenList]]:
        """The training and dev sentences of a part, with tags as the stage asks for them."""
        data = spec.data
        assert data
        read = partial(read_examples, stage=spec.stage, warn=self.listener.warn)
        own, dev = read(data.train), read(data.dev)
        borrowed = [
            s for sample in data.borrowed for s in sample.draw(read(sample.files), spec.seed)
        ]
        if spec.taggers:
            self._retag(spec, own + dev + borrowed)
        if part != MAIN:
            splits = folds(own, FOLDS, spec.seed)
            # With under five sentences there are fewer splits, and some serve twice.
            own, dev = splits[fold_names(spec).index(part) % len(splits)]
        elif own and not dev:
            own, dev = holdout(own, share, spec.seed)
        elif not dev:
            borrowed, dev = holdout(borrowed, share or BORROWED_HOLDOUT, spec.seed)
        repeats = [copy(sentence) for sentence in own * (data.repeat - 1)]
        return own + repeats + borrowed, dev

    def _retag(self, spec: ModelSpec, sentences: list[TokenList]) -> None:
        tagged = [blank(sentence, ()) for sentence in sentences]
        for tagger in spec.taggers:
            with blame(f"tagging with {tagger.name}"):
                annotate(tagger.stage, tagger.load(self.store, self.device), tagged, {"form"})
        columns = set(spec.stage.reads) - set(spec.stage.writes) - {"form"}
        for sentence, source in zip(sentences, tagged, strict=True):
            for word, values in zip(words(sentence), words(source), strict=True):
                word.update({column: values[column] for column in columns})
