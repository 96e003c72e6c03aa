"""Training an epoch at a time, with a checkpoint after each."""

import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean

from conllu import TokenList
from pydantic import BaseModel, ValidationError

from harness import files, hardware
from harness.contract import Context, EpochStage
from harness.errors import HarnessError
from harness.training.stopping import DevSet, has_stalled
from harness.workdir.records import Epoch
from ud_treebanks.files import atomic_write, remove


class Stopwatch:
    """CPU time, child processes included, and wall time."""

    def __init__(self) -> None:
        self.last = self._now()

    def lap(self) -> tuple[float, float]:
        """The CPU and wall seconds since the last lap."""
        (cpu, wall), self.last = self.last, self._now()
        return self.last[0] - cpu, self.last[1] - wall

    @staticmethod
    def _now() -> tuple[float, float]:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system, time.monotonic()


class Checkpoint(BaseModel):
    """The state of one fold, or of the main training. Writing it commits an epoch."""

    curve: list[Epoch] = []
    best: int = 0
    finished: bool = False
    cpu_seconds: float = 0
    wall_seconds: float = 0
    #: As in `ModelRecord`.
    processors: list[str] = []
    #: The sizes of the files in each subfolder that this state relies on.
    folders: dict[str, dict[str, int]] = {}
    #: Their checksums, likewise.
    checksums: dict[str, dict[str, str]] = {}

    @classmethod
    def read(cls, folder: Path) -> "Checkpoint":
        """The state in `folder`; that of a fresh start if it is missing or damaged."""
        try:
            state = cls.model_validate_json((folder / "state.json").read_bytes())
            whole = all(
                sizes.items() <= files.sizes(folder / name).items()
                and files.intact(folder / name, state.checksums.get(name, {}))
                for name, sizes in state.folders.items()
            )
        except (FileNotFoundError, ValidationError):
            return cls()
        return state if whole else cls()

    def write(self, folder: Path) -> None:
        files.write_text(folder / "state.json", self.model_dump_json())
        for path in folder.iterdir():
            if path.name not in {"state.json", *self.folders}:
                remove(path)

    def keep(self, folder: Path, write: Callable[[Path], None]) -> None:
        """Write a subfolder named "<kind>-<epoch>", to replace the last one of its kind."""
        with atomic_write(folder) as temporary:
            temporary.mkdir()
            write(temporary)
        self.drop(folder.name.partition("-")[0])
        self.folders[folder.name] = files.sizes(folder)
        self.checksums[folder.name] = files.checksums(folder)

    def drop(self, kind: str) -> None:
        self.folders = {name: s for name, s in self.folders.items() if not name.startswith(kind)}
        self.checksums = {name: s for name, s in self.checksums.items() if name in self.folders}


def train_epochs(
    stage: EpochStage,
    train: list[TokenList],
    dev: Mapping[str, list[TokenList]],
    folder: Path,
    context: Context,
    *,
    epochs: int,
    clock: Stopwatch,
    before_saving: Callable[[], None],
    on_epoch: Callable[[Checkpoint], None],
) -> Checkpoint:
    """Train from the checkpoint in `folder` until `dev` stops improving, or for `epochs`.

    `dev` has each treebank's sentences under joint training, and the mean of their scores counts.
    Otherwise its one key is "". The best epoch's model (the last one's, with no `dev`) is left in
    "best-<epoch>".
    """
    state = Checkpoint.read(folder)
    if state.finished:
        return state
    stage = _with_default_prediction(stage)
    dev_sets = [DevSet(stage, gold, context.seed, treebank) for treebank, gold in dev.items()]
    if state.curve:
        learner = stage.load(folder / f"latest-{len(state.curve)}", context)
    else:
        learner = stage.create(train, context)
    while not state.finished:
        epoch = len(state.curve) + 1
        loss = _finite(learner.train_epoch(train, epoch), "loss", epoch)
        score = None
        if dev_sets:
            score = fmean(_finite(each.score(learner), "dev loss", epoch) for each in dev_sets)
            if not state.best or dev_sets[0].better(score, state.curve[state.best - 1].dev):
                state.best = epoch
        elif epoch == epochs:
            state.best = epoch
        state.curve.append(Epoch(loss=loss, dev=score))
        stalled = bool(dev) and has_stalled(stage, epoch, state.best)
        state.finished = stalled or epoch == epochs
        before_saving()
        if state.best == epoch:
            state.keep(folder / f"best-{epoch}", learner.export)
        if state.finished:
            state.drop("latest")
        else:
            state.keep(folder / f"latest-{epoch}", learner.save)
        cpu, wall = clock.lap()
        earlier = state.processors or ([""] if state.cpu_seconds else [])
        state.processors = sorted({*earlier, hardware.processor(context.device) or ""})
        state.cpu_seconds += cpu
        state.wall_seconds += wall
        state.write(folder)
        on_epoch(state)
    return state


def _with_default_prediction(stage: EpochStage) -> EpochStage:
    """The stage with the defaults of its prediction settings.

    Prediction settings are not in a model's key, so they must not choose its best epoch.
    """
    fields = type(stage).model_fields
    defaults = {
        name: fields[name].get_default(call_default_factory=True)
        for name in stage.prediction_settings
        if not fields[name].is_required()
    }
    return stage.model_copy(update=defaults)


def _finite(value: float, name: str, epoch: int) -> float:
    if value is None:
        raise HarnessError(f"the {name} of epoch {epoch} is None; return it as a number.")
    if not math.isfinite(value):
        raise HarnessError(
            f"the {name} became {float(value)} in epoch {epoch}. Earlier epochs are kept, and a "
            "rerun tries that one again. If it recurs, lower the learning rate or change --seed."
        )
    return float(value)
