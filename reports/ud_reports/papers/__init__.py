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


TABLES = {
    table.name: table
    for table in [
        PaperTable(
            "kirnap2018-table2", "The tree-stack against the 2017 parser", "2.2", kirnap.table2
        ),
        PaperTable(
            "kirnap2018-table3", "With and without morphological features", "2.2", kirnap.table3
        ),
        PaperTable(
            "kirnap2018-table4", "Parents of treebanks with no training set", "2.2", kirnap.table4
        ),
        PaperTable(
            "kirnap2018-table5", "Scores and ranks on all 82 treebanks", "2.2", kirnap.table5
        ),
        PaperTable("chorowski2016-table1", "The size of the treebanks", "1.2", chorowski.table1),
        PaperTable(
            "chorowski2016-table2", "Five variants of the pointer parser", "1.2", chorowski.table2
        ),
        PaperTable(
            "chorowski2016-table3", "The pointer parser on seven languages", "1.3", chorowski.table3
        ),
    ]
}
