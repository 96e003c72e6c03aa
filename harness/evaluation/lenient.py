"""Lenient scoring: a broken sentence counts as wholly wrong, and the rest is scored.

The output is first repaired into valid sentences of the gold text, with a placeholder for each
broken one. What the faults cost is kept beside those sentences, where no output can write it.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from conllu import Token, TokenList

from harness.evaluation.columns import SPACES, Columns
from harness.evaluation.counts import Ints, Rules, Scores
from harness.evaluation.salvage import Attempt, attempts
from ud_treebanks.conditions import ENHANCED, Scoring
from ud_treebanks.sentences import from_forms, surface_tokens, words

_PREFIX = 40  # Characters by which a sentence's possible places in the gold text are looked up.


class Penalties(NamedTuple):
    """Wrong items that are added to the system's counts. Each field is [gold sentences]."""

    #: 1 where the output has a placeholder, whose own items do not count.
    broken: Ints
    #: Sentences beyond those of the gold file.
    extra: Ints
    words: Ints
    edges: Ints

    def apply(self, scores: Scores) -> None:
        for metric, rows in scores.by_sentence.items():
            rows[self.broken > 0, 0] = rows[self.broken > 0, 2] = 0
            if metric == "Sentences":
                rows[:, 2] += self.broken + self.extra
            else:
                # Each word is charged in each metric: a wrong parse may make it a content word.
                rows[:, 2] += self.edges if metric in ENHANCED else self.words
        scores.official = False
        scores.broken_sentences = int(self.broken.sum())
        extra = f", and {self.extra.sum()} more are extra" if self.extra.any() else ""
        scores.notes.append(
            f"Lenient scoring, not official: {scores.broken_sentences} of {len(self.broken)} "
            f"sentences are invalid, altered or missing{extra}. They count as wholly wrong."
        )


def repair(
    gold: Columns, lines: Iterable[bytes], rules: Rules
) -> tuple[list[TokenList], Penalties]:
    """The sound sentences among the lines, in the gold order, and placeholders for the others."""
    found = attempts(lines)
    sentences = [attempt.sentence(rules) for attempt in found]
    texts = [_text(sentence, rules.scoring) if sentence else "" for sentence in sentences]
    repaired: dict[int, list[TokenList]] = {}
    unplaced = set(range(len(found)))
    for gold_run, run in _Matcher(_gold_texts(gold, rules.scoring), texts).runs():
        repaired |= {index: [] for index in gold_run}
        repaired[gold_run[0]] = [sentence for index in run if (sentence := sentences[index])]
        unplaced.difference_update(run)

    # An altered sentence is one fault, and not a missing one and an extra one. They pair by size.
    lengths, edges = gold.lengths, _gold_edges(gold, rules)
    broken = [index for index in np.argsort(-lengths, kind="stable") if index not in repaired]
    strays = sorted(unplaced, key=lambda index: (-found[index].words, index))
    penalties = Penalties(*np.zeros((4, gold.sentences), np.int64))
    for index, stray in zip_longest(broken, strays[: len(broken)]):
        attempt = Attempt([], []) if stray is None else found[stray]
        repaired[index] = [_placeholder(gold, index, rules.scoring)]
        penalties.broken[index] = 1
        penalties.words[index] = max(lengths[index], attempt.words)
        penalties.edges[index] = max(edges[index], attempt.edges)
    for stray in strays[len(broken) :]:
        near = stray * gold.sentences // len(found)
        penalties.extra[near] += 1
        penalties.words[near] += found[stray].words
        penalties.edges[near] += found[stray].edges
    return [sentence for index in sorted(repaired) for sentence in repaired[index]], penalties


def _gold_edges(gold: Columns, rules: Rules) -> Ints:
    """[gold sentences]: the enhanced edges, and at least one for each word."""
    if not rules.enhanced:
        return gold.lengths
    edges = np.maximum(np.bincount(gold.graph.words, minlength=gold.words), 1)
    return np.add.reduceat(edges, gold.first_words[:-1])


def _placeholder(gold: Columns, sentence: int, scoring: Scoring) -> TokenList:
    """The gold tokens and words in a chain, with no labels."""
    tokens = []
    for row in range(*gold.first_rows[sentence : sentence + 2]):
        (token,) = from_forms([gold.rows["form"][row]])
        first, dash, last = gold.rows["id"][row].partition("-")
        if dash and scoring == "conll18":
            tokens.append(Token(token, id=(int(first), dash, int(last))))
        elif not dash and first.isdigit():
            tokens.append(Token(token, id=int(first), head=int(first) - 1))
    return TokenList(tokens)


def spelling(sentence: TokenList, scoring: Scoring) -> list[tuple[Token, str]]:
    """What must equal gold, token by token. Under attachment scoring that includes every break."""
    if scoring == "attachment":
        *others, last = words(sentence)
        return [*((word, word["form"] + "\t") for word in others), (last, last["form"] + "\n")]
    return [(token, SPACES.sub("", token["form"])) for token in surface_tokens(sentence)]


def _text(sentence: TokenList, scoring: Scoring) -> str:
    return "".join(text for _, text in spelling(sentence, scoring))


def _gold_texts(gold: Columns, scoring: Scoring) -> list[str]:
    """The joined `spelling` of each sentence."""
    if scoring == "attachment":
        forms = gold.column("form").strings()
        return ["\t".join(forms[start:end]) + "\n" for start, end in pairwise(gold.first_words)]
    return [gold.text[start:end] for start, end in pairwise(gold.sentence_bounds)]


class _Matcher:
    """Finds runs of the system's sentences that spell just what a run of gold sentences does."""

    def __init__(self, gold: Sequence[str], system: Sequence[str]) -> None:
        """Each side is its sentences' texts. That of an invalid sentence is empty."""
        self.system = system
        self.text = "".join(gold)
        self.bounds = [0, *accumulate(map(len, gold))]
        self.prefixes = sorted(
            (self.text[start : start + _PREFIX], index) for index, start in enumerate(self.bounds)
        )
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
        """The free gold sentences that begin as this one does, the nearest first."""
        prefix = self.system[first][:_PREFIX]
        if not prefix:
            return []
        low, high = (bisect_left(self.prefixes, (key,)) for key in (prefix, prefix + "\U0010ffff"))
        starts = (index for _, index in self.prefixes[low:high] if self.free[index])
        return sorted(starts, key=lambda index: (abs(index - expected), -index))

    def _match(self, start: int, first: int) -> tuple[range, range] | None:
        position = self.bounds[start]
        for last in range(first, len(self.system)):
            text = self.system[last]
            if not text or not self.text.startswith(text, position):
                return None
            position += len(text)
            end = bisect_left(self.bounds, position)
            if self.bounds[end] == position:
                free = all(self.free[start:end])
                return (range(start, end), range(first, last + 1)) if free else None
        return None
