"""Compiling LaTeX, for the tests of the command's tables and of the page's export."""

import shutil
import subprocess

import pytest

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex and pdftotext are not installed",
)


def compiled(folder, source):
    """The text of the PDF. Nothing may stick out of the page, and no label may be used twice."""
    (folder / "main.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout
    assert "Overfull" not in log.stdout
    assert "Float too large" not in log.stdout
    aux = (folder / "main.aux").read_text(encoding="utf-8").splitlines()
    labels = [line.partition("}")[0] for line in aux if line.startswith(r"\newlabel")]
    assert labels and len(set(labels)) == len(labels)
    return subprocess.check_output(["pdftotext", "-layout", "main.pdf", "-"], cwd=folder, text=True)


def in_a_paper(folder, tables, options="11pt,twocolumn", packages="booktabs"):
    """The text of a paper with ACL's margins that inputs the tables."""
    (folder / "tables.tex").write_text(tables, encoding="utf-8")
    source = rf"""\documentclass[{options}]{{article}}
        \usepackage[a4paper,margin=2.5cm,columnsep=6mm]{{geometry}}\usepackage{{{packages}}}
        \begin{{document}}Text.\par\input{{tables}}\clearpage The end.\end{{document}}"""
    return compiled(folder, source)
