"""What one model is trained on, as its key and its record tell it.

It is always a list of sources. A treebank's own model and a parent's have one, joint training has
several, and multi-source training adds borrowed ones to the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from conllu import TokenList

from harness.contract import LENDER, TREEBANK
from ud_treebanks.copies import originals
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.folds import folds, holdout
from ud_treebanks.sentences import copy


@dataclass(frozen=True)
class Source:
    """One treebank's part in a model's data."""

    treebank: str
    train: Sequence[DataFile]
    dev: Sequence[DataFile]
    #: About how many words of an epoch come from it.
    words: int
    #: How many times `train` appears in an epoch. A fraction stands for a seeded sample.
    weight: float = 1
    #: Whether it only helps another treebank, whose sentences choose the epochs and the folds.
    borrowed: bool = False
    #: Whether the files are the user's own, and not those of a release.
    custom: bool = False
    #: False for a borrowed one of another language, where no copy of a sentence is expected.
    may_overlap: bool = True


@dataclass(frozen=True)
class TrainingData:
    #: The treebank whose model this is. Under joint training it is a name such as "a+b".
    treebank: str
    #: The data's part in a model's key. It alone is enough to find a stored model.
    hashes: dict[str, list[str]]
    sources: Sequence[Source] = ()
    #: What was left out of the sources, for a result to say.
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, treebank: str, sources: Sequence[Source]) -> "TrainingData":
        hashes = _main_hashes([source for source in sources if not source.borrowed])
        if borrowed := _borrowed_hashes(sources):
            hashes["borrowed"] = borrowed
        return cls(treebank, hashes, sources)

    def with_sources(self, sources: Sequence[Source]) -> "TrainingData":
        """The same data after cleaning or filtering. Where its files differ, so does the key."""
        changed = replace(self, sources=sources)
        hashes = self.hashes | _main_hashes(changed.main)
        if _borrowed_hashes(sources) != _borrowed_hashes(self.sources):
            hashes["borrowed_without_copies"] = _borrowed_hashes(sources)
        return replace(changed, hashes=hashes)

    @property
    def main(self) -> list[Source]:
        """The sources that are not borrowed."""
        return [source for source in self.sources if not source.borrowed]

    @property
    def borrowed(self) -> list[Source]:
        return [source for source in self.sources if source.borrowed]

    @property
    def joint_treebanks(self) -> list[str]:
        """The codes of the main sources, if there are several."""
        return self.hashes.get("treebanks", [])

    @property
    def train(self) -> list[DataFile]:
        return [file for source in self.main for file in source.train]

    @property
    def dev(self) -> list[DataFile]:
        return [file for source in self.main for file in source.dev]

    @property
    def files(self) -> list[DataFile]:
        return [file for source in self.sources for file in (*source.train, *source.dev)]

    @property
    def words(self) -> int:
        """About how many words an epoch has."""
        return sum(source.words for source in self.sources)

    def draw(self, source: Source, sentences: list[TokenList], seed: int) -> list[TokenList]:
        """What an epoch has of a source's training sentences. They are marked with their origin."""
        if source.borrowed or self.joint_treebanks:
            for sentence in sentences:
                sentence.metadata[LENDER if source.borrowed else TREEBANK] = source.treebank
        times, share = divmod(source.weight, 1)
        sample = holdout(sentences, share, seed)[1]
        if not times:
            return sample
        return sentences + [copy(sentence) for sentence in sentences * (int(times) - 1) + sample]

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
        return originals(sentences) if "copies" in self.hashes or self.joint_treebanks else []


def _main_hashes(sources: Sequence[Source]) -> dict[str, list[str]]:
    train = [file.sha1 for source in sources for file in source.train]
    dev = [file.sha1 for source in sources for file in source.dev]
    if len(sources) == 1:
        return {"train": train * int(sources[0].weight), "dev": dev}
    return {
        "train": train,
        "dev": dev,
        "treebanks": [source.treebank for source in sources],
        "mix": [f"{each.weight:.2f}:{len(each.train)}:{len(each.dev)}" for each in sources],
    }


def _borrowed_hashes(sources: Sequence[Source]) -> list[str]:
    borrowed = [source for source in sources if source.borrowed]
    return [f"{file.sha1}:{source.words}" for source in borrowed for file in source.train]
