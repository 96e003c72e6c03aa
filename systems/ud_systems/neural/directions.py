"""The plan of a bidirectional recurrent layer over sentences that lie end to end."""

from itertools import accumulate, pairwise

from ud_systems.neural.forest import Forest


class Directions:
    """A forest for each direction, and the state that each word has in it."""

    def __init__(self, lengths: list[int]) -> None:
        self.forests = Forest(), Forest()
        self.states: tuple[list[int], list[int]] = [], []
        for start, end in pairwise([0, *accumulate(lengths)]):
            self.states[0].extend(self.forests[0].chain(range(start, end)))
            self.states[1].extend(self.forests[1].chain(reversed(range(start, end)))[::-1])
