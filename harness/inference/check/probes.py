"""The sentences that trip real parsers, and the faults to look for in what comes back."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import cycle
from typing import Literal

from conllu import Token, TokenList

from harness.annotation import describe
from harness.evaluation import check_tree
from harness.recipes.system import TAGS
from ud_treebanks.conllu import COLUMNS
from ud_treebanks.parts_of_speech import UPOS
from ud_treebanks.relations import UNIVERSAL, universal
from ud_treebanks.sentences import from_forms, words

Level = Literal["ok", "warning", "error"]

LONG_SENTENCE = 400
_RESERVED = re.compile(r"[<\[](pad|unk|root|bos|eos|/?s)[>\]]", re.IGNORECASE)


def probes(ordinary: list[TokenList]) -> dict[str, TokenList]:
    """Sentences of kinds that real test sets have and the demo's lacks, each by its description."""
    known = [word for sentence in ordinary for word in words(sentence)]

    def sentence(length: int, **columns: list[str]) -> TokenList:
        made = from_forms(["_"] * length)
        for i, (word, source) in enumerate(zip(made, cycle(known))):
            word.update({name: source[name] for name in ("form", *TAGS)})
            word.update({name: values[i] for name, values in columns.items()})
        return made

    odd = ["#", "_", "10 000", '"', "a|b=c", "1-2"]
    return {
        "a sentence of one word": sentence(1),
        f"a sentence of {LONG_SENTENCE} words": sentence(LONG_SENTENCE),
        "words and letters unseen in training": sentence(4, form=["Őz", "語", "שלום", "🙂"]),
        f"the words {', '.join(map(repr, odd))}": sentence(len(odd), form=odd),
        "tags unseen in training": sentence(
            2,
            lemma=["oh", "two"],
            upos=["INTJ", "NUM"],
            xpos=["UH", "CD"],
            feats=["Polarity=Neg", "Case=Dat,Ins|NumType=Card"],
        ),
    }


def faults(
    sentences: list[TokenList], writes: Collection[str], trees_needed: bool
) -> Iterator[tuple[Level, str]]:
    """Each kind of fault in a stage's output, with its first example."""

    def wrong(column: str, test: Callable[[str, Token], object]) -> str | None:
        found = [
            f"word {word['id']} of {describe(sentence, number)} has the {column} {word[column]!r}"
            for number, sentence in enumerate(sentences if column in writes else [], 1)
            for word in words(sentence)
            if test(word[column], word)
        ]
        return _and_more(found) if found else None

    non_trees: dict[str, list[str]] = {}
    for number, sentence in enumerate(sentences if "head" in writes else [], 1):
        if fault := check_tree(sentence):
            example = f"{describe(sentence, number)} is not a tree: {fault}"
            non_trees.setdefault(_tree_remedy(fault), []).append(example)
    for remedy, examples in non_trees.items():
        yield "error" if trees_needed else "warning", f"{_and_more(examples)}. {remedy}"

    if text := wrong("deprel", lambda label, word: universal(label) not in UNIVERSAL):
        remedy = "Predict only the labels of the training set, and write the root's as 'root'."
        yield "error", f"{text}. That is no UD relation, so it is always scored wrong. {remedy}"
    elif "head" in writes and (
        text := wrong("deprel", lambda label, word: (word["head"] == 0) != (label == "root"))
    ):
        yield "warning", f"{text}. UD gives 'root' to the word whose head is 0, and to no other."
    if text := wrong("upos", lambda tag, word: tag not in UPOS):
        yield "error", f"{text}. That is no UD tag, so it is always scored wrong."
    for column in ("lemma", "xpos", "feats"):
        if text := wrong(column, lambda value, word: _RESERVED.search(value)):
            yield "error", f"{text}. Keep the vocabulary's own symbols out of the prediction."


def difference(first: list[TokenList], second: list[TokenList]) -> str | None:
    """Where two outputs for the same input first differ."""
    for number, (one, other) in enumerate(zip(first, second, strict=False), 1):
        for word, again in zip(one, other, strict=False):
            for column in COLUMNS:
                if word[column] != again[column]:
                    return (
                        f"in {describe(one, number)}, the {column} of {word['form']!r} was "
                        f"{word[column]!r} and is now {again[column]!r}"
                    )
    same = list(map(len, first)) == list(map(len, second))
    return None if same else "the text is split into other sentences"


def _tree_remedy(fault: str) -> str:
    if "roots" in fault:
        return "Exactly one word must have head 0: attach the others to it."
    if fault.startswith("HEAD"):
        return "A head is the ID of a word of the sentence, counted from 1, or 0 for the root."
    return "Decode a tree (with Chu-Liu-Edmonds, say) instead of each word's best head."


def _and_more(examples: list[str]) -> str:
    return examples[0] + (f"; {len(examples) - 1} more like it" if examples[1:] else "")
