"""The feature-based parser of Kırnap, Önder and Yuret (2017)."""

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from harness.contract import Context
from ud_systems.neural import Symbols
from ud_systems.transition import TransitionParser

if TYPE_CHECKING:
    from ud_systems.neural.network import Network


class FeatureParser(TransitionParser):
    """An MLP over four words of the configuration and the dependents that they have so far."""

    relation_size: PositiveInt = 32
    #: Of the embeddings of dependent counts and of the distance.
    count_size: PositiveInt = 16

    def network(self, symbols: Symbols, context: Context) -> "Network":
        from ud_systems.kirnap17.network import FeatureNetwork

        return FeatureNetwork(self, symbols, context)
