"""A training set as one text, with the right answers for its tokens."""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from conllu import Token, TokenList

from harness.contract import LENDER
from ud_systems.neural import Symbols
from ud_systems.neural.vocabulary import frequent
from ud_systems.segmenter.features import character_features, token_features
from ud_systems.segmenter.multiword import collect_rules, rule_of
from ud_systems.segmenter.text import PARAGRAPH, Span, find_all, tidy
from ud_treebanks.sentences import surface_tokens, words
from ud_treebanks.text import paragraphs

#: The most values of one feature that get an embedding.
MAX_SYMBOLS = 20_000
#: Sentences stay together in runs of this many.
RUN_SENTENCES = 20


class GoldToken(NamedTuple):
    form: str
    ends_sentence: bool
    rule: str
    upos: str
    #: The relation of its first word, and on which side the head is.
    relation: str
    #: The treebank that it is borrowed from, or "".
    source: str


class GoldText:
    """Runs of sentences in a fixed random order, so that any part of the text is a fair sample."""

    def __init__(self, train: list[TokenList], blank_words: bool = False) -> None:
        runs = [train[i : i + RUN_SENTENCES] for i in range(0, len(train), RUN_SENTENCES)]
        random.Random(0).shuffle(runs)
        sentences = [sentence for run in runs for sentence in run]
        self.text = tidy("\n\n".join(paragraphs(sentences)))
        # Without sentences of its own, a treebank is like no source in particular.
        has_own = any(LENDER not in sentence.metadata for sentence in train)
        self.tokens = [
            token
            for sentence in sentences
            for token in _gold_tokens(
                sentence, sentence.metadata.get(LENDER, "") if has_own else "", blank_words
            )
        ]
        places = np.flatnonzero(~find_all(self.text, " " + PARAGRAPH))
        sizes = np.array([len(token.form) - token.form.count(" ") for token in self.tokens])
        starts, ends = places[sizes.cumsum() - sizes], places[sizes.cumsum() - 1] + 1
        self.spans: list[Span] = list(zip(starts.tolist(), ends.tolist(), strict=True))


def _gold_tokens(sentence: TokenList, source: str, blank_words: bool) -> Iterator[GoldToken]:
    every = words(sentence)
    tokens = [token for token in surface_tokens(sentence) if token["form"].strip()]
    for token in tokens:
        number, form = token["id"], " ".join(token["form"].split())
        own = [token] if isinstance(number, int) else every[number[0] - 1 : number[2]]
        rule = rule_of(form, [word["form"] for word in own], blank_words)
        yield GoldToken(form, token is tokens[-1], rule, own[0]["upos"], _relation(own[0]), source)


def _relation(word: Token) -> str:
    return str(word["deprel"]).partition(":")[0] + "<>"[(word["head"] or 0) > word["id"]]


def collect_symbols(train: list[TokenList], blank_words: bool) -> Symbols:
    gold = GoldText(train, blank_words)
    features = {**character_features(gold.text), **token_features(gold.text, gold.spans)}
    forms = [token.form for token in gold.tokens]
    return {
        # What occurs once is unknown, which teaches the taggers about what is new.
        **{name: frequent(values, 2, MAX_SYMBOLS) for name, values in features.items()},
        **collect_rules(forms, [token.rule for token in gold.tokens]),
        "upos": frequent(token.upos for token in gold.tokens),
        "relations": frequent(token.relation for token in gold.tokens),
        "lenders": frequent(token.source for token in gold.tokens if token.source),
        "forms with spaces": frequent((form for form in forms if " " in form), limit=1),
    }
