"""What the two arc-hybrid parsers of Kırnap et al. share: input, oracle and training aids."""

import random
from typing import Literal

from conllu import TokenList
from pydantic import NonNegativeFloat, PositiveInt

from harness.contract import Context
from ud_systems.neural import Initialisation, NeuralStage, Rate, Symbols
from ud_systems.neural.vocabulary import frequent
from ud_systems.transition.noise import swap_tags
from ud_systems.trees import root_relation, warn_of_crossing_arcs
from ud_treebanks.relations import UNIVERSAL, universal
from ud_treebanks.sentences import features, words


class TransitionParser(NeuralStage):
    reads = ("form", "upos", "feats")
    needs = ("lm",)

    metric: Literal["LAS", "UAS", "exact"] = "LAS"
    upos_size: PositiveInt = 128
    mlp_size: PositiveInt = 2048
    #: On the MLP's input and hidden layer.
    mlp_dropout: Rate = 0.5
    initialisation: Initialisation = "small"
    #: "static" follows the oracle in training; "dynamic" follows the parser's own moves.
    oracle: Literal["static", "dynamic"] = "static"
    #: Longer sentences are left out of training.
    max_length: PositiveInt = 64

    # Aids for training on treebank text alone. The papers use none of them.
    #: Go on training the language model with the parser.
    tune_lm: bool = False
    #: While it is tuned: dropout on its word vectors, of single numbers and of whole words.
    lm_dropout: Rate = 0
    word_dropout: Rate = 0
    #: The share of training words that swap their tags, to imitate a tagger's errors.
    tag_noise: Rate = 0
    #: The weight of a loss that predicts UPOS, features and relation from the lexical vectors.
    tag_loss: NonNegativeFloat = 0
    #: Teach an arc that is not gold with its dependent's gold relation, not with the first one.
    relabel: bool = False

    def examples(self, train: list[TokenList], context: Context) -> list[TokenList]:
        return [sentence for sentence in train if 2 <= len(words(sentence)) <= self.max_length]

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        warn_of_crossing_arcs(self.examples(train, context), context)
        if long := sum(len(words(sentence)) > self.max_length for sentence in train):
            context.warn(
                f"{long:,} of the {len(train):,} training trees are left out, as they have more "
                f"words than the parser's max_length of {self.max_length}."
            )
        tokens = [word for sentence in train for word in words(sentence)]
        seen = {universal(word["deprel"]) for word in tokens if word["head"] != 0}
        standard = set(UNIVERSAL) - {"root"}
        return {
            "upos": frequent(word["upos"] for word in tokens),
            "features": frequent(feature for word in tokens for feature in features(word)),
            "relations": sorted(standard if seen <= standard else seen),
            "root relations": [root_relation(train, context)],
        }

    def add_noise(self, dev: list[TokenList], seed: int) -> None:
        tokens = [word for sentence in dev for word in words(sentence)]
        noisy = swap_tags(tokens, self.tag_noise, random.Random(seed))
        for word, source in zip(tokens, noisy, strict=True):
            word.update(source)
