"""What a table is, apart from how it is shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import pandas as pd
from rich.cells import cell_len

MEASURED = "measured"
#: What stands for bold in plain text.
STAR = "*"

#: Cells by (group, name) of their column.
Row = dict[tuple[str, str], object]


class Mark(NamedTuple):
    """A caveat on a score: a letter beside it, a name in CSV and JSON, and a line of the legend."""

    letter: str
    name: str
    meaning: str


@dataclass(frozen=True)
class Score:
    """A cell whose number has more to it."""

    value: float | None
    #: The standard deviation over seeds.
    spread: float | None = None
    marks: tuple[Mark, ...] = ()
    rank: int | None = None
    #: A word to show in place of the value.
    instead: str = ""
    decimals: int = 2
    #: Whether it is the best of its row: bold, where the format has bold.
    best: bool = False

    def marked(self, mark: Mark) -> "Score":
        return replace(self, marks=(*self.marks, mark))


MISSING = Score(None, instead="missing")


class Shown(NamedTuple):
    """A cell as a reader sees it."""

    text: str
    spread: str = ""
    rank: str = ""
    marks: str = ""
    bold: bool = False

    @property
    def suffix(self) -> str:
        return "".join(f" {part}" for part in (self.spread, self.rank, self.marks) if part)


@dataclass(frozen=True)
class Column:
    #: The heading that the column shares with its neighbours, such as "measured".
    group: str
    name: str
    cells: list[object]

    @property
    def full_name(self) -> str:
        return f"{self.group} {self.name}".strip()

    @property
    def numeric(self) -> bool:
        return any(isinstance(cell, Score | Real) and not is_blank(cell) for cell in self.cells)

    @property
    def shown(self) -> list[Shown]:
        return [show(cell) for cell in self.cells]

    @cached_property
    def lines(self) -> list[str]:
        """The name and the cells, all of one width, with the digits under each other."""
        starred = (
            cell._replace(marks=STAR + cell.marks) if cell.bold else cell for cell in self.shown
        )
        cells = [Shown(self.name), *starred]
        digits = [len(cell.text) for cell in cells[1:] if cell.text[-1:].isdigit()]
        point = max(digits, default=0) if self.numeric else 0
        lines = [" " * (point - cell_len(cell.text)) + cell.text + cell.suffix for cell in cells]
        width = max(map(cell_len, lines))
        if self.numeric and not any(cell.suffix for cell in cells):
            return [" " * (width - cell_len(line)) + line for line in lines]
        return [line + " " * (width - cell_len(line)) for line in lines]

    @property
    def width(self) -> int:
        return cell_len(self.lines[0])


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, `Score`s or None. Column labels are names or (group, name) pairs.

    The frame's index is not shown.
    """

    title: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    signature: str = ""
    #: Shell commands that add the missing runs. They are never wrapped, so that they paste.
    commands: Sequence[str] = ()
    #: How many leading columns name a row.
    keys: int = 1
    #: The positions of the rows that have a rule above them.
    rules: Sequence[int] = ()
    #: The positions of the rows that a reader is looking for.
    highlights: Sequence[int] = ()
    #: What a paper's caption must say after the title. Elsewhere it is the first note.
    caption: str = ""

    @property
    def columns(self) -> list[Column]:
        columns = []
        for label, cells in self.frame.items():
            group, name = label if isinstance(label, tuple) else ("", label)
            columns.append(Column(str(group), str(name), cells.tolist()))
        return columns

    @property
    def footnotes(self) -> list[str]:
        """The caption, the legend of the marks in use, then the notes."""
        cells = (cell for column in self.columns for cell in column.cells)
        marks = {mark for cell in cells if isinstance(cell, Score) for mark in cell.marks}
        legend = [f"{mark.letter}: {mark.meaning}" for mark in sorted(marks)]
        return [*filter(None, [self.caption]), *legend, *self.notes]

    def panels(self, fits: Callable[[list[Column]], bool]) -> Iterator[list[Column]]:
        """The columns in runs that fit a page, each led by those that name the rows."""
        columns = self.columns
        keys, rest = columns[: self.keys], columns[self.keys :]
        if self.keys > 1:
            keys[0] = _without_repeats(keys[0])
        panel: list[Column] = []
        for column in rest:
            if panel and not fits([*keys, *panel, column]):
                # Keep a group whole if it can move to the next panel.
                whole = [c for c in panel if c.group != column.group or not c.group] or panel
                yield keys + whole
                panel = [c for c in panel if not any(c is other for other in whole)]
            panel.append(column)
        yield keys + panel


def listed(words: Sequence[str]) -> str:
    """As in "LAS, MLAS and BLEX"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def frame_of(rows: Sequence[Row]) -> pd.DataFrame:
    """A frame whose cells keep their types."""
    # The fullest rows set the order of the columns.
    fullest = sorted(rows, key=len, reverse=True)
    labels = list(dict.fromkeys(label for row in fullest for label in row))
    groups = [group for group, _ in labels]
    labels.sort(key=lambda label: groups.index(label[0]))
    cells = [[row.get(label) for label in labels] for row in rows]
    return pd.DataFrame(cells, columns=pd.MultiIndex.from_tuples(labels), dtype=object)


def is_blank(cell: object) -> bool:
    return cell is None or cell is pd.NA or cell != cell


def show(cell: object) -> Shown:
    if is_blank(cell):
        return Shown("")
    if isinstance(cell, Score):
        return Shown(
            cell.instead or f"{cell.value:.{cell.decimals}f}",
            "" if cell.spread is None else f"±{cell.spread:.{cell.decimals}f}",
            "" if cell.rank is None else f"({cell.rank})",
            "".join(mark.letter for mark in cell.marks),
            cell.best,
        )
    return Shown(f"{cell:.2f}" if isinstance(cell, float) else " ".join(str(cell).splitlines()))


def _without_repeats(column: Column) -> Column:
    above = [None, *column.cells]
    cells = [None if cell == above[row] else cell for row, cell in enumerate(column.cells)]
    return Column(column.group, column.name, cells)
