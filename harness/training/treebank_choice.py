"""The treebanks of an experiment: those to score on, and those that it is told to train on."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path

from harness.errors import HarnessError, choices
from harness.training.experiment import Experiment
from harness.training.leaks import HeldOut
from harness.workdir.run import RunSpec
from ud_treebanks.catalogue import Treebank
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.task_definitions import Task

log = logging.getLogger(__name__)


class TreebankChoice:
    """What `--treebank`, `--train-on` and `--parent` name."""

    def __init__(self, asked: Experiment, task: Task, library: Library, data: Path) -> None:
        """`data` is the work directory's folder for treebanks."""
        self.asked, self.task, self.library, self._data = asked, task, library, data
        self._selected: dict[tuple[str, ...], list[Treebank]] = {}
        #: The treebanks to score on. By default they are those of `--train-on`, or else all.
        self.targets: list[Treebank] = []
        if asked.treebanks or not asked.train_on:
            self.targets = task.select(asked.treebanks, asked.sources, data, asked.language)
        self.train_on = self._train_on()
        self.targets = self.targets or self.train_on
        self.parents = {child: self._parent(child) for child in asked.parents}

    def known(self) -> dict[str, Treebank]:
        """The treebanks that were asked for or looked at as sources, by code."""
        looked_at = [other for some in self._selected.values() for other in some]
        return {other.code: other for other in (*looked_at, *self.targets)}

    def select(self, patterns: Sequence[str]) -> list[Treebank]:
        """Parents and source treebanks, which need not be in the task."""
        if (key := tuple(patterns)) not in self._selected:
            self._selected[key] = self.task.select(
                key, self.asked.sources, self._data, outside=True
            )
        return self._selected[key]

    @cached_property
    def pairs(self) -> list[tuple[Treebank, list[Treebank]]]:
        """Each treebank to score on, with those that it is told to train on, if any."""
        if self.asked.transfer:
            described = [self.library.describe(treebank) for treebank in self.targets]
            return list(product(described, [[other] for other in described if other.has_train]))
        pairs = []
        for treebank in self.targets:
            with suppress(HarnessError, DataError, OSError):  # Its runs will say why they failed.
                treebank = self.library.describe(treebank)
            if (
                self.asked.split == "dev"
                and treebank.described
                and not (treebank.has_dev or treebank.has_train)
            ):
                log.warning("%s is left out: it has only a test set.", treebank.code)
            elif treebank.code in self.parents:
                pairs.append((treebank, [self.parents[treebank.code]]))
            else:
                pairs.append((treebank, self.train_on))
        return pairs

    def held_out(self, run: RunSpec, treebank: Treebank) -> list[HeldOut]:
        """What the run's models must not learn through another treebank.

        One model serves all the targets of `--train-on`, so each of them has its say. The
        treebanks of a joint model always do, so that choosing among them trains nothing new.
        """
        joint = self.train_on if len(run.train_on) > 1 else []
        targets = [treebank]
        if self.train_on and run.parent:
            targets = [target for target, _ in self.pairs if target.described]
        held_out = {(other.code, "dev"): other for other in joint}
        for other in [*joint, *targets]:
            if run.split != "dev":
                held_out[other.code, "test"] = other
            elif other.code not in run.train_on:
                held_out[other.code, "dev" if other.has_dev else "train"] = other
        return [HeldOut(held_out[code, split], split) for code, split in sorted(held_out)]

    def check(self) -> None:
        """Refuse the options that these treebanks cannot serve."""
        asked, unsplit = self.asked, [other.code for other in self.targets if other.unsplit]
        if asked.folds and not unsplit:
            raise HarnessError("--folds is for one unsplit file, as in --treebank FILE.conllu.")
        if asked.split == "dev" and unsplit:
            raise HarnessError(
                f"{unsplit[0]} is one unsplit file, so it has no dev set to tune on. Make a folder "
                "with part of it as test.conllu and the rest as train.conllu (see `harness split`)."
            )
        no_dev = [other.code for other in self.targets if other.has_train and not other.has_dev]
        if asked.split == "dev" and asked.train_words and no_dev:
            raise HarnessError(
                f"{no_dev[0]} has no dev set, so each --train-words sample would be scored on "
                "other sentences. Give it one, or leave out --split dev."
            )

    def _parent(self, child: str) -> Treebank:
        name, in_run = self.asked.parents[child], [treebank.code for treebank in self.targets]
        if child not in in_run:
            raise HarnessError(f"--parent: {child} is not in this run. {choices(child, in_run)}")
        found = self._trainable(name, f"--parent {child}={name}")
        if len(found) != 1:
            raise HarnessError(f"--parent {child}={name}: name one treebank with a training set.")
        return found[0]

    def _train_on(self) -> list[Treebank]:
        """The treebanks of `--train-on`, sorted, so that their order does not change the model."""
        chosen: dict[str, Treebank] = {}
        for name in self.asked.train_on:
            if not (found := self._trainable(name, f"--train-on {name}")):
                raise HarnessError(
                    f"--train-on {name}: it has no training set. Name a treebank that has one; "
                    "`harness split` makes one of a single file."
                )
            for treebank in found:
                if chosen.setdefault(treebank.code, treebank).path != treebank.path:
                    raise _same_name(f"--train-on {name}", treebank.code)
        return [chosen[code] for code in sorted(chosen)]

    def _trainable(self, name: str, option: str) -> list[Treebank]:
        """Those with a training set, of the treebanks that an option's value names."""
        in_run = {treebank.code: treebank for treebank in self.targets}
        found = [in_run[name]] if name in in_run else self.select([name])
        for other in found:
            if in_run.get(other.code, other).path != other.path:
                raise _same_name(option, other.code)
        return [other for other in map(self.library.describe, found) if other.has_train]


def _same_name(option: str, code: str) -> HarnessError:
    return HarnessError(f"{option}: both would be called {code}; rename one.")
