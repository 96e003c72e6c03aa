"""Tables for papers. They need the booktabs package and nothing else."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ud_reports.render.plain import FILL
from ud_reports.tables import Column, Shown, Table

# What fits a two-column paper at 11 points: digits in a column and across both, and lines.
NARROW, WIDTH = 42, 89
HEIGHT = 48
# Where a style leaves less room than that, and the paper loads graphicx, the table shrinks.
FIT = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\box0}}\fi\fi"
    r"\usebox0"
)

# LaTeX sets \@nodocument to \relax at \begin{document}, which tells the two uses apart.
OPENING = r"""% Compile this file alone, or \input it in a paper that loads booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\harnessend{}\else
  \documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}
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
    "†": r"$\dagger$",
}


def document(tables: Sequence[Table]) -> str:
    floats = ["\n".join(lines) + "\n" for table in tables for lines in _floats(table)]
    return "\n".join([OPENING, *floats, r"\harnessend"])


def escape(text: str) -> str:
    escaped = " ".join(text.split()).translate(str.maketrans(ESCAPES))
    escaped = re.sub(r"(?<=\w)\\textquotesingle\{\}(?=\w)", "'", escaped)  # An apostrophe.
    return re.sub("-(?=-)", "-{}", escaped)


def _floats(table: Table) -> Iterator[list[str]]:
    """A float cannot break across pages, so a long or wide table becomes several."""
    panels, length = list(table.panels(lambda columns: _width(columns) <= WIDTH)), len(table.frame)
    narrow = (
        not panels[1:] and _width(panels[0]) <= NARROW and length + _lines(table, NARROW) <= HEIGHT
    )
    room = HEIGHT - _lines(table, WIDTH)
    pages = [range(row, min(row + HEIGHT - 6, length)) for row in range(0, length or 1, HEIGHT - 6)]
    if len(pages[-1]) > room:  # The notes take a float of their own, with the last row.
        pages[-1:] = [rows for rows in (pages[-1][:-1], pages[-1][-1:]) if rows] or pages[-1:]
    parts = [(panel, rows) for panel in panels for rows in pages]
    kind = "table" if narrow else "table*"
    for number, (panel, rows) in enumerate(parts, start=1):
        title = table.title + (f" (part {number} of {len(parts)})" if len(parts) > 1 else "")
        caption = (
            rf"{escape(title)}. {escape(table.caption)} {_signature(table)}"
            if table.caption
            else escape(title)
        )
        yield [
            rf"\begin{{{kind}}}[!htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{caption}}}\smallskip",
            r"\sbox0{%",
            *_tabular(panel, rows, table),
            "}" + FIT,
            *(_notes(table) if number == len(parts) else ()),
            rf"\end{{{kind}}}",
        ]


def _width(columns: list[Column]) -> float:
    """About how wide a tabular is set, in digits."""
    gap = 1.6

    def of(column: Column) -> float:
        cells = column.shown
        texts = (_length(cell.text) * (1.15 if cell.bold else 1) for cell in cells)
        ends = (_length(cell.spread + cell.rank) + 0.8 * _length(cell.marks) for cell in cells)
        return max(_length(column.name), max(texts, default=0) + max(ends, default=0)) + gap

    groups = groupby(columns, key=lambda column: column.group)
    return sum(max(_length(name) + gap, sum(map(of, members))) for name, members in groups)


def _length(text: str) -> float:
    narrow, wide = " .,:;()[]ijlft", "±mw#%&@<>=+"
    return sum(0.7 if c in narrow else 1.6 if c in wide or c.isupper() else 1.02 for c in text)


def _lines(table: Table, width: int) -> int:
    """About how many lines the title and the notes take."""
    paragraphs = [table.title, *table.footnotes, *table.commands, table.signature]
    return sum(len(paragraph) // width + 1 for paragraph in paragraphs)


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
        bold = r"\bfseries " if row in table.highlights else ""
        yield " & ".join(bold + column[row] for column in cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}%")


def _cells(column: list[Shown]) -> list[str]:
    """Cells whose digits line up: each leaves room for the column's longest spread and marks."""
    suffixes = [
        "".join(rf"\,{escape(part)}" for part in (cell.spread, cell.rank) if part)
        + (cell.marks and rf"\textsuperscript{{{escape(cell.marks)}}}")
        for cell in column
    ]
    longest = max(suffixes, key=len, default="")
    return [
        (rf"\textbf{{{escape(cell.text)}}}" if cell.bold else escape(cell.text))
        + (suffix if suffix == longest else rf"\rlap{{{suffix}}}\phantom{{{longest}}}")
        for cell, suffix in zip(column, suffixes, strict=True)
    ]


def _notes(table: Table) -> Iterator[str]:
    yield r"\par\smallskip\footnotesize\raggedright"
    yield from (rf"{escape(note)}\par" for note in table.footnotes if note != table.caption)
    if table.commands:
        yield rf"{FILL}\par"
        yield from (rf"\texttt{{{escape(command)}}}\par" for command in table.commands)
    if table.signature and not table.caption:
        yield rf"{_signature(table)}\par"


def _signature(table: Table) -> str:
    """It has no spaces, and so needs other places to break."""
    # The glue lets a justified line end short.
    fields = map(escape, table.signature.split("|"))
    return "Signature: " + r"\textbar{}\hskip0pt plus 4em\relax ".join(fields)
