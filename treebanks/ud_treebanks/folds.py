"""Seeded splits of a training set. Stored models depend on them, so they must never change."""

import random
from collections.abc import Sequence
from typing import TypeVar

from ud_treebanks.errors import DataError

T = TypeVar("T")


def folds(sentences: Sequence[T], k: int, seed: int) -> list[tuple[list[T], list[T]]]:
    """`k` (train, held-out) pairs that hold each sentence out once; fewer if sentences are."""
    if len(sentences) < 2:
        raise DataError(
            f"cross-validation needs at least 2 training sentences, not {len(sentences)}; "
            "add sentences or a dev set"
        )
    order = _shuffled(len(sentences), seed)
    k = min(k, len(sentences))
    return [_split(sentences, set(order[fold::k])) for fold in range(k)]


def holdout(sentences: Sequence[T], share: float, seed: int) -> tuple[list[T], list[T]]:
    """A (train, held-out) pair. Only a share of 0, or a lone sentence, holds nothing out."""
    size = min(max(1, round(share * len(sentences))), len(sentences) - 1) if share else 0
    return _split(sentences, set(_shuffled(len(sentences), seed)[:size]))


def _shuffled(size: int, seed: int) -> list[int]:
    # Python promises the same random() in every version, but not the same shuffle().
    generator = random.Random(seed)
    return sorted(range(size), key=lambda _: generator.random())


def _split(sentences: Sequence[T], held_out: set[int]) -> tuple[list[T], list[T]]:
    return (
        [sentence for i, sentence in enumerate(sentences) if i not in held_out],
        [sentence for i, sentence in enumerate(sentences) if i in held_out],
    )
