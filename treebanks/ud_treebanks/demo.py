"""The demo release: three small synthetic treebanks, the same on every machine."""

import random

from conllu.models import Metadata, Token, TokenList

from ud_treebanks.conllu import COLUMNS
from ud_treebanks.grammar import CONTRACTIONS, Grammar, Word
from ud_treebanks.sentences import blank
from ud_treebanks.text import paragraphs

#: How many sentences each split has.
SIZES = {
    "demo_big": {"train": 150, "dev": 40, "test": 40},
    "demo_small": {"train": 60, "test": 40},
    "demo_none": {"test": 40},
}
_PARAGRAPH = 5  # sentences


def gold(code: str, split: str) -> list[TokenList]:
    """One split of a demo treebank."""
    sentences = _number(_draw(code, split), f"{code}-{split}")
    sentences[0].metadata = Metadata({"synthetic": "yes", **sentences[0].metadata})
    return sentences


def official_input(code: str) -> list[TokenList]:
    """The test set as a baseline might have left it: no trees, and some errors in the rest."""
    noise = random.Random(code)
    word_lists: list[list[Word]] = []
    for i, words in enumerate(_draw(code, "test")):
        for word in words:
            if word.upos in ("NOUN", "VERB", "ADJ") and noise.random() < 0.08:
                word.upos = "VERB" if word.upos == "NOUN" else "NOUN"
                word.lemma, word.feats = word.form, "Number=Sing"
        if i % 20 == 12:  # A missed sentence break.
            word_lists[-1] += words
        else:
            word_lists.append(words)
    tags = ("lemma", "upos", "xpos", "feats")
    return [blank(sentence, tags) for sentence in _number(word_lists, f"{code}-input")]


def _draw(code: str, split: str) -> list[list[Word]]:
    grammar = Grammar(f"{code} {split}")
    return [grammar.sentence() for _ in range(SIZES[code][split])]


def _number(word_lists: list[list[Word]], prefix: str) -> list[TokenList]:
    sentences = [_sentence(words) for words in word_lists]
    stops = 0
    for i, (words, sentence) in enumerate(zip(word_lists, sentences, strict=True), 1):
        [text] = paragraphs([sentence])
        if stops % _PARAGRAPH == 0:
            sentence.metadata["newpar"] = None
        sentence.metadata.update(sent_id=f"{prefix}-{i}", text=text)
        # Counting roots keeps paragraphs in place when two sentences have run together.
        stops += sum(word.head is None for word in words)
    return sentences


def _sentence(words: list[Word]) -> TokenList:
    ids = {None: 0} | {word: i for i, word in enumerate(words, 1)}
    tokens = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        i = ids[word]
        if following and (form := CONTRACTIONS.get((word.form, following.form))):
            tokens.append(_token((i, "-", i + 1), form, "_", "_", "_", "_", None, "_", "_", "_"))
        xpos = word.upos[:2].lower() + ("-p" if "Plur" in word.feats else "")
        misc = "SpaceAfter=No" if following and following.upos == "PUNCT" else "_"
        tags = word.lemma, word.upos, xpos, word.feats
        tokens.append(_token(i, word.form, *tags, ids[word.head], word.deprel, "_", misc))
    return TokenList(tokens)


def _token(*cells: object) -> Token:
    return Token(zip(COLUMNS, cells, strict=True))
