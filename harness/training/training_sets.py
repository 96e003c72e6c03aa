"""What each stage trains on: the treebank's own files, a parent's, or those of several."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.errors import HarnessError
from harness.recipes.multi_source import MultiSource
from harness.training.source_treebanks import borrowed_words
from harness.workdir.run import joint_name
from harness.workdir.training_data import Source, TrainingData
from ud_treebanks.copies import has_copies
from ud_treebanks.errors import NotOnMirror
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.kin import Describer, as_listed, parent, tiers, trainable
from ud_treebanks.listing import pinned
from ud_treebanks.treebank import Treebank

log = logging.getLogger(__name__)


def _have_copies(files: Sequence[DataFile]) -> bool:
    return has_copies(read_files(files))


@dataclass(frozen=True)
class TrainingSetChooser:
    """Chooses the training data for a test set."""

    #: The treebanks of the release that some patterns name.
    select: Callable[[Sequence[str]], list[Treebank]]
    files: Callable[[Treebank, str], list[DataFile]]
    #: `Library.describe`. It is asked only about the treebanks that the rules have to compare.
    describe: Describer = as_listed
    have_copies: Callable[[Sequence[DataFile]], bool] = _have_copies
    _absent: set[str] = field(default_factory=set, init=False)

    def for_stages(
        self,
        names: Sequence[str],
        treebank: Treebank,
        policy: MultiSource | None,
        target: Treebank | None = None,
    ) -> Mapping[str, TrainingData]:
        """The data of each of these stages, all of which train.

        `target` is the treebank to be parsed, if that is another. Nothing is borrowed from it.
        """
        if not names:
            return {}
        treebank = self.describe(treebank)
        barred = [treebank, target or treebank]
        found = treebank if treebank.has_train else None
        data = {}
        if policy and set(names) & set(policy.stages) and self._borrows(treebank, policy):
            patterns = policy.patterns(treebank.release)
            named = self.select(patterns)
            # Source treebanks that were asked for by name must all be there.
            describe = self._if_served if patterns == ["all"] else self.describe
            pool = _without(barred, named)
            if borrowed := borrowed_words(treebank, pool, policy.cap, describe):
                for name in set(names) & set(policy.stages):
                    data[name] = self._data(treebank, borrowed, policy.repeat)
                found = found or parent(treebank, pool, describe)
                found = found or max(borrowed, key=lambda other: other.train_words)
            elif not trainable(named, describe):
                raise HarnessError(
                    "No treebank of the multi-source pool has a training set. Add one to the "
                    "data, or name others with --set multi_source.pool=CODE,CODE."
                )
        found = found or parent(treebank, _without(barred, self.select(["all"])), self._if_served)
        if not found:
            raise HarnessError(_orphan(treebank))
        return {name: data.get(name) or self._data(found, {}, 1) for name in names}

    def joint(self, treebanks: Sequence[Treebank], smoothing: float) -> TrainingData:
        """All of each treebank. The smaller ones are repeated, so that no sentence is lost."""
        largest = max(treebank.train_words for treebank in treebanks)
        sources = []
        for treebank in treebanks:
            # It is rounded so that every platform comes to the same key.
            weight = round((largest / max(1, treebank.train_words)) ** (1 - smoothing), 2)
            sources.append(self._source(treebank, weight))
        return TrainingData.of(joint_name(treebank.code for treebank in treebanks), sources)

    def _borrows(self, treebank: Treebank, policy: MultiSource) -> bool:
        # A whole treebank of the same language is better than any sample, and is trained anyway.
        if not treebank.has_train:
            same_language = tiers(treebank, self.select(["all"]))[0]
            if found := parent(treebank, same_language, self._if_served):
                return found.train_words < policy.cap and policy.below > 0
        return treebank.train_words < policy.below

    def _if_served(self, treebank: Treebank) -> Treebank:
        """What the user's mirror lacks is no part of the selected data, as with a folder."""
        if treebank.code not in self._absent:
            try:
                return self.describe(treebank)
            except NotOnMirror:
                if not self._absent:
                    log.warning(
                        "The mirror lacks %s. Parents and sources come from the treebanks it has.",
                        treebank.code,
                    )
                self._absent.add(treebank.code)
        return treebank.with_splits((), 0)

    def _source(self, treebank: Treebank, weight: float) -> Source:
        train, dev = self.files(treebank, "train"), self.files(treebank, "dev")
        words = round(treebank.train_words * weight)
        return Source(treebank.code, train, dev, words, weight, custom=bool(treebank.path))

    def _data(
        self, treebank: Treebank, borrowed: Mapping[Treebank, int], repeat: int
    ) -> TrainingData:
        samples = [
            Source(
                other.code,
                train=self.files(other, "train"),
                dev=(),
                words=count,
                weight=count / other.train_words,
                borrowed=True,
                custom=bool(other.path),
                may_overlap=bool(other.path) or not treebank.family or other.iso == treebank.iso,
            )
            for other, count in borrowed.items()
        ]
        data = TrainingData.of(treebank.code, [self._source(treebank, repeat), *samples])
        # With no dev set, some sentences are held out: its own or, if it has none, borrowed ones.
        if data.dev:
            return data
        divided = [treebank] if data.train else [other for other in borrowed if other.path]
        # A pinned release's keys must be known before its files are fetched.
        unpinned = [other for other in divided if other.code not in pinned(other.release)]
        if self.have_copies([file for other in unpinned for file in self.files(other, "train")]):
            return data.with_copies_together()
        return data


def _without(barred: Sequence[Treebank], treebanks: Sequence[Treebank]) -> list[Treebank]:
    codes, paths = (
        {treebank.code for treebank in barred},
        {treebank.path for treebank in barred if treebank.path},
    )
    return [
        treebank
        for treebank in treebanks
        if treebank.code not in codes and treebank.path not in paths
    ]


def _orphan(treebank: Treebank) -> str:
    if treebank.family:
        remedy = f"add a treebank of the {treebank.family} family to the task or to --source"
    else:
        remedy = "say what language it is with --language"
    return (
        f"{treebank.code} has no training set and no related treebank that has one. "
        f"Choose one with --parent {treebank.code}=TREEBANK, or {remedy}."
    )
