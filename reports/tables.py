"""What a table is, apart from how it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import pandas as pd
from rich.cells import cell_len

GAP = 2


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
    #: A word to show in place of the value.
    instead: str = ""
    decimals: int = 2


MISSING = Score(None, instead="missing")


class Shown(NamedTuple):
    """A cell as a reader sees it."""

    text: str
    spread: str = ""
    marks: str = ""

    @property
    def suffix(self) -> str:
        return (self.spread and f" ±{self.spread}") + (self.marks and f" {self.marks}")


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

    @property
    def width(self) -> int:
        shown = self.shown
        text = max((cell_len(cell.text) for cell in shown), default=0)
        return max(cell_len(self.name), text + max((len(cell.suffix) for cell in shown), default=0))


@dataclass(frozen=True)
class Table:
    """Cells are text, numbers, `Score`s or None. Column labels are names or (group, name) pairs.

    The frame's index is not shown.
    """

    title: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    signature: str = ""
    #: Shell commands that fill the missing cells. They are never wrapped, so that they paste.
    commands: Sequence[str] = ()
    #: How many leading columns name a row.
    keys: int = 1
    #: The positions of the rows that have a rule above them.
    rules: Sequence[int] = ()

    @property
    def columns(self) -> list[Column]:
        columns = []
        for label, cells in self.frame.items():
            group, name = label if isinstance(label, tuple) else ("", label)
            columns.append(Column(str(group), str(name), cells.tolist()))
        return columns

    @property
    def footnotes(self) -> list[str]:
        """The legend of the marks in use, then the notes."""
        cells = (cell for column in self.columns for cell in column.cells)
        marks = {mark for cell in cells if isinstance(cell, Score) for mark in cell.marks}
        return [*(f"{mark.letter}: {mark.meaning}" for mark in sorted(marks)), *self.notes]

    def panels(self, width: int) -> Iterator[list[Column]]:
        """The columns in runs of about `width` characters, each led by those that name the rows."""
        columns = self.columns
        keys, rest = columns[: self.keys], columns[self.keys :]
        if self.keys > 1:
            keys[0] = _without_repeats(keys[0])
        panel: list[Column] = []
        for column in rest:
            if panel and sum(c.width + GAP for c in (*keys, *panel, column)) - GAP > width:
                # Keep a group whole if it can move to the next panel.
                whole = [c for c in panel if c.group != column.group or not c.group] or panel
                yield keys + whole
                panel = [c for c in panel if not any(c is other for other in whole)]
            panel.append(column)
        yield keys + panel


def frame_of(rows: Sequence[dict[tuple[str, str], object]]) -> pd.DataFrame:
    """A frame whose cells keep their types, from rows keyed by (group, name)."""
    labels = list(dict.fromkeys(label for row in rows for label in row))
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
            "" if cell.spread is None else f"{cell.spread:.{cell.decimals}f}",
            "".join(mark.letter for mark in cell.marks),
        )
    return Shown(f"{cell:.2f}" if isinstance(cell, float) else " ".join(str(cell).splitlines()))


def _without_repeats(column: Column) -> Column:
    above = [None, *column.cells]
    cells = [None if cell == above[row] else cell for row, cell in enumerate(column.cells)]
    return Column(column.group, column.name, cells)
