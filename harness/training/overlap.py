"""Noticing that a model has trained on the sentences that it is scored on."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from conllu import TokenList

from harness.errors import HarnessError
from harness.workdir.run import RunSpec
from harness.workdir.training_data import TrainingData
from ud_treebanks.copies import copy_key
from ud_treebanks.fetch import read_files
from ud_treebanks.sentences import words
from ud_treebanks.text import raw_text

#: Shorter sentences, such as "Thank you very much .", recur by nature.
MIN_WORDS = 6
#: Real treebanks repeat a few longer ones too. Above this share of the words, it moves a score.
MAX_SHARE = 0.02


def sentence_digest(sentence: TokenList) -> str:
    """What the copies of a sentence share. It shows a test sentence that a model has seen."""
    return hashlib.sha256(copy_key(sentence).encode()).hexdigest()[:12]


def is_too_many(repeated: Sequence[int], total: int) -> bool:
    """Whether repeated sentences of these lengths move a score on `total` words."""
    # Where most sentences are short, as in a field corpus, a copied file must still show.
    counted = [n for n in repeated if n >= MIN_WORDS or sum(repeated) > total / 2]
    return sum(counted) > MAX_SHARE * total


def overlap_notes(
    parts: Sequence[tuple[list[TokenList], Iterable[TrainingData]]], run: RunSpec
) -> list[str]:
    """A note, if too many of the scored sentences of `parts` occur in their models' data."""
    repeated, total, places = [], 0, {}
    for scored, training in parts:
        seen = seen_sentences(training, run.seed, with_dev=run.split != "dev")
        for sentence in scored:
            size = len(words(sentence))
            total += size
            if place := seen.get(sentence_digest(sentence)):
                repeated.append(size)
                places[place] = True
    if not is_too_many(repeated, total):
        return []
    return [
        f"{len(repeated)} of the {sum(len(scored) for scored, _ in parts)} sentences scored on "
        f"{run.treebank} ({sum(repeated) / total:.0%} of the words) also occur in "
        f"{' and '.join(places)}. This overlap makes the score too high."
    ]


def refuse_test_text(corpus: Path, scored: list[TokenList]) -> None:
    """Refuse a file to train on, such as a language model's corpus, that has the scored text."""
    long = [sentence for sentence in scored if len(words(sentence)) >= MIN_WORDS] or scored
    # Each search reads the whole corpus, so an evenly spread sample stands for the rest.
    sample = long[:: 1 + len(long) // 100]
    text = _squeezed(corpus.read_text(encoding="utf-8", errors="replace"))
    found = sum(_squeezed(raw_text([sentence])) in text for sentence in sample)
    if found > MAX_SHARE * len(sample):
        raise HarnessError(
            f"{corpus} holds about {found / len(sample):.0%} of the sentences that are to be "
            "scored, so a model would have trained on them. Take them out of that file."
        )


def _squeezed(text: str) -> str:
    return "".join(normalize("NFC", text).split())


def seen_sentences(
    training: Iterable[TrainingData], seed: int, with_dev: bool = True
) -> dict[str, str]:
    """By its digest, where each sentence that shaped the models came from."""
    seen: dict[str, str] = {}
    for data in {repr(data.hashes): data for data in training}.values():
        for source in [*data.borrowed, *data.main]:
            sets = {"dev": read_files(source.dev)} if with_dev else {}
            sets["training"] = data.draw(source, read_files(source.train), seed)
            for split, sentences in sets.items():
                place = f"the {split} set of {source.treebank}"
                seen |= dict.fromkeys(map(sentence_digest, sentences), place)
    return seen
