"""What each stage trains on: the treebank's own files, a parent's, or samples of several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from conllu import TokenList

from harness.contract import LENDER
from harness.errors import HarnessError
from harness.recipes.multi_source import MultiSource
from harness.training.lenders import borrowed_words
from ud_treebanks.catalogue import Treebank, parent
from ud_treebanks.fetch import DataFile
from ud_treebanks.folds import holdout


@dataclass(frozen=True)
class BorrowedSample:
    """A sample of another treebank's training set."""

    treebank: str
    files: Sequence[DataFile]
    words: int
    share: float

    def draw(self, every: list[TokenList], seed: int) -> list[TokenList]:
        """The sample, from all the sentences of `files`."""
        drawn = every if self.share == 1 else holdout(every, self.share, seed)[1]
        for sentence in drawn:
            sentence.metadata[LENDER] = self.treebank
        return drawn


@dataclass(frozen=True)
class TrainingData:
    treebank: str
    #: The data's part in a model's key. It alone is enough to find a stored model.
    hashes: dict[str, list[str]]
    train: Sequence[DataFile] = ()
    dev: Sequence[DataFile] = ()
    borrowed: Sequence[BorrowedSample] = ()
    #: How many times `train` appears beside the loans.
    repeat: int = 1
    #: About how many words an epoch has.
    words: int = 0

    @property
    def files(self) -> list[DataFile]:
        return [*self.train, *self.dev, *(file for loan in self.borrowed for file in loan.files)]


@dataclass(frozen=True)
class TrainingSetChooser:
    """Chooses the training data for a test set."""

    #: The treebanks of the release that some patterns name.
    select: Callable[[Sequence[str]], list[Treebank]]
    files: Callable[[Treebank, str], list[DataFile]]

    def for_stages(
        self, names: Sequence[str], treebank: Treebank, policy: MultiSource | None
    ) -> Mapping[str, TrainingData]:
        """The data of each of these stages, all of which train."""
        if not names:
            return {}
        found = treebank if treebank.has_train else parent(treebank, self.select(["all"]))
        data = {}
        if policy and _borrows(treebank, found, policy) and (pool := self._pool(treebank, policy)):
            lent = borrowed_words(treebank, pool, policy.cap)
            for name in set(names) & set(policy.stages):
                data[name] = self._data(treebank, lent, policy.repeat)
            if data and not treebank.has_train:
                found = parent(treebank, pool) or max(lent, key=lambda other: other.train_words)
        if not found:
            raise HarnessError(
                f"{treebank.code} has no training set and no related treebank. "
                f"Choose one with --parent {treebank.code}=TREEBANK."
            )
        return {name: data.get(name) or self._data(found, {}, 1) for name in names}

    def _pool(self, target: Treebank, policy: MultiSource) -> list[Treebank]:
        named = self.select(policy.patterns(target.release))
        if not any(other.has_train for other in named):
            raise HarnessError("No treebank of the multi-source pool has a training set.")
        return [other for other in named if other.has_train and other.code != target.code]

    def _data(self, own: Treebank, lent: Mapping[Treebank, int], repeat: int) -> TrainingData:
        train, dev = self.files(own, "train"), self.files(own, "dev")
        hashes = {"train": [file.sha1 for file in train], "dev": [file.sha1 for file in dev]}
        loans = [
            BorrowedSample(other.code, self.files(other, "train"), count, count / other.train_words)
            for other, count in lent.items()
        ]
        if loans:
            hashes["borrowed"] = [f"{f.sha1}:{loan.words}" for loan in loans for f in loan.files]
            hashes["train"] *= repeat
        size = own.train_words * repeat + sum(lent.values())
        return TrainingData(own.code, hashes, train, dev, loans, repeat, size)


def _borrows(treebank: Treebank, found: Treebank | None, policy: MultiSource) -> bool:
    # A whole treebank of the same language is better than any sample, and is trained anyway.
    if found and found is not treebank and found.iso == treebank.iso:
        return found.train_words < policy.cap and policy.below > 0
    return treebank.train_words < policy.below
