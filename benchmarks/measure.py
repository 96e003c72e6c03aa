"""What the benchmarks share."""

import time
from collections.abc import Callable
from pathlib import Path

from conllu import TokenList

from treebanks import conllu
from treebanks.sentences import words


def path(source: Path, code: str, split: str) -> Path:
    return next(source.rglob(f"{code}-ud-{split}.conllu"))


def read(source: Path, code: str, split: str) -> list[TokenList]:
    return conllu.read(path(source, code, split))


def count_words(sentences: list[TokenList]) -> int:
    return sum(len(words(sentence)) for sentence in sentences)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The wall time of the fastest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def row(measure: str, result: str, detail: str) -> None:
    print(f"| {measure} | {result} | {detail} |", flush=True)
