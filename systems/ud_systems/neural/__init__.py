"""What the PyTorch stages share. This module holds their settings and does not import torch."""

from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from conllu import TokenList
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from harness.contract import Context, EpochStage, HarnessError
from ud_systems.neural.vectors import WordVectors

if TYPE_CHECKING:
    from ud_systems.neural.learner import NeuralLearner
    from ud_systems.neural.network import Network

Rate = Annotated[float, Field(ge=0, lt=1)]
Initialisation = Literal["small", "xavier", "he"]
#: The symbols that a network knows, by kind. They are stored beside its weights.
Symbols = dict[str, list[str]]


class NeuralStage(EpochStage):
    """A stage whose model is one `Network`, trained by gradient descent."""

    loads_read_only = True

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    #: The rate is multiplied by this after each epoch.
    decay: float = Field(default=1, gt=0, le=1)
    #: Adam's memory of squared gradients.
    beta2: Rate = 0.999
    #: The largest norm of each parameter tensor's gradient; 0 for no clipping.
    clip: NonNegativeFloat = 0
    #: Sentences in a training batch.
    batch_size: PositiveInt = 8
    #: Batches are cut from sentences sorted by log length plus noise of this deviation.
    length_noise: NonNegativeFloat = 0
    #: An epoch repeats a tiny training set until it has this many batches.
    min_batches: PositiveInt = 1
    #: Predict with a running average of the weights.
    averaging: bool = False
    #: "auto" is bfloat16 where the processor has instructions for it, except Intel's AMX.
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"

    @abstractmethod
    def symbols(self, train: list[TokenList], context: Context) -> Symbols: ...

    @abstractmethod
    def network(self, symbols: Symbols, context: Context) -> "Network":
        """Import the network here, so that listing and planning never import torch."""

    def examples(self, train: list[TokenList], context: Context) -> list[TokenList]:
        """The sentences that an epoch trains on."""
        return train

    def learner(self, symbols: Symbols, context: Context) -> "NeuralLearner":
        from ud_systems.neural.learner import NeuralLearner

        return NeuralLearner(self, symbols, context)

    def create(self, train: list[TokenList], context: Context) -> "NeuralLearner":
        return self.learner(self.symbols(train, context) | _commits(context), context)

    def load(self, folder: Path, context: Context) -> "NeuralLearner":
        from ud_systems.neural.learner import read_symbols

        symbols = read_symbols(folder)
        for name, now in _commits(context).items():
            if symbols.get(name, now) != now:
                raise HarnessError(
                    f"It learnt with {symbols[name][0]} as the {name}, which is now {now[0]}. "
                    "Train with --set naming one of them as that stage's `revision`."
                )
        learner = self.learner(symbols, context)
        learner.restore(folder)
        return learner

    def gpu_memory(self) -> float:
        """A rule of thumb: CUDA's context, a small network with its optimiser, and a batch."""
        return 2e9

    def precision(self, device: str) -> str:
        from ud_systems.neural.network import choose_precision

        return choose_precision(self.dtype, device, small_products=True)


def _commits(context: Context) -> Symbols:
    """An encoder's stage may be lost and made again, after the hub's branch has moved."""
    return {
        f"commit of {name}": [model.commit]
        for name, model in context.needs.items()
        if isinstance(model, WordVectors) and model.commit
    }
