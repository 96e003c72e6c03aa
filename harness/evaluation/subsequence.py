"""The longest common subsequence that the official scorer picks, without its quadratic table.

A row of that table, the lengths for gold[g:] against every system[s:], is one integer: bit i is 0
where taking in the i-th system item from the end adds to the length (Crochemore et al. 2001).
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache


def common_subsequence(gold: list[str], system: list[str]) -> Iterator[tuple[int, int]]:
    """The positions of a longest common subsequence, skipping the gold item on a tie."""
    last_row = (1 << len(system)) - 1
    bits = defaultdict(list)
    for bit, item in enumerate(reversed(system)):
        bits[item].append(bit)

    def build_mask(item: str) -> int:
        return sum(1 << bit for bit in bits[item])

    # Keeping every item's mask would be quadratic again, and a short stretch repays no cache.
    mask = lru_cache(maxsize=256)(build_mask) if len(system) > 64 else build_mask

    def row(g: int, below: int) -> int:
        matches = below & mask(gold[g])
        return ((below + matches) | (below - matches)) & last_row

    def rows_below(start: int, end: int, below: int) -> Iterator[int]:
        """Rows start + 1 to `end`, given the last. Each half is worked out when its turn comes."""
        if end - start == 1:
            yield below
        elif end > start:
            middle, above = (start + end) // 2, below
            for g in reversed(range(middle, end)):
                above = row(g, above)
            yield from rows_below(start, middle, above)
            yield from rows_below(middle, end, below)

    s = 0
    for g, below in enumerate(rows_below(0, len(gold), last_row)):
        rest = last_row >> s
        needed = (row(g, below) & rest).bit_count() < (below & rest).bit_count()
        if needed or (rest and gold[g] == system[s]):
            s = system.index(gold[g], s)
            yield g, s
            s += 1
