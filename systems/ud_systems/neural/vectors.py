"""What a parser asks of the stage that gives it its lexical input."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from harness.contract import Model

if TYPE_CHECKING:
    from torch import Tensor

    from ud_systems.neural.network import Batch


class WordVectors(Model, ABC):
    """A frozen source of one vector per word in context: a language model or an encoder."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    def commit(self) -> str:
        """That of weights which come from a hub, and are not stored with the model."""
        return ""

    @abstractmethod
    def vectors(self, batch: "Batch", keep: bool) -> "Tensor":
        """(words of the batch, size), in float32. `keep` says that they will be asked for again."""
