"""Lenient scoring: a broken sentence counts as wholly wrong, and the rest is scored.

The output is first mended into valid CoNLL-U of the gold text, with a placeholder for each broken
sentence. Comments record the penalties, so the mended file alone gives the same counts again.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest
from typing import NamedTuple, Self

import numpy as np
from conllu import Token, TokenList

from harness.scoring.alignment import Alignment
from harness.scoring.corpus import PENALTY_COMMENT, SPACES
from harness.scoring.counts import ENHANCED, Scores, Scoring
from harness.scoring.salvage import Attempt, attempts
from ud_treebanks.sentences import blank, surface_tokens, words

_PENALTY = re.compile(r"broken=([01]) extra=(\d{1,9}) words=(\d{1,9}) edges=(\d{1,9})")
_PREFIX = 40  # Characters by which a sentence's possible places in the gold text are looked up.


class Penalty(NamedTuple):
    """Wrong items that are added to the system's counts, so that precision suffers too."""

    #: 1 for a placeholder, whose own items do not count.
    broken: int = 0
    #: Sentences beyond those of the gold file.
    extra: int = 0
    words: int = 0
    edges: int = 0

    @classmethod
    def read(cls, comment: str | None) -> Self:
        match = _PENALTY.fullmatch(comment or "")
        return cls(*map(int, match.groups())) if match else cls()

    def add_to(self, sentence: TokenList) -> None:
        totals = np.add(self, self.read(sentence.metadata.get(PENALTY_COMMENT)))
        sentence.metadata[PENALTY_COMMENT] = " ".join(map("{}={}".format, self._fields, totals))

    def of(self, metric: str) -> int:
        """Every word is charged in every metric: a wrong parse may make them all content words."""
        if metric == "Sentences":
            return self.broken + self.extra
        return self.edges if metric in ENHANCED else self.words


def mend(
    gold: Sequence[TokenList], lines: Iterable[bytes], scoring: Scoring, enhanced: bool
) -> list[TokenList]:
    """The sound sentences among the lines, in the gold order, and placeholders for the others."""
    found = attempts(lines)
    sentences = [attempt.sentence(scoring, enhanced) for attempt in found]
    mended: dict[int, list[TokenList]] = {}
    placed: set[int] = set()
    for gold_run, run in _Matcher(gold, sentences, scoring).runs():
        mended |= {index: [] for index in gold_run}
        mended[gold_run[0]] = [sentence for i in run if (sentence := sentences[i])]
        placed.update(run)

    # An altered sentence is one fault, and not a missing one and an extra one. They pair by size.
    broken = sorted({*range(len(gold))} - {*mended}, key=lambda i: -len(words(gold[i])))
    strays = sorted({*range(len(found))} - placed, key=lambda i: -found[i].words)
    for index, stray in zip_longest(broken, strays[: len(broken)]):
        attempt = Attempt([], []) if stray is None else found[stray]
        mended[index] = [_placeholder(gold[index], attempt)]
    output = [sentence for index in sorted(mended) for sentence in mended[index]]
    for stray in strays[len(broken) :]:
        near = output[stray * len(output) // len(found)]
        Penalty(0, 1, found[stray].words, found[stray].edges).add_to(near)
    Penalty().add_to(output[0])  # Even a file that only lost its chatter is marked as mended.
    return output


def _placeholder(gold: TokenList, attempt: Attempt) -> TokenList:
    """The gold words with nothing right, charged for them or for the attempt's, if it has more."""
    sentence = blank(gold)
    for word in words(sentence):
        word["head"] = word["id"] - 1
    edges = sum(word["deps"].count("|") + 1 for word in words(gold))
    Penalty(1, 0, max(len(words(gold)), attempt.words), max(edges, attempt.edges)).add_to(sentence)
    return sentence


class _Matcher:
    """Finds runs of the system's sentences that spell just what a run of gold sentences does."""

    def __init__(
        self, gold: Sequence[TokenList], system: Sequence[TokenList | None], scoring: Scoring
    ) -> None:
        self.gold, self.system = gold, system
        self.texts = [_text(sentence, scoring) if sentence else None for sentence in system]
        texts = [_text(sentence, scoring) for sentence in gold]
        self.text = "".join(texts)
        self.bounds = [0, *accumulate(map(len, texts))]
        self.index = sorted((self.text[at : at + _PREFIX], i) for i, at in enumerate(self.bounds))
        self.free = [True] * len(gold)

    def runs(self) -> Iterator[tuple[range, range]]:
        """Pairs of gold and system runs. A gold sentence goes to the first that spells it."""
        expected = first = 0
        while first < len(self.system):
            matches = (self._match(start, first) for start in self._starts(first, expected))
            if match := next(filter(None, matches), None):
                yield match
                expected, first = match[0].stop, match[1].stop
                self.free[match[0].start : expected] = [False] * len(match[0])
            else:
                expected, first = expected + 1, first + 1

    def _starts(self, first: int, expected: int) -> list[int]:
        """The gold sentences that begin as this one does: the one of its name, then the nearest."""
        sentence, text = self.system[first], self.texts[first]
        if not sentence or not text:
            return []
        prefix, name = text[:_PREFIX], sentence.metadata.get("sent_id", False)
        low, high = (bisect_left(self.index, (key,)) for key in (prefix, prefix + "\U0010ffff"))
        return sorted(
            (i for _, i in self.index[low:high] if self.free[i]),
            key=lambda i: (self.gold[i].metadata.get("sent_id") != name, abs(i - expected), -i),
        )

    def _match(self, start: int, first: int) -> tuple[range, range] | None:
        at = self.bounds[start]
        for last in range(first, len(self.texts)):
            text = self.texts[last]
            if not text or not self.text.startswith(text, at):
                return None
            at += len(text)
            end = bisect_left(self.bounds, at)
            if self.bounds[end] == at:
                free = all(self.free[start:end])
                return (range(start, end), range(first, last + 1)) if free else None
        return None


def spelling(sentence: TokenList, scoring: Scoring) -> list[tuple[Token, str]]:
    """What must equal gold, token by token. Under attachment scoring that includes every break."""
    if scoring == "attachment":
        *others, last = words(sentence)
        return [*((word, word["form"] + "\t") for word in others), (last, last["form"] + "\n")]
    return [(token, SPACES.sub("", token["form"])) for token in surface_tokens(sentence)]


def _text(sentence: TokenList, scoring: Scoring) -> str:
    return "".join(text for _, text in spelling(sentence, scoring))


def penalise(scores: Scores, alignment: Alignment) -> None:
    """Apply the penalties of an output that was mended."""
    system, extra = alignment.system, 0
    for sentence, first_word in zip(system.sentences, system.first_words, strict=False):
        if sentence.penalty is None:
            continue
        penalty, home = Penalty.read(sentence.penalty), alignment.home[first_word]
        for metric, rows in scores.by_sentence.items():
            if penalty.broken:
                rows[home, [0, 2]] = 0
            rows[home, 2] += penalty.of(metric)
        scores.official = False
        scores.broken_sentences += penalty.broken
        extra += penalty.extra
    if not scores.official:
        scores.notes.append(
            f"Lenient scoring, not official: {scores.broken_sentences} of "
            f"{len(alignment.gold.sentences)} sentences are invalid, altered or missing"
            f"{f', and {extra} more are extra' if extra else ''}. They count as wholly wrong."
        )
