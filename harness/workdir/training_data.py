"""What one model is trained on, as its key and its record tell it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from conllu import TokenList

from harness.contract import LENDER
from ud_treebanks.copies import originals
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.folds import folds, holdout


@dataclass(frozen=True)
class BorrowedSample:
    """A sample of another treebank's training set."""

    treebank: str
    files: Sequence[DataFile]
    words: int
    share: float
    #: Whether it may be in the borrower's language, and so hold copies of its sentences.
    may_overlap: bool = False

    def draw(self, every: list[TokenList], seed: int) -> list[TokenList]:
        """The sample, from all the sentences of `files`."""
        drawn = every if self.share == 1 else holdout(every, self.share, seed)[1]
        for sentence in drawn:
            sentence.metadata[LENDER] = self.treebank
        return drawn


def borrowed_hashes(samples: Sequence[BorrowedSample]) -> list[str]:
    return [f"{file.sha1}:{sample.words}" for sample in samples for file in sample.files]


@dataclass(frozen=True)
class TrainingData:
    treebank: str
    #: The data's part in a model's key. It alone is enough to find a stored model.
    hashes: dict[str, list[str]]
    train: Sequence[DataFile] = ()
    dev: Sequence[DataFile] = ()
    borrowed: Sequence[BorrowedSample] = ()
    #: How many times `train` appears beside the borrowed sentences.
    repeat: int = 1
    #: About how many words an epoch has.
    words: int = 0
    #: Whether `train` and `dev` are the user's own files, and not those of a release.
    custom: bool = False

    @property
    def files(self) -> list[DataFile]:
        return [
            *self.train,
            *self.dev,
            *(file for sample in self.borrowed for file in sample.files),
        ]

    def with_copies_together(self) -> "TrainingData":
        """The same data, but its folds and held-out parts keep copies of a sentence on one side.

        The key says so, and so no model that was trained on the other division is taken for it.
        """
        return replace(self, hashes=self.hashes | {"copies": ["together"]})

    def folds(self, k: int, seed: int) -> list[tuple[list[TokenList], list[TokenList]]]:
        """The (train, held-out) pairs of the whole training set."""
        sentences = read_files(self.train)
        return folds(sentences, k, seed, self._labels(sentences))

    def holdout(
        self, sentences: list[TokenList], share: float, seed: int
    ) -> tuple[list[TokenList], list[TokenList]]:
        """A (train, held-out) pair of some of its sentences."""
        return holdout(sentences, share, seed, self._labels(sentences))

    def _labels(self, sentences: list[TokenList]) -> list[int]:
        return originals(sentences) if "copies" in self.hashes else []
