"""The tables of the two papers, each with our measured figures beside the published ones."""

from collections.abc import Callable
from dataclasses import dataclass

from ud_reports import published
from ud_reports.papers import chorowski, kirnap
from ud_reports.papers.cells import Cells
from ud_reports.tables import Table


@dataclass(frozen=True)
class PaperTable:
    name: str
    description: str
    release: str
    build: Callable[[Cells], list[Table]]

    @property
    def treebanks(self) -> list[str]:
        """The codes of the paper's treebanks, in its order."""
        figures = published.figures(self.name)
        if "treebank" in figures:
            return list(figures["treebank"].unique())
        codes = {language: code for code, language in chorowski.LANGUAGES.items()}
        return [codes[language] for language in figures["language"].unique()]


_BUILDERS = {
    "kirnap2018-table2": kirnap.table2,
    "kirnap2018-table3": kirnap.table3,
    "kirnap2018-table4": kirnap.table4,
    "kirnap2018-table5": kirnap.table5,
    "chorowski2016-table1": chorowski.table1,
    "chorowski2016-table2": chorowski.table2,
    "chorowski2016-table3": chorowski.table3,
}
TABLES = {
    row["name"]: PaperTable(row["name"], row["description"], row["release"], _BUILDERS[row["name"]])
    for row in published.figures("papers").to_dict("records")
}
