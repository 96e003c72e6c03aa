"""What is known about a treebank before its files are read."""

from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "dev", "test")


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
    """One treebank of a release, or a user's folder. Unknown facts are empty."""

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
    #: The user's folder, if this is one.
    path: Path | None = None

    def has(self, split: str) -> bool:
        """Whether there is a "train", "dev" or "test" set."""
        return {"train": self.has_train, "dev": self.has_dev, "test": True}[split]
