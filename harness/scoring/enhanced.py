"""ELAS and EULAS, which score the DEPS column as the IWPT 2020 and 2021 shared tasks did."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from harness.errors import HarnessError
from harness.scoring.alignment import Alignment
from harness.scoring.corpus import ROOT, Corpus
from harness.scoring.counts import Ints
from harness.scoring.metrics import tally
from ud_treebanks.relations import universal

_EDGE = re.compile(r"([0-9]{1,9})(\.[0-9]+)?:(.*)")


class Graph:
    """A corpus's enhanced edges, without those of empty nodes. Each field is [edges]."""

    def __init__(self, corpus: Corpus) -> None:
        words, heads = [], []
        self.labels: list[str] = []
        firsts = corpus.first_words.tolist()
        for word, deps in enumerate(corpus.column("deps")):
            if deps in ("_", ""):
                continue
            sentence = corpus.sentence_of_word[word]
            first, size = firsts[sentence], firsts[sentence + 1] - firsts[sentence]
            for edge in deps.split("|"):
                match = _EDGE.fullmatch(edge)
                if match and match[2]:
                    continue
                if not match or int(match[1]) > size:
                    cause = f"in a {size}-word sentence" if match else "and not HEAD:RELATION"
                    raise HarnessError(f"{corpus.word_place(word)}: DEPS has {edge!r}, {cause}")
                words.append(word)
                heads.append(first + int(match[1]) - 1 if int(match[1]) else ROOT)
                self.labels.append(match[3])
        self.words: Ints = np.array(words, dtype=np.int64)
        self.heads: Ints = np.array(heads, dtype=np.int64)


def enhanced_counts(alignment: Alignment) -> dict[str, Ints]:
    """[gold sentences, 3] for each of the two metrics."""
    gold, system = Graph(alignment.gold), Graph(alignment.system)
    sentences = alignment.gold.sentence_of_word[gold.words]
    words, heads = alignment.as_gold(system.words), alignment.as_gold(system.heads)

    def counts(reduce: Callable[[str], str]) -> Ints:
        # Edges are not matched one to one: every equal pair counts, so EULAS can exceed 100.
        found = Counter(zip(words.data, heads.data, map(reduce, system.labels), strict=True))
        wanted = zip(gold.words.data, gold.heads.data, map(reduce, gold.labels), strict=True)
        correct = np.repeat(sentences, [found[edge] for edge in wanted])
        return tally(alignment.gold, correct, sentences, alignment.home[system.words])

    return {"ELAS": counts(str), "EULAS": counts(_without_subtypes)}


def _without_subtypes(label: str) -> str:
    """A collapsed empty node leaves a path, such as "conj:and>obl:for"."""
    return ">".join(map(universal, label.split(">")))
