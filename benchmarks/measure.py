"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from conllu import TokenList

from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from ud_systems.neural import NeuralStage
from ud_treebanks import conllu
from ud_treebanks.sentences import words

HARNESS = str(Path(sys.executable).with_name("harness"))


def harness(*arguments: str) -> None:
    done = subprocess.run([HARNESS, *arguments], check=False, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def stage_of(system: str, name: str, **settings: object) -> NeuralStage:
    overrides = {f"{name}.{key}": value for key, value in settings.items()}
    stage = System(load_recipe(system), overrides).stages[name]
    assert isinstance(stage, NeuralStage)
    return stage


def path(source: Path, code: str, split: str) -> Path:
    return next(source.rglob(f"{code}-ud-{split}.conllu"))


def read(source: Path, code: str, split: str) -> list[TokenList]:
    return conllu.read(path(source, code, split))


def own_treebank(folder: Path, train: list[TokenList], held_out: list[TokenList]) -> list[str]:
    """Write a treebank, and give the options that name it."""
    folder.mkdir()
    for split, sentences in [("train", train), ("dev", held_out), ("test", held_out)]:
        conllu.write(folder / f"{split}.conllu", sentences)
    return ["--treebank", str(folder)]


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
