"""Splits and samples of a corpus. Stored models depend on them, so they must never change."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

from conllu.models import TokenList

from ud_treebanks.copies import originals
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import words as words_of

T = TypeVar("T")

#: UD's guideline: a corpus with fewer words is all test, and a test set has at least so many.
MIN_WORDS_TO_SPLIT = 20_000
MIN_TEST_WORDS = 10_000
_LARGE_CORPUS = 110_000


def folds(
    sentences: Sequence[T], k: int, seed: int, labels: Sequence[Hashable] = ()
) -> list[tuple[list[T], list[T]]]:
    """`k` (train, held-out) pairs that hold each sentence out once; fewer if sentences are.

    Sentences with the same label stay together.
    """
    groups = _groups(labels or range(len(sentences)))
    if len(groups) < 2:
        raise DataError(
            f"cross-validation needs at least 2 training sentences that differ, not {len(groups)}; "
            "add sentences or a dev set"
        )
    return [_split(sentences, set(fold)) for fold in _deal(groups, k, seed)]


def holdout(
    sentences: Sequence[T], share: float, seed: int, labels: Sequence[Hashable] = ()
) -> tuple[list[T], list[T]]:
    """A (train, held-out) pair. Only a share of 0, or a lone sentence, holds nothing out.

    Sentences with the same label stay together.
    """
    groups = _groups(labels or range(len(sentences)))
    size = min(max(1, round(share * len(groups))), len(groups) - 1) if share else 0
    chosen = _shuffled(len(groups), seed)[:size]
    return _split(sentences, {i for number in chosen for i in groups[number]})


def cross_validation(sentences: Sequence[TokenList], k: int, seed: int) -> list[list[int]]:
    """The indices that each of `k` folds holds out; fewer folds if the sentences are fewer.

    Documents stay whole if there are at least `k`, and none holds over half of the words. A copy of
    a sentence goes where its first occurrence goes.
    """
    first = originals(sentences)
    if len(set(first)) < 2 or k < 2:
        raise DataError(
            "cross-validation needs at least 2 sentences that differ and 2 folds, "
            f"not {len(set(first))} and {k}"
        )
    sizes = _sizes(sentences)
    document_of = {i: document[0] for document in documents(sentences) for i in document}
    units = _groups(document_of[original] for original in first)
    if len(units) < k or 2 * max(sum(sizes[i] for i in unit) for unit in units) > sum(sizes):
        return _deal(_groups(first), k, seed)
    held_out: list[list[int]] = [[] for _ in range(k)]
    totals = [0] * k
    for number in _shuffled(len(units), seed):
        smallest = totals.index(min(totals))
        held_out[smallest] += units[number]
        totals[smallest] += sum(sizes[i] for i in units[number])
    return [sorted(fold) for fold in held_out]


def sample(sentences: Sequence[TokenList], words: int, seed: int) -> list[TokenList]:
    """Whole sentences, in their order, up to `words` words; but at least one sentence.

    With the same seed, a larger sample holds every smaller one.
    """
    order, sizes = _shuffled(len(sentences), seed), _sizes(sentences)
    fitting = sum(total <= words for total in accumulate(sizes[i] for i in order))
    return _split(sentences, set(order[: max(1, fitting)]))[1]


def split_by_guideline(sentences: Sequence[TokenList]) -> dict[str, list[int]]:
    """The indices of "train", "dev" and "test" by UD's guideline. A small corpus is all test.

    Test is the end of the corpus, and dev comes before it. They are cut at document boundaries,
    unless that makes either more than twice as large as it should be. A copy of a sentence goes
    where its first occurrence goes, and its words count there.
    """
    first, sizes = originals(sentences), [0] * len(sentences)
    for original, size in zip(first, _sizes(sentences), strict=True):
        sizes[original] += size
    total = sum(sizes)
    if total < MIN_WORDS_TO_SPLIT:
        return {"test": list(range(len(sentences)))}
    before = [0, *accumulate(sizes)]
    starts = [document[0] for document in documents(sentences)]

    def cut(end: int, wanted: int) -> int:
        """Where a part starts that stops at `end`, and has at least `wanted` words."""
        latest = max((i for i in range(end) if before[end] - before[i] >= wanted), default=0)
        whole = max((start for start in starts if start <= latest), default=0)
        return whole if whole and before[end] - before[whole] <= 2 * wanted else latest

    large = total > _LARGE_CORPUS
    test = cut(len(sentences), total // 10 if large else MIN_TEST_WORDS)
    dev = cut(test, (total if large else before[test]) // 10)
    parts = {"train": range(dev), "dev": range(dev, test), "test": range(test, len(sentences))}
    return {
        split: [i for i, original in enumerate(first) if original in part]
        for split, part in parts.items()
        if part
    }


def documents(sentences: Sequence[TokenList]) -> list[list[int]]:
    """The indices of each document's sentences. With no `# newdoc`, all are one document."""
    found: list[list[int]] = []
    for i, sentence in enumerate(sentences):
        if not found or any(key.split(" ")[0] == "newdoc" for key in sentence.metadata):
            found.append([])
        found[-1].append(i)
    return found


def _groups(labels: Iterable[Hashable]) -> list[list[int]]:
    """The indices that have each label, in the order in which the labels first appear."""
    groups = defaultdict(list)
    for i, label in enumerate(labels):
        groups[label].append(i)
    return list(groups.values())


def _deal(groups: list[list[int]], k: int, seed: int) -> list[list[int]]:
    """Shuffle the groups, and deal them out to at most `k` folds."""
    order, k = _shuffled(len(groups), seed), min(k, len(groups))
    return [sorted(i for number in order[fold::k] for i in groups[number]) for fold in range(k)]


def _sizes(sentences: Sequence[TokenList]) -> list[int]:
    return [len(words_of(sentence)) for sentence in sentences]


def _shuffled(size: int, seed: int) -> list[int]:
    # Python promises the same random() in every version, but not the same shuffle().
    generator = random.Random(seed)
    return sorted(range(size), key=lambda _: generator.random())


def _split(sentences: Sequence[T], held_out: set[int]) -> tuple[list[T], list[T]]:
    return (
        [sentence for i, sentence in enumerate(sentences) if i not in held_out],
        [sentence for i, sentence in enumerate(sentences) if i in held_out],
    )
