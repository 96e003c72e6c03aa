"""Tables for papers. They need the booktabs package and nothing else."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ud_reports.render.plain import FILL
from ud_reports.tables import Column, Shown, Table

# What fits a page of the article class, in characters and in rows.
WIDTH = 100
HEIGHT = 42

# LaTeX sets \@nodocument to \relax at \begin{document}, which tells the two uses apart.
OPENING = r"""% Compile this file alone, or \input it in a paper that loads booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\harnessend{}\else
  \documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs}
  \def\harnessend{\end{document}}\begin{document}\fi
"""

ESCAPES = {
    **{character: rf"\{character}" for character in "&%$#_{}"},
    # A line break would take these for its own arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}


def document(tables: Sequence[Table]) -> str:
    floats = ["\n".join(lines) + "\n" for table in tables for lines in _floats(table)]
    return "\n".join([OPENING, *floats, r"\harnessend"])


def escape(text: str) -> str:
    escaped = " ".join(text.split()).translate(str.maketrans(ESCAPES))
    return re.sub("-(?=-)", "-{}", escaped)


def _floats(table: Table) -> Iterator[list[str]]:
    """A float cannot break across pages, so a long or wide table becomes several."""
    height = len(table.frame)
    pages = [range(row, min(row + HEIGHT, height)) for row in range(0, height or 1, HEIGHT)]
    parts = [(panel, rows) for panel in table.panels(WIDTH) for rows in pages]
    for number, (panel, rows) in enumerate(parts, start=1):
        title = table.title + (f" (part {number} of {len(parts)})" if len(parts) > 1 else "")
        yield [
            r"\begin{table}[!htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{escape(title)}}}\smallskip",
            *_tabular(panel, rows, table),
            *(_notes(table) if number == len(parts) else ()),
            r"\end{table}",
        ]


def _tabular(columns: list[Column], rows: range, table: Table) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{{''.join('r' if c.numeric else 'l' for c in columns)}}}"
    yield r"\toprule"
    if any(column.group for column in columns):
        headings, lines, first = [], [], 1
        for group, members in groupby(column.group for column in columns):
            span = len(list(members))
            headings.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(group)}}}")
            if group:
                lines.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
            first += span
        yield from (" & ".join(headings) + r" \\", " ".join(lines))
    yield " & ".join(escape(column.name) for column in columns) + r" \\"
    cells = [_cells(column.shown) for column in columns]
    for row in rows:
        if row in table.rules or row == rows.start:
            yield r"\midrule"
        bold = r"\bfseries " * (row in table.highlights)
        yield " & ".join(bold + column[row] for column in cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}")


def _cells(column: list[Shown]) -> list[str]:
    """Cells whose digits line up: each leaves room for the column's longest spread and marks."""
    suffixes = [
        "".join(rf"\,{escape(part)}" for part in (cell.spread, cell.rank) if part)
        + (cell.marks and rf"\textsuperscript{{{cell.marks}}}")
        for cell in column
    ]
    longest = max(suffixes, key=len, default="")
    return [
        escape(cell.text)
        + (suffix if suffix == longest else rf"\rlap{{{suffix}}}\phantom{{{longest}}}")
        for cell, suffix in zip(column, suffixes, strict=True)
    ]


def _notes(table: Table) -> Iterator[str]:
    yield r"\par\smallskip\footnotesize\raggedright"
    yield from (rf"{escape(note)}\par" for note in table.footnotes)
    if table.commands:
        yield rf"{FILL}\par"
        yield from (rf"\texttt{{{escape(command)}}}\par" for command in table.commands)
    if table.signature:
        yield rf"Signature: {escape(table.signature)}\par"
