"""Where a system's errors are: by relation, by arc length, by label and by sentence."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from conllu import TokenList
from numpy.typing import NDArray

from harness.errors import HarnessError
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import Counts, Scores, Scoring, score_alignment
from harness.scoring.alignment import Alignment
from harness.scoring.corpus import ROOT, Corpus
from harness.scoring.counts import ENHANCED, Flags, Ints
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.relations import universal

log = logging.getLogger(__name__)

#: The bins of arc length, each with the shortest arc that it holds.
ARC_LENGTHS = {"root": -1, "1": 0, "2": 2, "3": 3, "4-6": 4, "7-10": 7, "11+": 11}
#: The bins of sentence length in gold words, likewise.
SENTENCE_LENGTHS = {"1-10": 1, "11-20": 11, "21-30": 21, "31-40": 31, "41-50": 41, "51+": 51}
#: A sentence of this many words shows an error in its context, and fits a window.
EASY_LENGTH = 10
MOST_EXAMPLES = 8

#: A gold sentence, and a word's places in its gold and predicted trees, or 0 for none.
Example = tuple[int, int, int]


class Word(TypedDict):
    """A word of a tree to draw."""

    form: str
    upos: str
    #: The head's place in the same list, from 1. It is 0 for a root, and None for a head that
    #: lies in another gold sentence.
    head: int | None
    deprel: str
    #: Whether the word counts towards LAS.
    correct: bool


class Difference(TypedDict):
    """A gold sentence, and what two systems made of its text."""

    name: str
    gold: list[Word]
    a: list[Word]
    b: list[Word]


class Mistake(TypedDict):
    """A kind of error. The same label twice means a wrong head, and None a word with no partner."""

    gold: str | None
    system: str | None
    count: int
    examples: list[Example]


class Trees:
    """One side's words, filed under the gold sentences in which they lie."""

    def __init__(self, corpus: Corpus, home: Ints, correct: Flags, sentences: int) -> None:
        order = np.argsort(home, kind="stable")
        self._bounds = np.searchsorted(home[order], np.arange(sentences + 1))
        #: [words]: each one's place in its tree, from 1.
        self.places = np.argsort(order) - self._bounds[home] + 1
        #: [gold sentences]: how many words count towards LAS.
        self.correct = np.bincount(home[correct], minlength=sentences)
        heads = self.places[corpus.heads].astype(object)
        heads[home[corpus.heads] != home] = None
        heads[corpus.heads == ROOT] = 0
        texts = {name: corpus.column(name) for name in ("form", "upos", "deprel")}
        columns = texts | {"head": heads, "correct": correct.astype(int)}
        self._columns = {name: column[order] for name, column in columns.items()}

    def columns(self, sentence: int) -> dict[str, list[Any]]:
        """A tree as a list for each field of `Word`."""
        start, end = self._bounds[sentence : sentence + 2]
        return {name: column[start:end].tolist() for name, column in self._columns.items()}

    def words(self, sentence: int) -> list[Word]:
        columns = self.columns(sentence)
        rows = zip(*(columns[name] for name in Word.__annotations__), strict=True)
        return [
            Word(form=form, upos=upos, head=head, deprel=deprel, correct=bool(correct))
            for form, upos, head, deprel, correct in rows
        ]


