"""The tree-stack's computation as integers: which step follows from which, as moves are made.

A word's vector has versions: the original, then one more for each dependent folded into it.
Versions are numbered over the batch, originals first. The LSTMs' steps take versions as input.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from ud_systems.neural.forest import Forest
from ud_systems.transition.arc_hybrid import LEFT, SHIFT, kind_of

EMPTY = 0  # the zero state of every LSTM


class Composition(NamedTuple):
    head: int
    dependent: int
    move: int


class Item(NamedTuple):
    """A word on the stack or in the buffer, and the LSTM's state after reading it."""

    version: int
    state: int


BOTTOM = Item(version=-1, state=EMPTY)


@dataclass
class Cursor:
    """Where one sentence stands. The top of the stack and the front of the buffer come last."""

    stack: list[Item]
    buffer: list[Item]
    history: int = EMPTY


class ComputationGraph:
    def __init__(self, lengths: list[int], chain: bool) -> None:
        self.chain = chain
        self.stack, self.buffer, self.history = Forest(), Forest(), Forest()
        self.compositions: list[Composition] = []
        #: For each version, its word and the number of t-RNN steps that must precede it.
        self.words = list(range(sum(lengths)))
        self.depths = [0] * len(self.words)
        self.cursors = []
        for start, end in pairwise([0, *accumulate(lengths)]):
            backwards = range(end - 1, start - 1, -1)
            items = map(Item, backwards, self.buffer.chain(backwards))
            self.cursors.append(Cursor([BOTTOM], [BOTTOM, *items]))
            self.apply(len(self.cursors) - 1, SHIFT)

    def view(self, sentence: int) -> tuple[int, int, int]:
        cursor = self.cursors[sentence]
        return cursor.stack[-1].state, cursor.buffer[-1].state, cursor.history

    def apply(self, sentence: int, move: int) -> None:
        cursor = self.cursors[sentence]
        stack, buffer = cursor.stack, cursor.buffer
        cursor.history = self.history.add(move, cursor.history)
        if move == SHIFT:
            version = buffer.pop().version
            stack.append(Item(version, self.stack.add(version, stack[-1].state)))
        elif kind_of(move) == LEFT:
            dependent, head = stack.pop(), buffer.pop()
            version = self._compose(head.version, dependent.version, move)
            previous = head if self.chain else buffer[-1]
            buffer.append(Item(version, self.buffer.add(version, previous.state)))
        else:
            dependent, head = stack.pop(), stack.pop()
            version = self._compose(head.version, dependent.version, move)
            stack.append(Item(version, self.stack.add(version, stack[-1].state)))

    def _compose(self, head: int, dependent: int, move: int) -> int:
        self.compositions.append(Composition(head, dependent, move))
        self.words.append(self.words[head])
        self.depths.append(1 + max(self.depths[head], self.depths[dependent]))
        return len(self.words) - 1
