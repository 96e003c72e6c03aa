"""What a run is scored on, and what is trained to predict it: test, dev, or held-out folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

from conllu import TokenList

from harness.errors import HarnessError
from harness.training.protocol import FOLD_NAMES, FOLDS
from harness.workdir.model_specs import MAIN
from harness.workdir.run import RunSpec
from harness.workdir.training_data import TrainingData, borrowed_hashes
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank
from ud_treebanks.copies import copy_key, has_copies, originals
from ud_treebanks.fetch import DataFile, Library, read_files
from ud_treebanks.folds import cross_validation, folds, holdout, sample
from ud_treebanks.sentences import words
from ud_treebanks.tags import without_stray_spaces
from ud_treebanks.text import as_running_text
from ud_treebanks.treebank import SPLITS

#: Under cross-validation, this share of each training part chooses its epochs.
INNER_DEV = 0.1
#: One file has the same folds for every system and seed, so that their scores can be paired.
FOLD_SEED = 1

Cleaning = Callable[[list[TokenList]], list[TokenList]]


@dataclass(frozen=True)
class Part:
    """Sentences to score, and the data of the models that predict them. Most runs have one."""

    #: What each stage that trains is trained on.
    data: Mapping[str, TrainingData]
    #: Their places in the gold file; none stands for all of it.
    sentences: Sequence[int] = ()
    #: The protocol's fold that holds them out, if they are of the training set.
    fold: str = MAIN

    def of(self, every: list[TokenList]) -> list[TokenList]:
        return [every[place] for place in self.sentences] or every


@dataclass(frozen=True)
class Design:
    gold: DataFile
    parts: list[Part]
    #: The blob id of the file whose sentences `gold` holds, if that is another.
    source: str = ""
    notes: Sequence[str] = ()


class Designer:
    """Cuts treebanks up as runs ask. What it makes is written once, under the library's folder."""

    def __init__(self, library: Library, fetch: bool) -> None:
        self.library, self.fetch = library, fetch
        self._made: dict[Treebank, dict[str, list[DataFile]]] = {}
        self._cleaned: dict[tuple[DataFile, Cleaning], DataFile] = {}

    def files(self, treebank: Treebank, split: str) -> list[DataFile]:
        """Without `fetch`, a release's files are known only by the catalogue's hashes."""
        if treebank in self._made:
            return self._made[treebank][split]
        if self.fetch or not treebank.files:
            return self.library.files(treebank, split)
        return [DataFile(Path(f.name), f.sha1, True) for f in treebank.files if f.split == split]

    def raw_input(self, treebank: Treebank, gold: DataFile) -> DataFile:
        """The file that raw text is made from. A release's text stays as others have tested on."""
        return self._clean(gold, as_running_text) if treebank.path else gold

    def cleaned(self, data: TrainingData, for_text: bool) -> TrainingData:
        """The user's data as a stage should learn it. Where that differs, so does the key."""
        if not data.custom:
            return data
        cleaning = as_running_text if for_text else _without_stray_spaces
        train = [self._clean(file, cleaning) for file in data.train]
        dev = [self._clean(file, cleaning) for file in data.dev]
        hashes = {
            "train": [file.sha1 for file in train] * data.repeat,
            "dev": [file.sha1 for file in dev],
        }
        data = replace(data, train=train, dev=dev, hashes=data.hashes | hashes)
        return self._borrowing_no_copies(data, data.train, data.dev)

    def _borrowing_no_copies(self, data: TrainingData, *sets: Sequence[DataFile]) -> TrainingData:
        """The data, less the borrowed sentences that have a copy in these files."""
        if not any(sample.may_overlap for sample in data.borrowed):
            return data
        barred = {key for files in sets for file in files for key in _copy_keys(file)}

        def without_copies(file: DataFile) -> list[DataFile]:
            # A dry run knows some files only by their hashes.
            if not (self.fetch or file.path.is_file()) or barred.isdisjoint(_copy_keys(file)):
                return [file]
            rest = [sentence for sentence in read_files([file]) if copy_key(sentence) not in barred]
            return [self._write(rest, [file])] if rest else []

        samples = []
        for borrowed in data.borrowed:
            if borrowed.may_overlap:
                files = [kept for file in borrowed.files for kept in without_copies(file)]
                borrowed = replace(borrowed, files=files)
            if borrowed.files:
                samples.append(borrowed)
        if samples == list(data.borrowed):
            return data
        hashes = data.hashes | {"borrowed_without_copies": borrowed_hashes(samples)}
        return replace(data, borrowed=samples, hashes=hashes)

    def _clean(self, file: DataFile, cleaning: Cleaning) -> DataFile:
        """The file itself if it needs no cleaning, and else a cleaned copy."""
        if (file, cleaning) not in self._cleaned:
            before = read_files([file])
            after = cleaning(before)
            self._cleaned[file, cleaning] = file if after == before else self._write(after, [file])
        return self._cleaned[file, cleaning]

    def design(
        self,
        run: RunSpec,
        treebank: Treebank,
        source: Treebank,
        choose: Callable[[Treebank], Mapping[str, TrainingData]],
    ) -> Design:
        """`choose` gives each stage's data for a treebank to learn from, which is `source`."""
        if run.split == "cross-validation":
            return self._cross_validation(run, treebank, choose)
        if run.train_limit:
            if not source.has_train:
                raise HarnessError(
                    f"{source.code} has no training set for --train-words to sample."
                )
            train = _without_stray_spaces(read_files(self.library.files(source, "train")))
            dev = self.files(source, "dev")
            source = self._cut(source, run, train, dev, self.library.files(source, "train"))
        data = choose(source)
        if run.split == "test" or treebank.has_dev:
            [gold] = self.files(treebank, run.split)
            return Design(gold, [Part(data)])
        return self._training_set(run, treebank, data)

    def _training_set(
        self, run: RunSpec, treebank: Treebank, data: Mapping[str, TrainingData]
    ) -> Design:
        """In place of a dev set: the protocol's folds, or all of it if no model has seen it."""
        if run.train_limit and not run.parent:
            raise HarnessError(f"{treebank.code} has no dev set on which to score its samples.")
        files = self.library.files(treebank, "train")
        every = read_files(files)
        if run.parent or not data:
            return self._held_out(run, files, every, [Part(data, range(len(every)))])
        if has_copies(every):
            data = {name: own.with_copies_together() for name, own in data.items()}
        splits = folds(range(len(every)), FOLDS, run.seed, originals(every))
        parts = [
            Part(data, held, name) for (_, held), name in zip(splits, FOLD_NAMES, strict=False)
        ]
        return self._held_out(run, files, every, parts)

    def pooled(self, treebank: Treebank) -> Treebank:
        """A treebank like this one whose training set has all of its sentences."""
        files = [file for split in SPLITS for file in self.library.files(treebank, split)]
        size = sum(len(words(sentence)) for file in files for sentence in read_files([file]))
        made = replace(treebank, train_words=size, has_train=True, has_dev=False, folder="pooled")
        self._made[made] = {"train": files, "dev": []}
        return made

    def _cross_validation(
        self,
        run: RunSpec,
        treebank: Treebank,
        choose: Callable[[Treebank], Mapping[str, TrainingData]],
    ) -> Design:
        assert run.folds
        files = self.library.files(treebank, "test")
        every, parts = read_files(files), []
        cleaned = _without_stray_spaces(every)  # Here, an error still names the user's file.
        for held_out in cross_validation(every, run.folds, FOLD_SEED):
            scored = set(held_out)
            rest = [sentence for place, sentence in enumerate(cleaned) if place not in scored]
            train, dev = holdout(rest, INNER_DEV, FOLD_SEED, originals(rest))
            inner = self._cut(treebank, run, train, [self._write(dev, files)] if dev else [], files)
            data = {
                name: self._borrowing_no_copies(own, files) for name, own in choose(inner).items()
            }
            parts.append(Part(data, held_out))
        return self._held_out(run, files, every, parts)

    def _cut(
        self,
        whole: Treebank,
        run: RunSpec,
        train: list[TokenList],
        dev: list[DataFile],
        origin: list[DataFile],
    ) -> Treebank:
        """A treebank like `whole` that trains on `train`, or on the run's sample of it."""
        train = sample(train, run.train_limit, run.seed) if run.train_limit else train
        size = sum(len(words(sentence)) for sentence in train)
        if size == whole.train_words:
            return whole
        file = self._write(train, origin)
        made = replace(whole, train_words=size, has_train=True, has_dev=bool(dev), folder=file.sha1)
        self._made[made] = {"train": [file], "dev": dev}
        return made

    def _held_out(
        self, run: RunSpec, files: list[DataFile], every: list[TokenList], parts: list[Part]
    ) -> Design:
        """The design that scores these parts of `every`, less any sentence with no full tree."""
        held = [[place for place in part.sentences if _is_parsed(every[place])] for part in parts]
        order = [place for own in held for place in own]
        if not order:
            raise HarnessError(
                f"{files[0].path} has no sentence with a whole tree to score against."
            )
        if run.input != "raw" and len(order) == len(every) and not files[1:]:
            return Design(files[0], parts)
        bounds = pairwise(accumulate(map(len, held), initial=0))
        parts = [
            replace(part, sentences=range(*ends)) for part, ends in zip(parts, bounds, strict=True)
        ]
        left = len(every) - len(order)
        note = f"{left} sentences of {run.treebank} lack a whole tree, and are not scored."
        return Design(
            self._write([every[place] for place in order], files),
            [part for part in parts if part.sentences],
            files[0].sha1,
            [note] if left else [],
        )

    def _write(self, sentences: list[TokenList], origin: list[DataFile]) -> DataFile:
        verified = all(file.verified for file in origin)
        return self.library.derived(conllu.stem(origin[0].path) or "part", sentences, verified)


@cache
def _copy_keys(file: DataFile) -> frozenset[str]:
    return frozenset(map(copy_key, read_files([file])))


def _without_stray_spaces(sentences: list[TokenList]) -> list[TokenList]:
    return [without_stray_spaces(sentence) for sentence in sentences]


def _is_parsed(sentence: TokenList) -> bool:
    return all(word["head"] is not None and word["deprel"] != "_" for word in words(sentence))
