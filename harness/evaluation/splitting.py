"""Splitting the bytes of a regular CoNLL-U file into coded columns, all with NumPy."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from harness.evaluation.coding import Column
from harness.evaluation.columns import Columns
from harness.evaluation.counts import Ints
from ud_treebanks.conllu import COLUMNS, is_plus

#: How much is split at once, which bounds the memory.
BATCH_BYTES = 2_000_000
#: Cells are compared eight bytes at a time, which would be slow for a longer line.
_LONGEST_ROW = 4_096
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64).view(np.int64)
_HASH_FACTOR = 0x2545F4914F6CDD1D


def split(content: bytes, name: str) -> Columns | None:
    """None unless each sentence is comments, then rows of ten cells, then one blank line.

    What the cells hold is not checked, except that bytes which are not UTF-8 raise an error.
    """
    size = len(content)
    content = content.removeprefix("\ufeff".encode())
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    if not content.endswith(b"\n\n") or is_plus(content):
        return None
    parts: dict[str, list[Column]] = {column: [] for column in COLUMNS}
    comments: list[str] = []
    sizes, comment_lines = [], []
    for batch in _batches(content):
        lines = _Lines(batch)
        if not lines.are_regular():
            return None
        comments += lines.comments()
        sizes.append(lines.blanks - lines.first_rows)
        comment_lines.append(lines.first_rows - lines.first_lines)
        for column, coded in zip(COLUMNS, lines.columns(), strict=True):
            parts[column].append(coded)

    rows = {column: Column.joined(parts[column]) for column in COLUMNS}
    first_rows = np.append(0, np.cumsum(np.concatenate(sizes)))
    other_lines = np.cumsum(np.concatenate(comment_lines) + 1)
    columns = Columns(name, rows, first_rows, first_rows[:-1] + other_lines, comments)
    columns.is_verbatim = len(content) == size
    return columns


def _batches(content: bytes) -> Iterator[bytes]:
    """Runs of whole sentences."""
    start = 0
    while start < len(content):
        end = content.find(b"\n\n", min(start + BATCH_BYTES, len(content) - 2)) + 2
        yield content[start:end]
        start = end


class _Lines:
    """Where the lines and cells lie in some bytes."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.data = data = np.frombuffer(content, np.uint8)
        #: [bytes]: the eight bytes from each position on, as one number.
        self.windows: NDArray[np.int64] = np.ndarray(len(data), "<i8", content + bytes(8), 0, (1,))
        #: The position of each tab (9) and line end (10).
        self.separators = np.flatnonzero(data - 9 < 2)
        #: [lines]: which of the separators ends each.
        self.last_separators = np.flatnonzero(data[self.separators] == ord("\n"))
        self.ends = self.separators[self.last_separators]
        self.starts = np.append(0, self.ends[:-1] + 1)
        self.is_blank = self.starts == self.ends
        self.is_row = ~self.is_blank & (data[self.starts] != ord("#"))
        self.cell_counts = np.diff(self.last_separators, prepend=-1)
        self.after_row = np.append(False, self.is_row[:-1])
        # [sentences] each, as numbers of lines.
        self.blanks = np.flatnonzero(self.is_blank)
        self.first_lines = np.append(0, self.blanks[:-1] + 1)
        self.first_rows = np.flatnonzero(self.is_row & ~self.after_row)

    def are_regular(self) -> bool:
        return bool(
            np.array_equal(self.is_blank, self.after_row & ~self.is_row)
            and (self.cell_counts[self.is_row] == len(COLUMNS)).all()
            and ((self.ends - self.starts)[self.is_row] <= _LONGEST_ROW).all()
        )

    def comments(self) -> list[str]:
        starts, ends = self.starts[self.first_lines].tolist(), self.starts[self.first_rows].tolist()
        return list(map(bytes.decode, map(self.content.__getitem__, map(slice, starts, ends))))

    def columns(self) -> Iterator[Column]:
        starts = self.starts[self.is_row]
        separators = self.separators[np.repeat(self.is_row, self.cell_counts)]
        for ends in separators.reshape(-1, len(COLUMNS)).T.copy():
            examples, codes = _distinct_cells(self.windows, starts, ends - starts)
            yield Column(self._texts(starts[examples], ends[examples]), codes.astype(np.int32))
            starts = ends + 1

    def _texts(self, starts: Ints, ends: Ints) -> list[str]:
        """Cells of one column, gathered each with its separator and then decoded at once."""
        sizes = ends - starts + 1
        shifts = np.repeat(ends + 1 - np.cumsum(sizes), sizes)
        text: str = self.data[np.arange(len(shifts)) + shifts].tobytes().decode()
        return text[:-1].split(text[-1])


def _distinct_cells(windows: Ints, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """One example of each distinct cell, and [cells]: which example equals each."""
    # Cells are grouped by their length, and each step splits the groups by eight more bytes.
    groups = _representatives(lengths, windows[starts] & _MASKS.take(lengths, mode="clip"))
    longer, done = np.flatnonzero(lengths > 8), 8
    while len(longer):
        rest = lengths[longer] - done
        pieces = windows[starts[longer] + done] & _MASKS.take(rest, mode="clip")
        groups[longer] = longer[_representatives(groups[longer], pieces)]
        longer, done = longer[rest > 8], done + 8
    examples = np.flatnonzero(groups == np.arange(len(groups)))
    places = np.empty_like(groups)
    places[examples] = np.arange(len(examples))
    return examples, places[groups]


def _representatives(first: Ints, second: Ints) -> Ints:
    """For each pair of numbers, the index of the one pair that stands for all that equal it.

    This is a hash table. Sorting is several times slower, and pandas takes too long to import.
    """
    bits = min(len(first).bit_length() + 1, 16)
    slots = ((first * _HASH_FACTOR + second) * _HASH_FACTOR) >> (64 - bits)
    table = np.empty(1 << bits, np.int64)
    table[slots] = np.arange(len(slots))
    found: Ints = table[slots]
    collided = np.flatnonzero((first[found] != first) | (second[found] != second))
    while len(collided):
        table[slots[collided]] = collided
        found[collided] = others = table[slots[collided]]
        collided = collided[
            (first[others] != first[collided]) | (second[others] != second[collided])
        ]
    return found
