"""The files that a plan's runs read: a treebank's, and cleaned or cut copies of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from conllu import TokenList

from harness.training.planning_cache import PlanningCache
from harness.workdir.training_data import TrainingData, borrowed_hashes
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank
from ud_treebanks.copies import copy_key, has_copies
from ud_treebanks.fetch import DataFile, Library, read_files
from ud_treebanks.tags import without_stray_spaces
from ud_treebanks.text import as_running_text


def with_clean_tags(sentences: list[TokenList]) -> list[TokenList]:
    return [without_stray_spaces(sentence) for sentence in sentences]


class DataFiles:
    """What it makes is written once, under the library's folder."""

    def __init__(self, library: Library, cache: PlanningCache, fetch: bool) -> None:
        self.library, self.cache, self.fetch = library, cache, fetch
        self._derived: dict[Treebank, dict[str, list[DataFile]]] = {}

    def of(self, treebank: Treebank, split: str) -> list[DataFile]:
        """Without `fetch`, a release's files are known only by the catalogue's hashes."""
        if treebank in self._derived:
            return self._derived[treebank][split]
        if self.fetch or not treebank.files:
            return self.library.files(treebank, split)
        listed = [file for file in treebank.files if file.split == split]
        return [DataFile(Path(file.name), file.sha1, verified=True) for file in listed]

    def derived(
        self, like: Treebank, train: list[DataFile], dev: list[DataFile], train_words: int
    ) -> Treebank:
        """A treebank like another, but with these training and dev files."""
        folder = "-".join(file.sha1 for file in (*train, *dev))
        treebank = replace(
            like, train_words=train_words, has_train=True, has_dev=bool(dev), folder=folder
        )
        self._derived[treebank] = {"train": train, "dev": dev}
        return treebank

    def write(self, sentences: list[TokenList], origin: Sequence[DataFile]) -> DataFile:
        verified = all(file.verified for file in origin)
        return self.library.derived(conllu.stem(origin[0].path) or "part", sentences, verified)

    def have_copies(self, files: Sequence[DataFile]) -> bool:
        """Whether some sentence occurs twice in the files."""
        return bool(files) and self.cache.get(
            bool, ("copies", *files), lambda: has_copies(read_files(files))
        )

    def raw_input(self, treebank: Treebank, gold: DataFile) -> DataFile:
        """The file that raw text is made from. A release's text stays as others have tested on."""
        return self._cleaned_file(gold, as_running_text) if treebank.path else gold

    def cleaned(self, data: TrainingData, for_text: bool) -> TrainingData:
        """The user's data as a stage should learn it. Where that differs, so does the key."""
        if not data.custom:
            return data
        clean = as_running_text if for_text else with_clean_tags
        train = [self._cleaned_file(file, clean) for file in data.train]
        dev = [self._cleaned_file(file, clean) for file in data.dev]
        hashes = {
            "train": [file.sha1 for file in train] * data.repeat,
            "dev": [file.sha1 for file in dev],
        }
        data = replace(data, train=train, dev=dev, hashes=data.hashes | hashes)
        return self.borrowing_no_copies(data, [*train, *dev])

    def borrowing_no_copies(self, data: TrainingData, barred: Sequence[DataFile]) -> TrainingData:
        """The data, less the borrowed sentences that have a copy in the `barred` files."""
        samples = []
        for sample in data.borrowed:
            if sample.may_overlap:
                files = [kept for file in sample.files for kept in self._without(file, barred)]
                sample = replace(sample, files=files)
            if sample.files:
                samples.append(sample)
        if [[*sample.files] for sample in samples] == [[*old.files] for old in data.borrowed]:
            return data
        hashes = data.hashes | {"borrowed_without_copies": borrowed_hashes(samples)}
        return replace(data, borrowed=samples, hashes=hashes)

    def _without(self, file: DataFile, barred: Sequence[DataFile]) -> list[DataFile]:
        """The file, or a copy that lacks the barred sentences, or none if no other is left."""

        def remove_copies() -> list[DataFile]:
            keys, sentences = set(map(copy_key, read_files(barred))), read_files([file])
            rest = [sentence for sentence in sentences if copy_key(sentence) not in keys]
            if len(rest) == len(sentences):
                return [file]
            return [self.write(rest, [file])] if rest else []

        if not (self.fetch or file.path.is_file()):  # A dry run knows it only by its hash.
            return [file]
        return self.cache.get(list[DataFile], ("without", file, *barred), remove_copies)

    def _cleaned_file(
        self, file: DataFile, clean: Callable[[list[TokenList]], list[TokenList]]
    ) -> DataFile:
        """The file itself if it needs no cleaning, and otherwise a cleaned copy."""

        def make() -> DataFile:
            before = read_files([file])
            after = clean(before)
            return file if after == before else self.write(after, [file])

        return self.cache.get(DataFile, (clean.__name__, file), make)
