"""The tree-stack LSTM parser (Kırnap, Dayanık and Yuret 2018)."""

from typing import TYPE_CHECKING, Literal

from conllu import TokenList
from pydantic import PositiveInt

from harness.contract import Context
from ud_systems.neural import Rate, Symbols
from ud_systems.transition import TransitionParser
from ud_treebanks.sentences import words

if TYPE_CHECKING:
    from ud_systems.neural.network import Network

#: The paper's rule: features are input only for training sets of more words than this.
FEATURE_THRESHOLD = 50_000


class TreeStack(TransitionParser):
    """LSTMs over the stack, buffer and moves, with a t-RNN that folds dependents into heads."""

    word_size: PositiveInt = 512
    feature_size: PositiveInt = 128
    relation_size: PositiveInt = 128
    action_size: PositiveInt = 128
    hidden_size: PositiveInt = 256
    #: On the inputs of the stack LSTM, the buffer LSTM and the t-RNN's dependent.
    dropout: Rate = 0.5
    #: Whether morphological features are input; "auto" applies the paper's rule.
    features: Literal["auto", "always", "never"] = "auto"
    #: After LEFT, read the new head from the next word's state (paper) or its own (authors' code).
    buffer_update: Literal["replace", "chain"] = "replace"

    def symbols(self, train: list[TokenList], context: Context) -> Symbols:
        symbols = super().symbols(train, context)
        large = sum(len(words(sentence)) for sentence in train) > FEATURE_THRESHOLD
        reads_features = large if self.features == "auto" else self.features == "always"
        return symbols | {"input features": symbols["features"] if reads_features else []}

    def network(self, symbols: Symbols, context: Context) -> "Network":
        from ud_systems.treestack.network import TreeStackNetwork

        return TreeStackNetwork(self, symbols, context)
