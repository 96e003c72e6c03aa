"""What is known about a treebank before its files are read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

SPLITS = ("train", "dev", "test")
#: The groups that a treebank falls into by its splits alone.
SPLIT_GROUPS = ("big", "small", "test-only")


@dataclass(frozen=True)
class ReleaseFile:
    """A file of a release: where it lies on GitHub, and its git blob id there."""

    split: str
    name: str
    repo: str
    commit: str
    sha1: str


@dataclass(frozen=True)
class Treebank:
    """One treebank of a release, or a user's folder or file. Unknown facts are empty."""

    release: str
    code: str
    language: str = ""
    iso: str = ""
    family: str = ""
    genus: str = ""
    group: str = ""
    licence: str = ""
    train_words: int = 0
    has_train: bool = False
    has_dev: bool = False
    #: Whether `train_words` is an estimate and not a count.
    estimated: bool = False
    #: The code of the treebank whose models Kırnap et al. (2018) used for this one.
    listed_parent: str = ""
    #: Its folder in the release, such as UD_Hungarian-Szeged.
    folder: str = ""
    #: The files that the catalogue knows by their content.
    files: tuple[ReleaseFile, ...] = ()
    #: The user's folder or file, if this is one.
    path: Path | None = None
    #: Whether `path` is one file, or a folder or archive of documents. All is then test set.
    unsplit: bool = False
    #: False while its splits, size and group are unknown. `Library.describe` finds them out.
    described: bool = True
    #: False if it is distributed with `_` in place of its words.
    has_words: bool = True

    def has(self, split: str) -> bool:
        """Whether there is a "train", "dev" or "test" set."""
        return {"train": self.has_train, "dev": self.has_dev, "test": True}[split]

    @property
    def split_group(self) -> str:
        return "test-only" if not self.has_train else "big" if self.has_dev else "small"

    def with_splits(self, splits: Collection[str], train_words: int) -> "Treebank":
        """The treebank once its files have been seen."""
        seen = replace(self, has_train="train" in splits, has_dev="dev" in splits, described=True)
        return replace(seen, train_words=train_words, group=self.group or seen.split_group)
