"""Tokens, sentences and multiword tokens from raw text."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from conllu import TokenList
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from harness.contract import Context, HarnessError, Later
from ud_systems.neural import NeuralStage, Rate, Symbols

if TYPE_CHECKING:
    from ud_systems.neural.network import Network
    from ud_systems.segmenter.learner import SegmenterLearner


class Segmenter(NeuralStage):
    """One tagger finds tokens among characters; a second, sentence ends and words among tokens."""

    prediction_version = 2
    reads = ("text",)
    writes = ("form",)
    learns_from_gaps = True
    prediction_settings = ("icu",)

    #: The name of an encoder stage, whose vectors of the text's pieces are added to the input.
    vectors: str = ""
    #: The encoder's layer that gives them, unless its own `layers` end lower.
    encoder_layer: NonNegativeInt = 5
    #: The most training characters that the encoder reads. The rest is learnt from without it.
    encoded_characters: PositiveInt = 150_000
    #: Leave to ICU's dictionaries any script without spaces that training did not see.
    icu: bool = False
    #: Where a treebank's multiword tokens have words without forms, split new tokens into such too.
    blank_words: Later[bool] = False

    character_size: PositiveInt = 32
    token_size: PositiveInt = 48
    dropout: Rate = 0.2
    #: The weight of the loss on tags and relations, which teach where a sentence can end.
    syntax_loss: NonNegativeFloat = 0.3

    learning_rate: PositiveFloat = 8e-3
    decay: float = Field(default=0.8, gt=0, le=1)
    beta2: Rate = 0.98
    #: Windows of characters in a batch, which has as many windows of tokens.
    batch_size: PositiveInt = 16
    #: An epoch reads about as much as the training text, in no fewer or more batches than these.
    min_batches: PositiveInt = 150
    max_batches: PositiveInt = 250
    averaging: bool = True
    #: The products are too small to repay the conversions to bfloat16.
    dtype: Literal["auto", "float32", "bfloat16"] = "float32"
    metric: Literal["segmentation"] = "segmentation"
    patience: PositiveInt = 2
    max_epochs: PositiveInt = 6
    #: Sets `max_epochs` under the name that UDPipe's tokenizer has for it.
    epochs: PositiveInt | None = None
    holdout: float = Field(default=0.1, ge=0, lt=1)

    @model_validator(mode="before")
    @classmethod
    def _take_epochs(cls, values: dict[str, Any]) -> dict[str, Any]:
        return values | {"max_epochs": values["epochs"]} if values.get("epochs") else values

    @property
    def needs(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.vectors,) if self.vectors else ()

    def fingerprint(self) -> str:
        # Planning asks for this, so a missing extra is reported before anything trains.
        if self.icu and find_spec("icu4py") is None:
            raise HarnessError(
                "The segmenter's `icu` needs icu4py: pip install '.[transformers]' in the clone"
            )
        return ""

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        from ud_systems.segmenter.examples import collect_symbols

        return collect_symbols(train, self.blank_words)

    def network(self, symbols: Symbols, context: Context) -> "Network":
        from ud_systems.segmenter.network import SegmenterNetwork

        return SegmenterNetwork(self, symbols, context)

    def learner(self, symbols: Symbols, context: Context) -> "SegmenterLearner":
        from ud_systems.segmenter.learner import SegmenterLearner

        return SegmenterLearner(self, symbols, context)
