"""MorphNet (Dayanık, Akyürek and Yuret 2018): lemma, UPOS and features as one sequence."""

from typing import TYPE_CHECKING, Literal

from conllu import TokenList
from pydantic import PositiveInt

from harness.contract import Context, Later
from ud_systems.neural import Initialisation, NeuralStage, Rate, Symbols
from ud_treebanks.sentences import words

if TYPE_CHECKING:
    from ud_systems.neural.network import Network


class MorphNet(NeuralStage):
    """A character and a context encoder, and a decoder that spells out each word's analysis."""

    writes = ("lemma", "upos", "feats")

    metric: Literal["exact"] = "exact"
    character_size: PositiveInt = 64
    output_size: PositiveInt = 256
    hidden_size: PositiveInt = 512
    dropout: Rate = 0.4
    initialisation: Initialisation = "small"
    #: Start the cell of the decoder's lower layer from the context too, and not from zero.
    context_in_cell: Later[bool] = False
    #: Spell the lemma before the tags, as published, or choose an edit rule after them.
    lemmas: Literal["characters", "rules"] = "characters"
    #: End an analysis with a symbol, as published, or with a mark on its last tag: a step fewer.
    ending: Later[Literal["symbol", "mark"]] = "symbol"
    #: Lower-case forms and lemmas, as the authors' code does.
    lowercase: bool = False
    #: Longer sentences are left out of training.
    max_length: PositiveInt = 100

    def examples(self, train: list[TokenList], context: Context) -> list[TokenList]:
        return [sentence for sentence in train if len(words(sentence)) <= self.max_length]

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        from ud_systems.morphnet.network import collect_symbols

        return collect_symbols(self, [word for sentence in train for word in words(sentence)])

    def network(self, symbols: Symbols, context: Context) -> "Network":
        from ud_systems.morphnet.network import MorphNetwork

        return MorphNetwork(self, symbols)
