"""What a table asks of a paired test, and what it says of the answer."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ud_reports.identity import Record
from ud_reports.tables import Score

FEW_SENTENCES = 30


class Contrast(NamedTuple):
    """The runs of two systems on the same treebanks, whose averages are to be compared."""

    a: list[Record]
    b: list[Record]
    metric: str


class Verdicts(NamedTuple):
    #: For each contrast, corrected for their number.
    p: list[float]
    significant: list[bool]
    #: A sentence that states the test.
    method: str


#: Tests all the contrasts of one table. It needs the stored outputs, which we do not have here.
Test = Callable[[Sequence[Contrast]], Verdicts]


def p_value(p: float) -> Score:
    return Score(p, decimals=max(3, -math.floor(math.log10(p))))


def limits(contrasts: Sequence[Contrast]) -> list[str]:
    """Notes on what the tests can and cannot show."""
    sides = [side for contrast in contrasts for side in (contrast.a, contrast.b)]
    one_seed = [len(side) == len({run["treebank"] for run in side}) for side in sides]
    few = {
        run["treebank"] for side in sides for run in side if 0 < run["sentences"] < FEW_SENTENCES
    }
    notes = []
    if not all(one_seed):
        notes.append("Where a system has several seeds, the test includes their variation.")
    if any(one_seed):
        notes.append("With one seed, the test is of that model and not of the way it was trained.")
    if few:
        notes.append(f"Too few sentences for a trustworthy test: {', '.join(sorted(few))}.")
    return notes
