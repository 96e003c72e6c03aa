"""Tables for a terminal and for Markdown."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len

from ud_reports.tables import BEST, CellText, Table, TableColumn

WIDTH = 100
GAP = 2
POINTER = " <"
FILL = "To add the missing runs:"


def text(tables: Sequence[Table]) -> str:
    return "\n\n\n".join("\n".join(_text_lines(table)) for table in tables)


def _text_lines(table: Table) -> Iterator[str]:
    yield from _wrap(table.title)
    room = WIDTH - len(POINTER) if table.highlights else WIDTH
    for panel in table.panels(lambda columns: _width(columns) <= room):
        yield ""
        yield from (line.rstrip() for line in _grid(panel, table))
    notes = table.footnotes
    if any(cell.bold for column in table.columns for cell in column.shown):
        notes.append(f"{BEST}: the best score among the systems.")
    if notes or table.commands or table.signature:
        yield ""
    for note in notes:
        yield from _wrap(note)
    if table.commands:
        yield FILL
        yield from (f"  {command}" for command in table.commands)
    if table.signature:
        yield from _wrap(f"Signature: {table.signature}")


def _width(columns: list[TableColumn]) -> int:
    """The width of the columns, or of their heading where that is wider."""
    groups = groupby(columns, key=lambda column: column.group)
    widths = (
        max(cell_len(name) + GAP, sum(column.width + GAP for column in members))
        for name, members in groups
    )
    return sum(widths) - GAP


def _wrap(paragraph: str) -> list[str]:
    return textwrap.wrap(
        paragraph, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def _grid(columns: list[TableColumn], table: Table) -> Iterator[str]:
    gap = " " * GAP
    headings, blocks = [], []
    for group, members in groupby(columns, key=lambda column: column.group):
        block = [column.lines for column in members]
        width = cell_len(gap.join(lines[0] for lines in block))
        # A heading wider than its columns widens the first of them.
        extra = " " * (cell_len(group) - width)
        block[0] = [extra + line for line in block[0]]
        blocks += block
        room = width - cell_len(group)
        headings.append(f"{group} {'-' * room}"[:-1] if group else " " * width)
    names, *rows = (gap.join(cells) for cells in zip(*blocks, strict=True))
    rule = "-" * cell_len(names)
    if any(column.group for column in columns):
        yield gap.join(headings)
    yield from (names, rule)
    for position, row in enumerate(rows):
        if position in table.rules:
            yield rule
        yield row + POINTER if position in table.highlights else row


def markdown(tables: Sequence[Table]) -> str:
    return "\n\n".join("\n".join(_markdown_lines(table)) for table in tables)


def _markdown_lines(table: Table) -> Iterator[str]:
    columns = table.columns
    yield f"### {_escape(table.title)}\n"
    yield _row(_escape(f"{c.name} ({c.group})" if c.group else c.name) for c in columns)
    yield _row("---:" if column.numeric else ":---" for column in columns)
    for position, cells in enumerate(zip(*(column.shown for column in columns), strict=True)):
        first, *rest = map(_cell, cells)
        yield _row([f"**{first}**" if position in table.highlights else first, *rest])
    if table.footnotes:
        yield ""
        yield from (f"- {_escape(note)}" for note in table.footnotes)
    if table.commands:
        yield f"\n{FILL}\n"
        yield from (f"    {command}" for command in table.commands)
    if table.signature:
        yield f"\nSignature: {_escape(table.signature)}"


def _cell(cell: CellText) -> str:
    if cell.bold:
        return f"**{_escape(cell.text)}** {_escape(cell.suffix)}".rstrip()
    return _escape(cell.text + cell.suffix)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escape(text: str) -> str:
    # An underscore inside a word means nothing in Markdown, so treebank codes stay legible.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;")
