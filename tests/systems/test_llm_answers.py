"""Reading a language model's answers."""

import json

import pytest

from ud_systems.llm.reading import BadAnswer, read_parse

ROWS = [
    (1, "10 000", "NUM", 3, "nummod"),
    (2, "|", "PUNCT", 1, "punct"),
    (3, "X", "NOUN", 0, "root"),
    (4, "{", "SYM", 3, "nmod:poss"),
]
COLUMNS = ("id", "form", "upos", "head", "deprel")


def lines(pattern, rows=ROWS):
    return "\n".join(pattern.format(*row) for row in rows)


PLAIN = lines("{}\t{}\t{}\t{}\t{}")
WRONG = lines("{}\t{}\tX\t0\tdep")
MARKDOWN = lines("| {} | {} | {} | {} | {} |")
AS_JSON = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]


@pytest.mark.parametrize(
    "answer",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n\r\n"),
        PLAIN.replace("root", "ROOT").replace("NOUN", "noun"),
        f"Sure! Here it is:\n```tsv\nID\tFORM\tUPOS\tHEAD\tDEPREL\n{PLAIN}\n```\nAnything else?",
        f"<think>\n{WRONG}\n</think>\n{PLAIN}",
        f"{WRONG}\n\nNo, wait:\n\n{PLAIN}\n\nNotes:\n1. The numeral has head 3 here\n2. The end",
        f"{lines('{}  {}  {}')}\n\n{lines('{}  {}  {}  {}')}\n\n{lines('{}  {}  {}  {}  {}')}",
        f"0\tROOT\tROOT\t0\troot\n{PLAIN}",
        f"| ID | FORM | UPOS | HEAD | DEPREL |\n|---|---|---|--:|---|\n{MARKDOWN}",
        MARKDOWN.replace("| | |", r"| \| |").replace("root", "**root**"),
        "ID\tHEAD\tDEPREL\tPOS\tWord\n" + lines("{0}\t{3}\t{4}\t{2}\t{1}"),
        lines("{}. {} {} {} {} (as usual)"),
        "# text = 10 000 | X {\n1-2\tfoo"
        + "\t_" * 8
        + lines("\n{}\t{}\t_\t{}\tNN\t_\t{}\t{}\t_\t_"),
        json.dumps({"words": AS_JSON}),
        f"```json\n{json.dumps(AS_JSON, indent=2)}\n```",
    ],
)
def test_a_table_is_read_however_it_is_dressed(answer):
    assert read_parse(answer, 4) == [(row[0], *row[2:]) for row in ROWS]


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("", "no table"),
        ("I cannot help with that.", "no table"),
        (f"<think>\n{PLAIN}", "no table"),
        (PLAIN.replace("PUNCT\t1", "PUNCT\t_"), "word 2 had no head"),
        (PLAIN.rpartition("\n")[0], "word 4 had no head"),
        (f"{PLAIN}\n5\t.\tPUNCT\t3\tpunct", "extra words"),
        (PLAIN.replace("NUM\t3", "NUM\t9"), "no word 9"),
        (PLAIN.replace("NUM\t3", "NUM\t2"), "in a cycle"),
        (f"{PLAIN}\n\nOr rather:\n\n{WRONG}", "4 words had HEAD 0"),
    ],
)
def test_nothing_is_guessed(answer, fault):
    with pytest.raises(BadAnswer, match=fault):
        read_parse(answer, 4)


def test_the_case_of_a_treebanks_own_relation_is_kept():
    assert read_parse("1\tGo\tVERB\t0\tROOT", 1, {"ROOT"})[0].deprel == "ROOT"
