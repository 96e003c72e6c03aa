"""Whether correcting the least sure sentences teaches more than correcting random ones.

python -m benchmarks.correction SOURCE WORKDIR

hu_szeged's training set stands for a corpus, and its annotation for the corrections.
"""

import random
import sys
from pathlib import Path

from conllu import TokenList

import harness
from benchmarks.measure import count_words, read
from ud_treebanks import conllu
from ud_treebanks.sentences import words

SYSTEM, RELEASE = "biaffine", "2.5"
SETTINGS = {"multi_source.below": 0}
#: The words that choose the best epoch, those annotated at first, and those then corrected.
STOPPING, FIRST, CORRECTED = 1000, 2000, 2000
SEEDS = (1, 2, 3)


def take(sentences: list[TokenList], size: int) -> tuple[list[TokenList], list[TokenList]]:
    """The first sentences that have so many words, and the rest."""
    end = next(i for i in range(len(sentences)) if count_words(sentences[:i]) >= size)
    return sentences[:end], sentences[end:]


def measure(source: Path, workdir: Path, seed: int) -> None:
    corpus, scored = (read(source, "hu_szeged", split) for split in ("train", "dev"))
    random.Random(seed).shuffle(corpus)
    stopping, rest = take(corpus, STOPPING)
    first, pool = take(rest, FIRST)
    options = {"release": RELEASE, "workdir": workdir, "settings": SETTINGS}

    def train(name: str, sentences: list[TokenList]) -> Path:
        folder = workdir / "corrections" / f"{name}_{seed}"
        folder.mkdir(parents=True, exist_ok=True)
        for split, part in (("train", sentences), ("dev", stopping), ("test", scored)):
            conllu.write(folder / f"{split}.conllu", part)
        run = harness.run(SYSTEM, folder, input="gold-tokens", seeds=seed, quiet=True, **options)
        print(f"seed {seed}, {name}: {count_words(sentences)} words, LAS {run['LAS'].item():.2f}")
        return folder

    model = harness.load_system(SYSTEM, train("first", first), seed=seed, **options)
    parsed = model.parse_words([[w["form"] for w in words(s)] for s in pool], confidence=True)
    places = list(range(len(pool)))
    least_sure = sorted(places, key=lambda place: float(parsed[place].metadata["confidence"]))
    for name, order in (("random", places), ("unsure", least_sure)):
        chosen, _ = take([pool[place] for place in order], CORRECTED)
        train(name, first + chosen)
        wrong = sum(
            (word["head"], word["deprel"]) != (answer["head"], answer["deprel"])
            for place in order[: len(chosen)]
            for word, answer in zip(parsed[place], words(pool[place]), strict=True)
        )
        print(f"  {wrong} arcs were corrected", flush=True)


if __name__ == "__main__":
    for seed in SEEDS:
        measure(Path(sys.argv[1], f"ud-treebanks-v{RELEASE}"), Path(sys.argv[2]).resolve(), seed)
