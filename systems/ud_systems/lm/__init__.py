"""The word and context language model of Kırnap, Önder and Yuret (2017)."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from conllu import TokenList
from pydantic import NonNegativeInt, PositiveInt

from harness.contract import Context, Model
from ud_systems.neural import Initialisation, NeuralStage, Symbols
from ud_systems.neural.vocabulary import frequent
from ud_treebanks.sentences import words
from ud_treebanks.text import passages

if TYPE_CHECKING:
    from ud_systems.lm.network import LanguageLearner
    from ud_systems.neural.network import Network


class LanguageModel(NeuralStage):
    """Predicts each word from the spellings of the others; its states are the parser's input."""

    writes = ()
    path_settings = ("corpus",)

    character_size: PositiveInt = 15
    word_size: PositiveInt = 350
    context_size: PositiveInt = 300
    vocabulary_size: PositiveInt = 20_000
    #: Rarer forms are predicted as the unknown word.
    min_count: PositiveInt = 2
    initialisation: Initialisation = "small"
    #: Longer sentences are left out of training; 0 for no limit.
    max_length: NonNegativeInt = 0
    #: A file of raw text to train on beside the treebank. The recipe's tokenizer splits it.
    corpus: str = ""

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("tokenizer",) if self.corpus else ()

    def fingerprint(self) -> str:
        if not self.corpus:
            return ""
        with Path(self.corpus).expanduser().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def examples(self, train: list[TokenList], context: Context) -> list[TokenList]:
        if self.corpus:
            train = train + _tokenized(self.corpus, context.needs["tokenizer"])
        return [s for s in train if not self.max_length or len(words(s)) <= self.max_length]

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        forms = [word["form"] for s in self.examples(train, context) for word in words(s)]
        return {
            "characters": frequent("".join(frequent(forms, limit=self.vocabulary_size))),
            "forms": frequent(forms, self.min_count, self.vocabulary_size),
        }

    def network(self, symbols: Symbols, context: Context) -> "Network":
        from ud_systems.lm.network import LanguageNetwork

        return LanguageNetwork(self, symbols)

    def learner(self, symbols: Symbols, context: Context) -> "LanguageLearner":
        from ud_systems.lm.network import LanguageLearner

        return LanguageLearner(self, symbols, context)


@lru_cache(maxsize=1)
def _tokenized(corpus: str, tokenizer: Model) -> list[TokenList]:
    with Path(corpus).expanduser().open("rb") as file:
        return [s for passage in passages(file, corpus) for s in tokenizer.tokenize(passage)]
