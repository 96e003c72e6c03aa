"""Tables for papers. They need the booktabs package and nothing else."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from ud_reports.render.plain import FILL
from ud_reports.tables import CellText, Table, TableColumn

# What fits a two-column paper at 11 points: digits across one column and across both, and lines.
COLUMN_WIDTH, PAGE_WIDTH = 42, 89
PAGE_HEIGHT = 46
#: The digits across both columns in smaller type, which is used to keep a table in one piece.
TIGHT_WIDTH = 103
#: LaTeX fails if too many floats wait for a page, so a long report clears them this often.
WAITING_FLOATS = 16
#: A longer heading, such as a system with its overrides, is set on several lines.
LONG_HEADING = 16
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
    "Δ": r"$\Delta$",
}


def document(tables: Sequence[Table]) -> str:
    floats: list[str] = []
    labels: dict[str, Iterator[str]] = {}
    for table in tables:
        label = table.label or "tab:" + "-".join(re.findall("[a-z0-9]+", table.title.lower()))
        labels.setdefault(label, _numbered(label))
        floats += ("\n".join(lines) + "\n" for lines in _floats(table, labels[label]))
        if table.commands:  # They are for the author, and not for the paper's readers.
            advice = [FILL, *table.commands]
            floats.append("".join(f"% {' '.join(line.splitlines())}\n" for line in advice))
    for at in range(WAITING_FLOATS, len(floats), WAITING_FLOATS):
        floats[at] = "\\clearpage\n" + floats[at]
    return "\n".join([OPENING, *floats, r"\harnessend"])


def best_layout(table: Table) -> Table:
    """The table, or its transposition if that is split into fewer panels."""
    return min(filter(None, [table, table.transposed]), key=lambda each: len(_panels(each)))


def escape(text: str) -> str:
    escaped = " ".join(text.split()).translate(str.maketrans(ESCAPES))
    escaped = re.sub(r"(?<=\w)\\textquotesingle\{\}(?=\w)", "'", escaped)  # An apostrophe.
    escaped = re.sub(r"^-(?=\d+\.\d+$)", "$-$", escaped)  # A minus sign.
    return re.sub("-(?=-)", "-{}", escaped)


def _numbered(label: str) -> Iterator[str]:
    """No two floats of a file may have the same label."""
    yield label
    yield from (f"{label}-{number}" for number in count(2))


def _floats(table: Table, labels: Iterator[str]) -> Iterator[list[str]]:
    """A float cannot break across pages, so a long or wide table becomes several."""
    panels = _panels(table)
    rows = range(len(table.frame))
    narrow = len(panels) == 1 and _width(panels[0]) <= COLUMN_WIDTH
    kind = "table" if narrow and len(rows) <= _room(table, COLUMN_WIDTH) else "table*"
    step = max(_room(table, PAGE_WIDTH), 10)
    pages = [rows[start : start + step] for start in rows[::step]] or [rows]
    parts = [(panel, page) for panel in panels for page in pages]
    for number, (panel, page) in enumerate(parts, start=1):
        part = f" (part {number} of {len(parts)})" if len(parts) > 1 else ""
        size, gap = (r"\small", 4) if _width(panel) <= PAGE_WIDTH else (r"\scriptsize", 3)
        yield [
            rf"\begin{{{kind}}}[!htbp]",
            rf"\centering{size}\setlength{{\tabcolsep}}{{{gap}pt}}",
            rf"\caption{{{_caption(table, part)}}}",
            rf"\label{{{next(labels)}}}\smallskip",
            r"\sbox0{%",
            *_tabular(panel, page, table),
            "}" + FIT,
            *(_notes(table) if number == len(parts) else ()),
            rf"\end{{{kind}}}",
        ]


def _panels(table: Table) -> list[list[TableColumn]]:
    limit = TIGHT_WIDTH if _width(table.columns) <= TIGHT_WIDTH else PAGE_WIDTH
    return list(table.panels(lambda columns: _width(columns) <= limit))


def _room(table: Table, width: int) -> int:
    """About how many rows fit on a page with the caption and the notes."""
    paragraphs = [table.title, *table.footnotes, table.signature]
    return PAGE_HEIGHT - sum(len(paragraph) // width + 1 for paragraph in paragraphs)


def _width(columns: list[TableColumn]) -> float:
    """About how wide a tabular is set, in digits."""
    gap = 1.6

    def of_heading(text: str) -> float:
        return max(map(_length, _heading_lines(text))) + gap

    def of_column(column: TableColumn) -> float:
        cells = column.shown
        texts = (_length(cell.text) * (1.15 if cell.bold else 1) for cell in cells)
        ends = (_length(cell.spread + cell.rank) + 0.8 * _length(cell.marks) for cell in cells)
        return max(of_heading(column.name), max(texts, default=0) + max(ends, default=0) + gap)

    groups = groupby(columns, key=lambda column: column.group)
    return sum(max(of_heading(name), sum(map(of_column, members))) for name, members in groups)


def _length(text: str) -> float:
    narrow, wide = " .,:;()[]ijlft", "±mw#%&@<>=+"
    return sum(0.7 if c in narrow else 1.6 if c in wide or c.isupper() else 1.02 for c in text)


def _heading_lines(text: str) -> list[str]:
    if len(text) <= LONG_HEADING:
        return [text]
    return textwrap.wrap(text.replace("[", " ["), LONG_HEADING, break_long_words=False) or [""]


def _heading(text: str) -> str:
    lines = list(map(escape, _heading_lines(text)))
    return r"\shortstack{" + r"\\".join(lines) + "}" if len(lines) > 1 else lines[0]


def _caption(table: Table, part: str) -> str:
    bold = "The best scores are bold." if any(score.best for score in table.scores) else ""
    text = escape(f"{table.title}{part}. {bold} {table.caption}")
    return f"{text} {_signature(table)}" if table.caption and table.signature else text


def _tabular(columns: list[TableColumn], rows: range, table: Table) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{{''.join('r' if c.numeric else 'l' for c in columns)}}}"
    yield r"\toprule"
    if any(column.group for column in columns):
        headings, lines, first = [], [], 1
        for group, members in groupby(column.group for column in columns):
            span = len(list(members))
            headings.append(rf"\multicolumn{{{span}}}{{c}}{{{_heading(group)}}}")
            if group:
                lines.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
            first += span
        yield from (" & ".join(headings) + r" \\", " ".join(lines))
    yield " & ".join(_heading(column.name) for column in columns) + r" \\"
    cells = [_cells(column.shown) for column in columns]
    for row in rows:
        if row in table.rules or row == rows.start:
            yield r"\midrule"
        bold = r"\bfseries " if row in table.highlights else ""
        yield " & ".join(bold + column[row] for column in cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}%")


def _cells(column: list[CellText]) -> list[str]:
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
    if table.signature and not table.caption:
        yield rf"{_signature(table)}\par"


def _signature(table: Table) -> str:
    """The signature has no spaces, so a line may break after each of its fields."""
    # The glue lets a justified line end short.
    fields = map(escape, table.signature.split("|"))
    return "Signature: " + r"\textbar{}\hskip0pt plus 4em\relax ".join(fields)