class Analysis:
    """One system's output against gold. Relations keep their subtypes if the scoring does."""

    def __init__(
        self,
        gold: Iterable[TokenList] | Corpus,
        system: Iterable[TokenList],
        scoring: Scoring = "conll18",
        enhanced: bool = False,
    ) -> None:
        self._alignment = alignment = Alignment.of(gold, system, scoring)
        self._scoring, self._enhanced = scoring, enhanced
        reduce = universal if scoring == "conll18" else None
        self._gold_labels = alignment.gold.column("deprel", reduce)
        self._system_labels = alignment.system.column("deprel", reduce)
        self._labelled = alignment.same_head() & (
            self._gold_labels[alignment.gold_words] == self._system_labels[alignment.system_words]
        )

    @cached_property
    def scores(self) -> Scores:
        """What `score` gives, without aligning again."""
        return score_alignment(self._alignment, self._scoring, self._enhanced)

    def by_relation(self) -> pd.DataFrame:
        """Labelled attachment for each `relation`, the commonest in gold first.

        The other columns are precision, recall and f1 in percent, and correct, gold and system.
        """
        correct = Counter(self._gold_labels[self._alignment.gold_words[self._labelled]])
        gold, system = Counter(self._gold_labels), Counter(self._system_labels)
        relations = sorted(gold | system, key=lambda relation: (-gold[relation], relation))
        return _table("relation", relations, correct, gold, system)

    def by_arc_length(self) -> pd.DataFrame:
        """Labelled attachment for each `length` of ARC_LENGTHS, with `by_relation`'s columns."""
        alignment = self._alignment
        gold, system = _length_bins(alignment.gold), _length_bins(alignment.system)
        # Another segmentation can stretch a correct arc. Both sides file it by its gold length.
        correct = gold[alignment.gold_words[self._labelled]]
        system[alignment.system_words[self._labelled]] = correct
        return _table("length", ARC_LENGTHS, Counter(correct), Counter(gold), Counter(system))

    def by_sentence_length(self) -> pd.DataFrame:
        """Labelled attachment for each `length` of SENTENCE_LENGTHS, with `by_relation`'s columns.

        A predicted word counts under the gold sentence in which it lies.
        """
        alignment = self._alignment
        bins = _binned(np.diff(alignment.gold.first_words), SENTENCE_LENGTHS)
        gold, system = bins[alignment.gold.sentence_of_word], bins[alignment.home]
        correct = gold[alignment.gold_words[self._labelled]]
        return _table("length", SENTENCE_LENGTHS, Counter(correct), Counter(gold), Counter(system))

    def confusions(self) -> pd.DataFrame:
        """The `count` of aligned words with each `gold` label and another `system` label."""
        gold = self._gold_labels[self._alignment.gold_words]
        system = self._system_labels[self._alignment.system_words]
        wrong = gold != system
        counts = Counter(zip(gold[wrong], system[wrong], strict=True))
        rows = [(*labels, count) for labels, count in counts.most_common()]
        return pd.DataFrame(rows, columns=["gold", "system", "count"])

    def mistakes(self, sentences: int) -> list[Mistake]:
        """Every word that is wrong by LAS, by kind, the commonest first.

        The examples of all the kinds come from at most that many `sentences`.
        """
        alignment, gold, system = self._alignment, self.gold_trees, self.trees
        lone_gold = np.delete(np.arange(len(gold.places)), alignment.gold_words)
        lone_system = np.delete(np.arange(len(system.places)), alignment.system_words)
        wrong = ~self._labelled
        # [errors] each. A word with no partner has -1 for it, which picks what is appended below.
        golds = np.r_[alignment.gold_words[wrong], lone_gold, np.full_like(lone_system, -1)]
        systems = np.r_[alignment.system_words[wrong], np.full_like(lone_gold, -1), lone_system]
        home = np.where(golds < 0, alignment.home[systems], alignment.gold.sentence_of_word[golds])
        order = np.lexsort((home, np.abs(np.diff(alignment.gold.first_words) - EASY_LENGTH)[home]))

        def column(values: NDArray[Any], words: Ints, none: Any) -> Any:
            return np.append(values, none)[words[order]].tolist()

        labels = column(self._gold_labels, golds, None), column(self._system_labels, systems, None)
        places = (
            home[order].tolist(),
            column(gold.places, golds, 0),
            column(system.places, systems, 0),
        )
        found = defaultdict(list)
        for kind, example in zip(zip(*labels, strict=True), zip(*places, strict=True), strict=True):
            found[kind].append(example)
        kinds = sorted(found, key=lambda kind: -len(found[kind]))
        shown = _choose([found[kind] for kind in kinds], sentences)
        return [
            Mistake(gold=kind[0], system=kind[1], count=len(found[kind]), examples=examples)
            for kind, examples in zip(kinds, shown, strict=True)
        ]

    def differences(
        self, other: "Analysis | None", limit: int = 5, max_words: int = 30
    ) -> list[Difference]:
        """The gold sentences on which this system (`a`) and `other` (`b`) are furthest apart.

        Both analyses must be of the same gold. With no other, `b` is gold again.
        """
        theirs = other.trees if other else self.gold_trees
        return [
            Difference(
                name=self.sentence_name(sentence),
                gold=self.gold_trees.words(sentence),
                a=self.trees.words(sentence),
                b=theirs.words(sentence),
            )
            for sentence in disputed(self.gold_trees, [self.trees, theirs], limit, max_words)
        ]

    def sentence_name(self, sentence: int) -> str:
        return self._alignment.gold.sentence_name(sentence)

    @cached_property
    def gold_trees(self) -> Trees:
        gold = self._alignment.gold
        everything = np.ones(len(gold.heads), dtype=bool)
        return Trees(gold, gold.sentence_of_word, everything, len(gold.sentences))

    @cached_property
    def trees(self) -> Trees:
        alignment = self._alignment
        correct = np.zeros(len(alignment.home), dtype=bool)
        correct[alignment.system_words[self._labelled]] = True
        return Trees(alignment.system, alignment.home, correct, len(alignment.gold.sentences))


