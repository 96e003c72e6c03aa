"""A column of strings as integer codes, so that work is done once for each distinct value."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.evaluation.counts import Flags, Ints

Codes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`. The values are distinct, and some may be in no row."""

    values: list[str]
    codes: Codes

    @staticmethod
    def of(cells: Iterable[str]) -> "Column":
        numbers: dict[str, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(numbers.__getitem__, cells), np.int32)
        return Column(list(numbers), codes)

    @staticmethod
    def joined(parts: Sequence["Column"]) -> "Column":
        """The rows of several columns, one after another."""
        if len(parts) == 1:
            return parts[0]
        values = Column.of(value for part in parts for value in part.values)
        starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
        codes = [part.codes + start for part, start in zip(parts, starts, strict=True)]
        return values.take(np.concatenate(codes))

    def __getitem__(self, row: int) -> str:
        return self.values[int(self.codes[row])]

    def take(self, rows: Ints | Codes | Flags) -> "Column":
        return Column(self.values, self.codes[rows])

    def map(self, function: Callable[[str], str]) -> "Column":
        return Column.of(map(function, self.values)).take(self.codes)

    def flags(self, test: Callable[[str], bool]) -> Flags:
        return np.fromiter(map(test, self.values), bool).take(self.codes)

    def numbers(self, function: Callable[[str], int]) -> Ints:
        return np.fromiter(map(function, self.values), np.int64).take(self.codes)

    def strings(self) -> NDArray[Any]:
        return np.fromiter(self.values, object).take(self.codes)

    def distinct(self) -> list[str]:
        """The values that some row holds."""
        return [self.values[code] for code in np.flatnonzero(np.bincount(self.codes)).tolist()]

    def codes_in(self, other: "Column") -> Ints:
        """Each row's code in another column, or -1 where that lacks its value."""
        codes = map(other._code_of.get, self.values, repeat(-1))
        return np.fromiter(codes, np.int64).take(self.codes)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return dict(zip(self.values, count(), strict=False))
