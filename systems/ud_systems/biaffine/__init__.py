"""A biaffine parser (Dozat and Manning 2017) that also tags and lemmatises, in one network."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from conllu import TokenList
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from harness.contract import TREEBANK, Context, Later, Learner
from ud_systems.biaffine.tokens import forms_from_tokens
from ud_systems.neural import NeuralStage, Rate, Symbols
from ud_treebanks.sentences import words

if TYPE_CHECKING:
    from ud_systems.biaffine.learner import BiaffineLearner
    from ud_systems.biaffine.network import BiaffineNetwork


class Biaffine(NeuralStage):
    """Character filters and two BiLSTM layers: tags from the first, the tree from both."""

    writes = ("lemma", "upos", "xpos", "feats", "head", "deprel", "confidence", "tag_confidence")
    learns_from_gaps = True

    #: The name of a stage, an encoder or a language model, whose vectors are added to the input.
    vectors: str = ""
    #: Go on training that stage's encoder with the parser. This is for GPUs.
    tune_encoder: bool = False
    encoder_learning_rate: PositiveFloat = 3e-5

    character_size: PositiveInt = 32
    filters: PositiveInt = 256
    #: Of the embeddings of a word's form, prefixes and suffixes; 0 for none.
    affix_size: Later[NonNegativeInt] = 0
    word_size: PositiveInt = 128
    #: Of each direction.
    hidden_size: PositiveInt = 128
    tag_size: PositiveInt = 128
    arc_size: PositiveInt = 128
    label_size: PositiveInt = 128
    #: Of the vector of a word and a head that comes from the encoder's attention; 0 for none.
    pair_size: Later[NonNegativeInt] = 0
    #: The share of training batches that are parsed without the attention.
    pair_dropout: Later[Rate] = 0
    #: Networks that are trained side by side and averaged. Every second one has no `pair_size`.
    members: Later[PositiveInt] = 1
    #: Of the features of a candidate lemma. At 0, lemmas are a choice among edit rules.
    lemma_size: Later[NonNegativeInt] = 0
    #: Where a multiword token's words have no forms, read the token's.
    read_tokens: Later[bool] = False
    dropout: Rate = 0.33
    #: The share of training words whose spelling is hidden.
    word_dropout: Rate = 0.05
    #: In place of `dropout`, on the numbers of `vectors`.
    vector_dropout: Later[Rate | None] = None
    #: The share of training words whose whole vector is hidden.
    whole_vector_dropout: Later[Rate] = 0
    #: Under joint training, the share of sentences whose treebank is hidden. At 1, all are.
    treebank_dropout: Later[Annotated[float, Field(ge=0, le=1)]] = 0.15

    #: With decoupled weight decay.
    optimizer: Literal["adam"] = "adam"
    learning_rate: PositiveFloat = 3e-3
    weight_decay: Later[NonNegativeFloat] = 0.01
    #: The rate rises from zero over this many batches.
    warm_up: NonNegativeInt = 30
    #: A training batch ends at this many words, or at `batch_size` sentences.
    batch_words: PositiveInt = 400
    batch_size: PositiveInt = 100
    #: There is no held-out loss, as a lemma's edit rule may be unseen.
    metric: Literal["LAS", "UAS", "exact"] = "LAS"

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.vectors,) if self.vectors else ()

    def gpu_memory(self) -> float:
        return 12e9 if self.tune_encoder else super().gpu_memory()

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        from ud_systems.biaffine.network import collect_symbols

        with forms_from_tokens(train if self.read_tokens else []):
            symbols = collect_symbols(self, list(map(words, train)))
        treebanks = {each.metadata[TREEBANK] for each in train if TREEBANK in each.metadata}
        if treebanks and self.treebank_dropout < 1:
            symbols["treebanks"] = sorted(treebanks)
        return symbols

    def network(self, symbols: Symbols, context: Context) -> "BiaffineNetwork":
        from ud_systems.biaffine.network import BiaffineNetwork

        return BiaffineNetwork(self, symbols, context)

    def learner(self, symbols: Symbols, context: Context) -> "BiaffineLearner":
        from ud_systems.biaffine.learner import BiaffineLearner

        return BiaffineLearner(self, symbols, context)

    def calibrate(self, folder: Path, held_out: Iterable[tuple[Learner, list[TokenList]]]) -> None:
        from ud_systems.biaffine.learner import calibrate

        calibrate(held_out).save(folder)
