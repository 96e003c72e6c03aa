"""What a run is scored on, and what is trained to predict it: test, dev, or held-out folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from conllu import TokenList

from harness.errors import HarnessError
from harness.training.data_files import DataFiles, with_clean_tags
from harness.training.protocol import FOLD_NAMES, FOLDS
from harness.workdir.model_specs import MAIN
from harness.workdir.run import RunSpec
from harness.workdir.training_data import TrainingData
from ud_treebanks.catalogue import Treebank
from ud_treebanks.copies import originals
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.folds import cross_validation, folds, holdout, sample
from ud_treebanks.sentences import words
from ud_treebanks.treebank import SPLITS

#: Under cross-validation, this share of each training part chooses its epochs.
INNER_DEV = 0.1
#: One file has the same folds for every system and seed, so that their scores can be paired.
FOLD_SEED = 1

#: Gives each stage's data, for the treebanks to learn from.
ChooseData = Callable[[Sequence[Treebank]], Mapping[str, TrainingData]]
#: The positions of the held-out sentences; the training file with its words; and any dev file.
_Fold = tuple[list[int], DataFile, int, list[DataFile]]


@dataclass(frozen=True)
class Part:
    """Sentences to score, and the data of the models that predict them. Most runs have one."""

    #: What each stage that trains is trained on.
    data: Mapping[str, TrainingData]
    #: Their positions in the gold file; none stands for all of it.
    sentences: Sequence[int] = ()
    #: The protocol's fold that holds them out, if they are of the training set.
    fold: str = MAIN

    def of(self, sentences: list[TokenList]) -> list[TokenList]:
        return [sentences[position] for position in self.sentences] or sentences


@dataclass(frozen=True)
class TestSet:
    gold: DataFile
    parts: list[Part]
    #: The file whose sentences `gold` holds, if that is another.
    source: DataFile | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class TreebankSplitter:
    """Divides treebanks as runs ask."""

    files: DataFiles

    def test_set(
        self, run: RunSpec, treebank: Treebank, sources: Sequence[Treebank], choose: ChooseData
    ) -> TestSet:
        """`sources` are the treebanks to learn from: `treebank` itself, or those chosen for it."""
        if run.split == "cross-validation":
            files = self.files.library.files(treebank, "test")
            parts = self.cross_validation_parts(run, treebank, files, choose)
            return self._held_out(run, files, parts)
        data = choose([self._sampled(run, each) if run.train_limit else each for each in sources])
        if run.split == "test" or treebank.has_dev:
            [gold] = self.files.of(treebank, run.split)
            if run.limit:
                whole = self.files.at_hand(treebank, run.split)
                return TestSet(self.files.first_sentences(whole, run.limit), [Part(data)], whole)
            return TestSet(gold, [Part(data)])
        return self._training_set(run, treebank, data)

    def pooled(self, treebank: Treebank) -> Treebank:
        """A treebank like this one whose training set has all of its sentences."""
        files = [file for split in SPLITS for file in self.files.library.files(treebank, split)]
        return self.files.derived(treebank, files, [], _count_words(read_files(files)))

    def _sampled(self, run: RunSpec, treebank: Treebank) -> Treebank:
        """A treebank like this one that trains on the run's `--train-words` sample."""
        if not treebank.has_train:
            raise HarnessError(f"{treebank.code} has no training set for --train-words to sample.")
        files = self.files.library.files(treebank, "train")
        train, size = self.files.cache.get(
            tuple[DataFile, int],
            ("sample", run.train_limit, run.seed, *files),
            lambda: self._write_sample(run, with_clean_tags(read_files(files)), files),
        )
        if size == treebank.train_words:
            return treebank
        return self.files.derived(treebank, [train], self.files.of(treebank, "dev"), size)

    def _write_sample(
        self, run: RunSpec, sentences: list[TokenList], origin: list[DataFile]
    ) -> tuple[DataFile, int]:
        if run.train_limit:
            sentences = sample(sentences, run.train_limit, run.seed)
        return self.files.write(sentences, origin), _count_words(sentences)

    def _training_set(
        self, run: RunSpec, treebank: Treebank, data: Mapping[str, TrainingData]
    ) -> TestSet:
        """With no dev set, score on the training set: by folds, unless no model has seen it."""
        if run.treebank in run.train_on:
            raise HarnessError(
                f"{treebank.code} has no dev set, and the joint model trains on all its sentences. "
                "Give it one, or tune on the other treebanks."
            )
        if run.train_limit and not run.parent:
            raise HarnessError(f"{treebank.code} has no dev set on which to score its samples.")
        files = self.files.library.files(treebank, "train")
        if run.parent or not data:
            return self._held_out(run, files, [Part(data, range(len(self._has_tree(files))))])
        if self.files.have_copies(files):
            data = {name: each.with_copies_together() for name, each in data.items()}

        def divide() -> list[list[int]]:
            sentences = read_files(files)
            pairs = folds(range(len(sentences)), FOLDS, run.seed, originals(sentences))
            return [list(held_out) for _, held_out in pairs]

        held_out = self.files.cache.get(list[list[int]], ("folds", run.seed, *files), divide)
        parts = [Part(data, *fold) for fold in zip(held_out, FOLD_NAMES, strict=False)]
        return self._held_out(run, files, parts)

    def cross_validation_parts(
        self, run: RunSpec, treebank: Treebank, files: list[DataFile], choose: ChooseData
    ) -> list[Part]:
        """The parts of a cross-validation, which between them have every sentence of the files."""
        sample_seed = run.seed if run.train_limit else None
        inputs = ("cross-validation", run.folds, run.train_limit, sample_seed, *files)
        parts = []
        for held_out, train, size, dev in self.files.cache.get(
            list[_Fold], inputs, lambda: self._write_folds(run, files)
        ):
            data = choose([self.files.derived(treebank, [train], dev, size)])
            parts.append(Part(data, held_out))
        return parts

    def _write_folds(self, run: RunSpec, files: list[DataFile]) -> list[_Fold]:
        assert run.folds
        sentences = read_files(files)
        cleaned = with_clean_tags(sentences)  # Here, an error still names the user's file.
        written = []
        for held_out in cross_validation(sentences, run.folds, FOLD_SEED):
            scored = set(held_out)
            rest = [sentence for position, sentence in enumerate(cleaned) if position not in scored]
            train, dev = holdout(rest, INNER_DEV, FOLD_SEED, originals(rest))
            dev_files = [self.files.write(dev, files)] if dev else []
            written.append((list(held_out), *self._write_sample(run, train, files), dev_files))
        return written

    def _held_out(self, run: RunSpec, files: list[DataFile], parts: list[Part]) -> TestSet:
        """The test set of these parts of the files, less any sentence with no whole tree."""
        has_tree = self._has_tree(files)[: run.limit]
        scored = {position for position, is_whole in enumerate(has_tree) if is_whole}
        kept = [[position for position in part.sentences if position in scored] for part in parts]
        order = [position for positions in kept for position in positions]
        if not order:
            raise HarnessError(
                f"{files[0].path} has no sentence with a whole tree to score against."
            )
        left_out = len(has_tree) - len(order)
        if run.input != "raw" and not (left_out or run.limit) and len(files) == 1:
            return TestSet(files[0], parts)

        def write() -> DataFile:
            sentences = read_files(files)
            return self.files.write([sentences[position] for position in order], files)

        bounds = pairwise(accumulate(map(len, kept), initial=0))
        parts = [
            replace(part, sentences=range(start, end))
            for part, (start, end) in zip(parts, bounds, strict=True)
            if start < end
        ]
        note = f"{left_out} sentences of {run.treebank} lack a whole tree, and are not scored."
        gold = self.files.cache.get(DataFile, ("reordered", order, *files), write)
        return TestSet(gold, parts, files[0], [note] if left_out else [])

    def _has_tree(self, files: list[DataFile]) -> list[bool]:
        """For each sentence, whether every word has a head and a relation."""
        return self.files.cache.get(
            list[bool], ("trees", *files), lambda: list(map(_is_parsed, read_files(files)))
        )


def _count_words(sentences: list[TokenList]) -> int:
    return sum(len(words(sentence)) for sentence in sentences)


def _is_parsed(sentence: TokenList) -> bool:
    return all(word["head"] is not None and word["deprel"] != "_" for word in words(sentence))