def analyses(store: Workdir, runs: Sequence[Result]) -> Iterator[Analysis | None]:
    """The stored output of each run on one treebank, against the test file that most of them used.

    A run that failed has None. So has one whose output is lost or changed, with a warning.
    """
    files = Counter(store.gold(run) for run in runs if run.status == "ok")
    read_gold = cache(lambda path: Corpus(conllu.read(path), "gold"))

    def analysed(run: Result) -> Analysis:
        [(gold, _)] = files.most_common(1)
        if store.gold(run) != gold:
            raise HarnessError("it was scored against another test file")
        store.check(run)
        with store.prediction(run).open("rb") as file:
            output = conllu.stream(file, file.name)
            analysis = Analysis(read_gold(gold), output, run.scoring, ENHANCED[0] in run.counts)
        if analysis.scores["LAS"].f1 != run.counts["LAS"].f1:
            raise HarnessError("its LAS is no longer the one that was recorded")
        return analysis

    for run in runs:
        try:
            yield analysed(run) if run.status == "ok" else None
        except (FileNotFoundError, DataError, HarnessError) as error:
            log.warning("%s on %s cannot be analysed: %s", run.system, run.treebank, error)
            yield None


def disputed(gold: Trees, systems: Sequence[Trees], limit: int, max_words: int) -> list[int]:
    """The gold sentences with the widest gaps in correct words between any of the systems.

    Those over `max_words` are left out: they would win by length, and be too wide to draw.
    """
    gap = np.ptp([trees.correct for trees in systems], axis=0) * (gold.correct <= max_words)
    return [int(sentence) for sentence in np.argsort(-gap, kind="stable")[:limit] if gap[sentence]]


def _choose(kinds: Sequence[list[Example]], sentences: int) -> list[list[Example]]:
    """Of each kind's n errors, which come the easiest to read first, about √n in as many sentences.

    When the `sentences` run out, the rarest kinds have only those that others brought in.
    """
    by_sentence = [{example[0]: example for example in own} for own in kinds]
    wanted = [min(math.ceil(math.sqrt(len(own))), MOST_EXAMPLES) for own in kinds]
    turns = [(kind, turn) for kind, count in enumerate(wanted) for turn in range(1, count + 1)]
    chosen: set[int] = set()
    for kind, turn in sorted(turns, key=lambda it: it[1] ** 3 / len(kinds[it[0]])):
        if len(chosen) < sentences and len(chosen & by_sentence[kind].keys()) < turn:
            chosen.update(islice((it for it in by_sentence[kind] if it not in chosen), 1))
    return [
        [example for sentence, example in own.items() if sentence in chosen][:count]
        for own, count in zip(by_sentence, wanted, strict=True)
    ]


def _length_bins(corpus: Corpus) -> NDArray[np.object_]:
    """[words]: the bin of the arc into each word."""
    lengths = np.abs(corpus.heads - np.arange(len(corpus.heads)))
    lengths[corpus.heads == ROOT] = ARC_LENGTHS["root"]
    return _binned(lengths, ARC_LENGTHS)


def _binned(lengths: Ints, bins: dict[str, int]) -> NDArray[np.object_]:
    places = np.searchsorted(list(bins.values()), lengths, side="right") - 1
    return np.array(list(bins), dtype=object)[places]


def _table(
    name: str, keys: Iterable[str], correct: Counter[str], gold: Counter[str], system: Counter[str]
) -> pd.DataFrame:
    return pd.DataFrame(
        {name: key, **Counts(correct[key], gold[key], system[key]).as_dict()} for key in keys
    )
