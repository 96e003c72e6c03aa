"""Whether a sentence's heads form a tree, and if not, why."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

from conllu import TokenList

from ud_treebanks.sentences import words


class Fault(NamedTuple):
    """What is wrong, and the position (from 0) of the word to point at."""

    word: int
    cause: str


def check_tree(sentence: TokenList) -> str | None:
    """Why the sentence is not a tree with one root, or None if it is one."""
    heads = [word["head"] for word in words(sentence)]
    if not heads:
        return "the sentence has no words"
    fault = head_fault(heads) or shape_fault(heads)
    return fault.cause if fault else None


def head_fault(heads: Sequence[Any]) -> Fault | None:
    """The first head that is neither the root nor a word of the sentence."""
    size = len(heads)
    if set(map(type, heads)) == {int} and min(heads) >= 0 and max(heads) <= size:
        return None  # The usual case, decided without a loop.
    for word, head in enumerate(heads):
        if head is None:
            return Fault(word, "HEAD is _ (not parsed)")
        if not isinstance(head, Integral):
            return Fault(word, f"HEAD {head!r} is not an integer")
        if not 0 <= int(head) <= size:
            return Fault(word, f"HEAD {head} in a {size}-word sentence")
    return None


def shape_fault(heads: Sequence[int]) -> Fault | None:
    """Several roots or a cycle, among heads that are all in range. No root implies a cycle."""
    if heads.count(0) > 1:
        roots = [word for word, head in enumerate(heads, 1) if head == 0]
        return Fault(roots[1] - 1, f"{len(roots)} roots (words {_listed(roots)})")
    # Climb from each word, marking the way, until a mark is met. One's own mark means a cycle.
    marks = [-1] + [0] * len(heads)
    for start in range(1, len(marks)):
        word = start
        while not marks[word]:
            marks[word] = start
            word = heads[word - 1]
        if marks[word] == start:
            cycle = [word]
            while heads[cycle[-1] - 1] != word:
                cycle.append(heads[cycle[-1] - 1])
            if len(cycle) == 1:
                return Fault(word - 1, f"word {word} is its own head")
            return Fault(min(cycle) - 1, f"cycle through words {_listed(sorted(cycle))}")
    return None


def _listed(numbers: list[int]) -> str:
    shown = [str(number) for number in numbers]
    if len(shown) > 10:
        shown[9:] = [f"{len(shown) - 9} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
