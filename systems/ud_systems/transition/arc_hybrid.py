"""The arc-hybrid transition system without a ROOT token, and its oracle.

Words count from 0, and the root's head is NO_HEAD. With relations numbered j = 0, 1, ... the
moves are SHIFT = 0, LEFT = 2j + 1 and RIGHT = 2j + 2.
"""

from collections.abc import Sequence

SHIFT, LEFT, RIGHT = 0, 1, 2
NO_HEAD = -1


def kind_of(move: int) -> int:
    return move and 2 - move % 2


def relation_of(move: int) -> int:
    return (move - 1) // 2


class Configuration:
    """A parse in progress. The first SHIFT is forced, so it has already been made."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.stack = [0]
        #: The first word of the buffer; `length` when the buffer is empty.
        self.front = 1
        self.heads = [NO_HEAD] * length
        self.relations = [0] * length

    @property
    def finished(self) -> bool:
        return self.front == self.length and len(self.stack) == 1

    def legal(self) -> tuple[bool, bool, bool]:
        """Whether SHIFT, LEFT and RIGHT are allowed."""
        waiting = self.front < self.length
        return waiting, waiting and bool(self.stack), len(self.stack) > 1

    def apply(self, move: int) -> None:
        if move == SHIFT:
            self.stack.append(self.front)
            self.front += 1
            return
        dependent = self.stack.pop()
        self.heads[dependent] = self.front if kind_of(move) == LEFT else self.stack[-1]
        self.relations[dependent] = relation_of(move)


class Oracle:
    """The legal move that loses the fewest gold arcs, in any configuration.

    Ties go to the lowest move, so RIGHT comes as late as possible, and an arc that is not gold
    is taught with the first relation, or with its dependent's own if `relabel` is set.
    """

    def __init__(
        self, heads: Sequence[int], relations: Sequence[int], relabel: bool = False
    ) -> None:
        self.heads, self.relations, self.relabel = heads, relations, relabel
        self.dependents: list[list[int]] = [[] for _ in heads]
        for word, head in enumerate(heads):
            if head != NO_HEAD:
                self.dependents[head].append(word)

    def __call__(self, configuration: Configuration) -> int:
        stack, front = configuration.stack, configuration.front
        if not stack:
            return SHIFT
        can_shift, can_left, can_right = configuration.legal()
        top, head = stack[-1], self.heads[stack[-1]]
        below = stack[-2] if can_right else NO_HEAD
        orphans = sum(dependent >= front for dependent in self.dependents[top])
        costs = []
        if can_shift:
            lost = sum(self.heads[word] == front for word in stack)
            lost += self.heads[front] == NO_HEAD or self.heads[front] in stack[:-1]
            costs.append((lost, SHIFT))
        if can_left:
            lost = orphans + (head > front or head == below)
            costs.append((lost, LEFT + 2 * self.relations[top] * (head == front)))
        if can_right:
            lost = orphans + (head >= front)
            costs.append((lost, RIGHT + 2 * self.relations[top] * (head == below)))
        move = min(costs)[1]
        return kind_of(move) + 2 * self.relations[top] if move and self.relabel else move
