"""The files that a plan's runs read: a treebank's, and cleaned or cut copies of them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from conllu import TokenList

from harness.training.limit import same_text
from harness.training.overlap import sentence_digest
from harness.training.planning_cache import PlanningCache
from harness.workdir.training_data import Source, TrainingData
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank
from ud_treebanks.copies import has_copies
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library, read_files
from ud_treebanks.sentences import words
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

    def at_hand(self, treebank: Treebank, split: str) -> DataFile:
        """The test or dev file. Even without `fetch` it can be read, if it has been downloaded."""
        with suppress(DataError):
            return self.library.files(treebank, split)[0]
        return self.of(treebank, split)[0]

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

    def first_sentences(self, file: DataFile, count: int) -> DataFile:
        return self._cut(file, ("first", count), lambda sentences: sentences[:count])

    def with_text_of(self, file: DataFile, gold: DataFile) -> DataFile:
        """The start of the file that spells the text of `gold`."""
        return self._cut(file, ("text of", gold), lambda some: same_text(some, read_files([gold])))

    def _cut(
        self, file: DataFile, step: object, cut: Callable[[list[TokenList]], list[TokenList]]
    ) -> DataFile:
        if not (self.fetch or file.path.is_file()):  # A dry run knows it only by its hash.
            return file
        return self.cache.get(
            DataFile, (step, file), lambda: self.write(cut(read_files([file])), [file])
        )

    def cleaned(self, data: TrainingData, for_text: bool) -> TrainingData:
        """The user's data as a stage should learn it. Where that differs, so does the key."""
        if not any(source.custom for source in data.main):
            return data
        clean = as_running_text if for_text else with_clean_tags
        sources: list[Source] = []
        for source in data.sources:
            if source.custom and not source.borrowed:
                train = [self._cleaned_file(file, clean) for file in source.train]
                dev = [self._cleaned_file(file, clean) for file in source.dev]
                source = replace(source, train=train, dev=dev)
            elif source.borrowed and source.may_overlap:
                own = [*sources[0].train, *sources[0].dev]
                source = replace(source, train=self.without_copies(source.train, own)[0])
            if source.train or not source.borrowed:
                sources.append(source)
        return data.with_sources(sources)

    def without_copies(
        self, files: Sequence[DataFile], others: Sequence[DataFile], min_words: int = 1
    ) -> tuple[list[DataFile], int]:
        """The files less each copy of a sentence of `others`, and the number of those copies.

        Sentences of under `min_words` stay. A file that has nothing left is dropped.
        """
        copied = {
            key
            for other in others
            for key, size in self._sentences(other).items()
            if size >= min_words
        }
        kept, count = [], 0
        for file in files:
            if found := sorted(copied & self._sentences(file).keys()):
                rest, removed = self.cache.get(
                    tuple[list[DataFile], int],
                    ("without", file, found),
                    partial(self._write_without, file, set(found)),
                )
                kept += rest
                count += removed
            else:
                kept.append(file)
        return kept, count

    def _write_without(self, file: DataFile, digests: set[str]) -> tuple[list[DataFile], int]:
        sentences = read_files([file])
        rest = [sentence for sentence in sentences if sentence_digest(sentence) not in digests]
        return [self.write(rest, [file])] if rest else [], len(sentences) - len(rest)

    def _sentences(self, file: DataFile) -> dict[str, int]:
        """The digest of each sentence, with its number of words."""
        if not (self.fetch or file.path.is_file()):  # A dry run knows it only by its hash.
            return {}
        return self.cache.get(
            dict[str, int],
            ("sentences", file),
            lambda: {sentence_digest(each): len(words(each)) for each in read_files([file])},
        )

    def _cleaned_file(
        self, file: DataFile, clean: Callable[[list[TokenList]], list[TokenList]]
    ) -> DataFile:
        """The file itself if it needs no cleaning, and otherwise a cleaned copy."""

        def make() -> DataFile:
            before = read_files([file])
            after = clean(before)
            return file if after == before else self.write(after, [file])

        return self.cache.get(DataFile, (clean.__name__, file), make)
