"""Symbols as numbers."""

from collections import Counter
from collections.abc import Iterable

UNKNOWN = 0


class Vocabulary:
    """Numbers its symbols from 1; anything else is UNKNOWN."""

    def __init__(self, symbols: Iterable[str]) -> None:
        self.symbols = ["_", *symbols]
        self._numbers = {symbol: i for i, symbol in enumerate(self.symbols) if i != UNKNOWN}

    def __len__(self) -> int:
        return len(self.symbols)

    def __contains__(self, symbol: str) -> bool:
        return symbol in self._numbers

    def __getitem__(self, symbol: str) -> int:
        return self._numbers.get(symbol, UNKNOWN)

    def encode(self, symbols: Iterable[str]) -> list[int]:
        return [self._numbers.get(symbol, UNKNOWN) for symbol in symbols]


def frequent(symbols: Iterable[str], min_count: int = 1, limit: int | None = None) -> list[str]:
    """The distinct symbols, the most frequent first."""
    return [symbol for symbol, count in Counter(symbols).most_common(limit) if count >= min_count]
