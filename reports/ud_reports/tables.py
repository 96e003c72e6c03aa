"""Tables and their cells, independent of any output format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple, TypeVar

import pandas as pd
from rich.cells import cell_len

MEASURED = "measured"
#: Marks the best score in plain text. An asterisk would read as "significant".
BEST = "^"

#: Cells by (group, name) of their column.
Row = dict[tuple[str, str], object]
Key = TypeVar("Key")


class Mark(NamedTuple):
    """A caveat on a score: a letter beside it, a name in CSV and JSON, and a line of the legend."""

    letter: str
    name: str
    meaning: str

    @property
    def legend(self) -> str:
        return f"{self.letter}: {self.meaning}"


SIGNIFICANT = "†"


@dataclass(frozen=True)
class Score:
    """A number in a table, with its standard deviation, rank and marks."""

    value: float | None
    #: The standard deviation over seeds.
    spread: float | None = None
    marks: tuple[Mark, ...] = ()
    rank: int | None = None
    #: A word to show in place of the value.
    instead: str = ""
    decimals: int = 2
    #: Whether it is the best among the systems. It is then bold, where the format has bold.
    best: bool = False
    #: Whether a positive value is shown with its sign, as a difference is.
    signed: bool = False

    def marked(self, mark: Mark) -> "Score":
        return replace(self, marks=(*self.marks, mark))

    def without(self, *marks: Mark) -> "Score":
        return replace(self, marks=tuple(mark for mark in self.marks if mark not in marks))


MISSING = Score(None, instead="missing")


class CellText(NamedTuple):
    """The parts of a cell, as text."""

    text: str
    spread: str = ""
    rank: str = ""
    marks: str = ""
    bold: bool = False

    @property
    def suffix(self) -> str:
        return "".join(f" {part}" for part in (self.spread, self.rank, self.marks) if part)


@dataclass(frozen=True)
class TableColumn:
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
    def shown(self) -> list[CellText]:
        return [show(cell) for cell in self.cells]

    @cached_property
    def lines(self) -> list[str]:
        """The name and the cells, all of one width, with the digits under each other."""
        marked = (
            cell._replace(marks=BEST + cell.marks) if cell.bold else cell for cell in self.shown
        )
        cells = [CellText(self.name), *marked]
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
    """A frame with its title and notes.

    Cells are text, numbers, `Score`s or None. Column labels are names or (group, name) pairs.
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
    #: The key of LaTeX's \label. By default it is made from the title.
    label: str = ""
    #: The same scores with rows and columns exchanged, for a page that this one is too wide for.
    transposed: "Table | None" = None

    @property
    def columns(self) -> list[TableColumn]:
        columns = []
        for label, cells in self.frame.items():
            group, name = label if isinstance(label, tuple) else ("", label)
            columns.append(TableColumn(str(group), str(name), cells.tolist()))
        return columns

    @property
    def scores(self) -> list[Score]:
        return [cell for cell in self.frame.to_numpy().flat if isinstance(cell, Score)]

    @property
    def footnotes(self) -> list[str]:
        """The caption, the legend of the marks in use, then the notes."""
        return [*filter(None, [self.caption]), *legend(self.scores), *self.notes]

    def with_common_marks_in_caption(self) -> "Table":
        """The same table, with the caveats that hold for every score stated once."""
        cells = self.frame.to_numpy().flat
        # A plain number is a published score, which has no marks.
        if any(isinstance(cell, float) and not is_blank(cell) for cell in cells):
            return self
        each = [set(score.marks) for score in self.scores if not score.signed]
        shared = set.intersection(*each) if each else set()
        common = sorted(mark for mark in shared if mark.letter != SIGNIFICANT)
        if not common:
            return self
        rows = [
            [cell.without(*common) if isinstance(cell, Score) else cell for cell in row]
            for row in self.frame.to_numpy(dtype=object)
        ]
        frame = pd.DataFrame(rows, columns=self.frame.columns, dtype=object)
        caveats = "; ".join(mark.meaning.removesuffix(".") for mark in common)
        return replace(self, frame=frame, caption=f"All scores: {caveats}. {self.caption}".strip())

    def panels(self, fits: Callable[[list[TableColumn]], bool]) -> Iterator[list[TableColumn]]:
        """Split the columns into panels that fit a page. Each repeats the key columns."""
        columns = self.columns
        keys, rest = columns[: self.keys], columns[self.keys :]
        if self.keys > 1:
            keys[0] = _without_repeats(keys[0])
        panel: list[TableColumn] = []
        for column in rest:
            if panel and not fits([*keys, *panel, column]):
                # Keep a group whole if it can move to the next panel.
                whole = [c for c in panel if c.group != column.group or not c.group] or panel
                yield keys + whole
                panel = [c for c in panel if not any(c is other for other in whole)]
            panel.append(column)
        yield keys + panel


def legend(scores: Sequence[Score]) -> list[str]:
    """A line for each mark that the scores have."""
    return [mark.legend for mark in sorted({mark for score in scores for mark in score.marks})]


def with_best(scores: Mapping[Key, Score]) -> dict[Key, Score]:
    """The scores, with `best` set on the highest and on any that is printed the same."""
    printed = {key: round(score.value or 0, 2) for key, score in scores.items()}
    highest = max(printed.values()) if len(scores) > 1 else None
    return {
        key: replace(score, best=printed[key] == highest and not score.instead)
        for key, score in scores.items()
    }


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


def show(cell: object) -> CellText:
    """Format a cell of any type."""
    if is_blank(cell):
        return CellText("")
    if isinstance(cell, Score):
        sign = "+" if cell.signed else ""
        return CellText(
            cell.instead or f"{cell.value:{sign}.{cell.decimals}f}",
            "" if cell.spread is None else f"±{cell.spread:.{cell.decimals}f}",
            "" if cell.rank is None else f"({cell.rank})",
            "".join(mark.letter for mark in cell.marks),
            cell.best,
        )
    return CellText(f"{cell:.2f}" if isinstance(cell, float) else " ".join(str(cell).splitlines()))


def _without_repeats(column: TableColumn) -> TableColumn:
    above = [None, *column.cells]
    cells = [None if cell == above[row] else cell for row, cell in enumerate(column.cells)]
    return TableColumn(column.group, column.name, cells)
