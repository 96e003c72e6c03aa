"""The parser of Chorowski, Zapotoczny and Rychlikowski (2016), whose words point at their heads."""

from typing import TYPE_CHECKING, Any, Literal

from conllu import TokenList
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from harness.contract import Column, Context
from ud_systems.neural import NeuralStage, Rate, Symbols
from ud_treebanks.sentences import words

if TYPE_CHECKING:
    from ud_systems.neural.network import Network
    from ud_systems.pointer.learner import PointerLearner

#: The defaults under `training = "fast"`. They are not in a recipe so that any variant can ask.
FAST: dict[str, Any] = {
    "initialisation": "xavier",
    "tagger_dropout": 0.33,
    "labeller_dropout": 0.33,
    "optimizer": "adam",
    "learning_rate": 0.001,
    "decay": 0.93,
    "beta2": 0.99,
    "adaptive_clipping": False,
    "clip": 5,
    "length_noise": 0.15,
    "min_batches": 12,
    "averaging": True,
    "patience": 3,
    "min_epochs": 1,
    "max_epochs": 25,
}


class Pointer(NeuralStage):
    """A reader of words, two BiGRU layers, an attention scorer of heads and a maxout labeller."""

    prediction_settings = ("decoding",)

    #: "greedy" takes each word's most probable head, as the paper does; it may not give a tree.
    decoding: Literal["tree", "greedy"] = "tree"
    #: What is read of a word: its characters, its form as a whole, or its lemma, UPOS and features.
    reader: Literal["characters", "words", "tags"] = "characters"
    #: The labeller sees one head, or all of them weighted by their probabilities.
    attention: Literal["hard", "soft"] = "hard"
    #: The weight of a loss that predicts UPOS and features from the first BiGRU layer.
    tag_loss: NonNegativeFloat = 1

    character_size: PositiveInt = 15
    #: There are k times this many character filters of width k, for k from 1 to 6.
    filters: PositiveInt = 50
    reader_size: PositiveInt = 512
    highway_layers: NonNegativeInt = 3
    #: Without gates they are plain ReLU layers, as in the authors' final settings.
    highway_gate: bool = True
    word_size: PositiveInt = 384
    tag_size: PositiveInt = 192
    hidden_size: PositiveInt = 548
    scorer_size: PositiveInt = 384
    labeller_size: PositiveInt = 256

    #: "fast" changes the defaults of the settings below, for far fewer epochs on a CPU.
    training: Literal["paper", "fast"] = "paper"
    #: "paper" draws weights from N(0, 0.01²).
    initialisation: Literal["paper", "xavier"] = "paper"
    reader_dropout: Rate = 0.2
    tagger_dropout: Rate = 0.7
    labeller_dropout: Rate = 0.5
    optimizer: Literal["adadelta", "adam", "sgd"] = "adadelta"  # type: ignore[assignment]
    learning_rate: PositiveFloat = 1
    #: Limit the whole gradient's norm by the running statistics of its logarithm.
    adaptive_clipping: bool = True
    batch_size: PositiveInt = 16
    #: So much noise that batches are of any lengths.
    length_noise: NonNegativeFloat = 1000
    metric: Literal["LAS", "UAS", "exact", "loss"] = "UAS"
    patience: PositiveInt = 20
    min_epochs: PositiveInt = 10
    max_epochs: PositiveInt = 500

    @model_validator(mode="before")
    @classmethod
    def _fast_defaults(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return FAST | settings if settings.get("training") == "fast" else settings

    @property
    def reads(self) -> tuple[Column, ...]:  # type: ignore[override]
        return ("form", "lemma", "upos", "feats") if self.reader == "tags" else ("form",)

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        from ud_systems.pointer.network import collect_symbols

        return collect_symbols(self, [words(sentence) for sentence in train])

    def network(self, symbols: Symbols, context: Context) -> "Network":
        from ud_systems.pointer.network import PointerNetwork

        return PointerNetwork(self, symbols)

    def learner(self, symbols: Symbols, context: Context) -> "PointerLearner":
        from ud_systems.pointer.learner import PointerLearner

        return PointerLearner(self, symbols, context)
