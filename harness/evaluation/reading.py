"""Making `Columns` of a file, or of sentences.

A regular file is split straight into columns, with no object for each word. Any other goes to the
strict reader, which alone decides what is valid and words the errors.
"""

import re
from collections.abc import Iterable
from io import BytesIO
from operator import itemgetter
from os import PathLike
from pathlib import Path

import numpy as np
from conllu import Token, TokenList
from conllu.serializer import serialize_field

from harness.errors import HarnessError
from harness.evaluation.coding import Column
from harness.evaluation.columns import Columns
from harness.evaluation.splitting import split
from harness.evaluation.trees import head_fault
from ud_treebanks import conllu
from ud_treebanks.conllu import COLUMNS, FileSentence
from ud_treebanks.files import unzipped
from ud_treebanks.sentences import sentence_name, words

#: Rows of sentences that are coded at once.
_BATCH_ROWS = 20_000
_ID = re.compile(r"[1-9][0-9]{0,8}(-[1-9][0-9]{0,8})?|[0-9]{1,9}\.[0-9]{1,9}")
_HEAD = re.compile(r"_|0|[1-9][0-9]{0,8}")


def read_content(path: str | PathLike[str], name: str) -> bytes:
    """The bytes of a file, unpacked. It is read once, so it may be a pipe."""
    with Path(path).open("rb") as file, unzipped(file, name) as content:
        return content.read()


def from_bytes(content: bytes, name: str, parsed: bool = True) -> Columns:
    """The columns of a CoNLL-U file that messages call `name`. See `from_sentences`."""
    try:
        columns = split(content, name)
    except UnicodeDecodeError:
        columns = None
    if columns and _is_regular(columns):
        return columns
    return from_sentences(conllu.stream(BytesIO(content), name), name, parsed)


def _is_regular(columns: Columns) -> bool:
    """Whether the strict reader would accept these rows unchanged, and every word has a head."""
    rows, word_rows = columns.rows, columns.word_rows
    if not (
        all(map(_ID.fullmatch, rows["id"].values))
        and all(map(_HEAD.fullmatch, rows["head"].values))
        and all(map(str.strip, rows["form"].values))
        and list(map(str.rstrip, rows["misc"].values)) == rows["misc"].values
        and columns.lengths.all()
    ):
        return False
    # [rows] each. The first and last number of an ID are the same except in a range.
    first = rows["id"].numbers(lambda text: int(re.split("[-.]", text)[0]))
    last = rows["id"].numbers(lambda text: int(text.rpartition("-")[2].partition(".")[0]))
    heads = rows["head"].numbers(lambda text: -1 if text == "_" else int(text))
    lengths = np.repeat(columns.lengths, np.diff(columns.first_rows))
    if not (
        np.array_equal(first[word_rows], columns.ids)
        and np.array_equal(np.flatnonzero(heads >= 0), word_rows)
        and (np.maximum(heads, last) <= lengths).all()
    ):
        return False
    ranges = np.flatnonzero(rows["id"].flags(lambda text: "-" in text))
    next_words = np.searchsorted(word_rows, ranges)
    sizes = last[ranges] - first[ranges] + 1
    return bool(
        not np.isin(ranges + 1, columns.first_rows).any()
        and (heads[ranges + 1] >= 0).all()
        and np.array_equal(first[ranges], first[ranges + 1])
        and (sizes > 0).all()
        and (next_words[:-1] + sizes[:-1] <= next_words[1:]).all()
    )


def from_sentences(sentences: Iterable[TokenList], name: str, parsed: bool = True) -> Columns:
    """The columns of sentences, none of which is kept. If not `parsed`, words may lack heads."""
    parts: dict[str, list[Column]] = {column: [] for column in COLUMNS}
    batch: list[Token] = []
    sizes, lines, comments = [], [], []

    def code_batch() -> None:
        for column in COLUMNS:
            cells = map(itemgetter(column), batch)
            parts[column].append(
                Column.of(cell if type(cell) is str else _cell(cell) for cell in cells)
            )
        batch.clear()

    for number, sentence in enumerate(sentences, 1):
        line = sentence.line if isinstance(sentence, FileSentence) and sentence else 0
        if fault := _id_fault(sentence) or (parsed and _head_fault(sentence)):
            row, cause = fault
            where = f"{name} line {line + row}" if line else name
            raise HarnessError(f"{where}, {sentence_name(number, sentence)}: {cause}")
        sizes.append(len(sentence))
        lines.append(line)
        comments.append(_comments(sentence))
        batch += sentence
        if len(batch) >= _BATCH_ROWS:
            code_batch()
    code_batch()
    if not sizes:
        raise HarnessError(f"{name}: the file is empty; it has no sentences to score")
    rows = {column: Column.joined(parts[column]) for column in COLUMNS}
    return Columns(name, rows, np.cumsum([0, *sizes]), np.array(lines), comments)


def as_content(sentences: Iterable[TokenList]) -> bytes:
    """The sentences as a file would hold them, whatever their faults."""
    return "".join(
        _comments(sentence)
        + "".join("\t".join(_cell(token[name]) for name in COLUMNS) + "\n" for token in sentence)
        + "\n"
        for sentence in sentences
    ).encode()


def _cell(value: object) -> str:
    if isinstance(value, tuple):
        return "".join(map(str, value))
    if isinstance(value, dict | list):  # As `conllu.parse` gives FEATS, DEPS and MISC.
        return serialize_field(value) if value else "_"
    return "_" if value is None else str(value)


def _comments(sentence: TokenList) -> str:
    if isinstance(sentence, FileSentence):
        return "".join(f"{comment}\n" for comment in sentence.comments)
    return "".join(
        f"# {key}\n" if value is None else f"# {key} = {value}\n"
        for key, value in sentence.metadata.items()
    )


def _id_fault(sentence: TokenList) -> tuple[int, str] | None:
    """The first row whose ID is out of order, and why. Sentences in memory have met no reader."""
    word = range_end = 0
    for row, number in enumerate(map(itemgetter("id"), sentence)):
        if not isinstance(number, tuple):
            word += 1
            if number != word:
                return row, f"ID {number!r}, expected {word}"
        elif number[1] == "-":
            first, _, last = number
            if not range_end < first == word + 1 <= last:
                cause = "does not stand just before its own words"
                return row, f"the multiword token {first}-{last} {cause}"
            range_end = last
    if word < max(range_end, 1):
        cause = f"a multiword token needs word {range_end}" if word else "it has no words"
        return 0, f"the sentence ends early; {cause}"
    return None


def _head_fault(sentence: TokenList) -> tuple[int, str] | None:
    if fault := head_fault([word["head"] for word in words(sentence)]):
        return [token["id"] for token in sentence].index(fault.word + 1), fault.cause
    return None
