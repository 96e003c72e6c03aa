"""Finding the parse in a model's answer, as a person would. No head is guessed or repaired."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from ud_treebanks.parts_of_speech import UPOS
from ud_treebanks.relations import UNIVERSAL, universal

_REASONING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_NUMBER = re.compile(r"[0-9]{1,6}")
_LABEL = re.compile(r"[^\W\d][\w:@-]*")
#: What a heading may call the columns that are read.
_HEADINGS = {
    **dict.fromkeys(("upos", "pos", "tag"), "upos"),
    **dict.fromkeys(("head",), "head"),
    **dict.fromkeys(("deprel", "relation", "label"), "deprel"),
}
_CONLLU_COLUMNS = {"upos": 3, "head": 6, "deprel": 7}


class AnswerRow(NamedTuple):
    id: int
    upos: str
    head: int
    deprel: str


class BadAnswer(Exception):
    """`kind` is what tables count. The message tells the model what to correct."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(detail or kind)
        self.kind = kind


def read_parse(answer: str, length: int, labels: Collection[str] = ()) -> list[AnswerRow]:
    """The last whole table for a sentence of `length` words, which must be a tree.

    `labels` are the treebank's own relations, whose case is kept.
    """
    answer = _REASONING.sub("", answer)
    tables = _tables([*_json_rows(answer)] or [*_text_rows(answer)])
    if not tables:
        raise BadAnswer("no table", "it had no table of tags, heads and relations")
    ids = list(range(1, length + 1))
    whole = [table for table in tables if [row.id for row in table] == ids]
    if not whole:
        found = {row.id for row in max(tables, key=len)}
        lacking = [number for number in ids if number not in found]
        detail = f"word {lacking[0]} had no head or relation" if lacking else "it had extra words"
        raise BadAnswer("words missing or added", detail)
    if fault := _tree_fault([row.head for row in whole[-1]]):
        raise BadAnswer("not a tree", fault)
    return [
        row._replace(upos=row.upos.upper(), deprel=_relation(row.deprel, labels))
        for row in whole[-1]
    ]


def _relation(label: str, known: Collection[str]) -> str:
    return label.lower() if label not in known and universal(label.lower()) in UNIVERSAL else label


def _tables(rows: list[AnswerRow]) -> list[list[AnswerRow]]:
    tables: list[list[AnswerRow]] = []
    for row in rows:
        if not tables or row.id <= tables[-1][-1].id:
            tables.append([])
        tables[-1].append(row)
    return tables


def _row(id: str, upos: str, head: str, deprel: str) -> AnswerRow | None:
    numbers, names = map(_NUMBER.fullmatch, (id, head)), map(_LABEL.fullmatch, (upos, deprel))
    # Some models add a row 0 for the root.
    if all(numbers) and all(names) and deprel != "_" and int(id):
        return AnswerRow(int(id), upos, int(head), deprel)
    return None


def _json_rows(answer: str) -> Iterator[AnswerRow]:
    decoder = json.JSONDecoder()
    for start in re.finditer(r'\{\s*"\w+"\s*:\s*[^\s\[{]', answer):
        with suppress(ValueError, RecursionError):
            found, _ = decoder.raw_decode(answer, start.start())
            word = {key.lower(): str(value) for key, value in found.items() if value is not None}
            if row := _row(*(word.get(column, "") for column in AnswerRow._fields)):
                yield row


def _text_rows(answer: str) -> Iterator[AnswerRow]:
    """The rows of tables whose cells are set apart by tabs, bars or spaces."""
    headed: dict[str, int] = {}
    for cells in map(_cells, answer.split("\n")):
        names = {_HEADINGS.get(cell.lower(), ""): place for place, cell in enumerate(cells)}
        if names.keys() >= _CONLLU_COLUMNS.keys() and not _NUMBER.match(cells[0]):
            headed = names
        # A form may hold a space or a bar, so its row is also read from the end.
        starts = [place for place, cell in enumerate(cells) if place and cell.upper() in UPOS]
        layouts = [
            headed,
            _CONLLU_COLUMNS if len(cells) in (8, 10) else {},
            *(_three_from(start) for start in [*reversed(starts), len(cells) - 3] if start > 0),
        ]
        for layout in filter(None, layouts):
            places = [layout[column] for column in _CONLLU_COLUMNS]
            if max(places) < len(cells) and (
                row := _row(cells[0].rstrip(".:)"), *(cells[place] for place in places))
            ):
                yield row
                break


def _three_from(start: int) -> dict[str, int]:
    return {"upos": start, "head": start + 1, "deprel": start + 2}


def _cells(line: str) -> list[str]:
    line = line.strip().lstrip("->* ")
    if "\t" in line:
        cells = re.split(r"\t+", line)
    elif re.match(r"\||\w+\s*\|.*\|", line):
        cells = re.split(r"(?<!\\)\|", line.strip("|"))
    else:
        cells = line.split()
    return [cell.strip().strip("*`") for cell in cells]


def _tree_fault(heads: list[int]) -> str | None:
    if max(heads) > len(heads):
        return f"there is no word {max(heads)} to be a head"
    if heads.count(0) != 1:
        return f"{heads.count(0)} words had HEAD 0, and exactly one must"
    for start in range(1, len(heads) + 1):
        word = start
        for _ in heads:
            word = word and heads[word - 1]
        if word:
            return f"word {word} was in a cycle"
    return None
