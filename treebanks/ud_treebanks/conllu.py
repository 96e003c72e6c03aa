"""Lossless, strict reading and writing of CoNLL-U.

The `conllu` package supplies the types only: its parser changes some valid files and accepts some
broken ones. ID and HEAD are parsed, and every other column stays the text that the file has.
"""

import gc
import io
import logging
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, tee
from pathlib import Path
from sys import intern
from typing import Any, BinaryIO

from conllu.models import Metadata, Token, TokenList

from ud_treebanks.errors import DataError
from ud_treebanks.files import open_data, unzipped
from ud_treebanks.limits import CR_ALONE, limited_lines

log = logging.getLogger(__name__)

COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_RANGE_OR_EMPTY_NODE = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")
_FILE_NAME = re.compile(r"([^.].*)\.conll(?:u|up)?(?:\.gz)?", re.IGNORECASE)
_PLUS_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?#\s*global\.columns\s*=(.*)")
_NO_BLANK_LINE = "blank line missing between sentences"


class FileSentence(TokenList):
    """A sentence that remembers what a TokenList cannot hold."""

    #: The comment lines as they were spelled. They are written back while `metadata` agrees.
    comments: Sequence[str] = ()
    #: The line number of the first token.
    line: int = 0
    #: What the file was called when it was read.
    file: str = ""
    #: The names of the CoNLL-U Plus columns that its tokens have after the usual ten.
    extra_columns: Sequence[str] = ()


class _Fault(Exception):
    """What is wrong, before the file's name is added. `line` is None for the line being read."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


def stem(path: Path | str) -> str | None:
    """A file's name less .conllu, .conll or .conllup, and .gz. None if it is named otherwise."""
    match = _FILE_NAME.fullmatch(Path(path).name)
    return match[1] if match else None


def is_plus(head: bytes) -> bool:
    """Whether a file that starts so is CoNLL-U Plus, which declares its columns."""
    return bool(_PLUS_HEADER.match(head))


def read(path: Path | str, name: str | None = None, *, limited: bool = False) -> list[TokenList]:
    """The sentences of a file. Errors call it `name`, or else by its path."""
    with Path(path).open("rb") as file:
        return _collect(stream(file, name or str(path), limited=limited))


def check_whole(path: Path, name: str) -> None:
    """Refuse a file that is not CoNLL-U to its end, where no checksum can tell."""
    with open_data(path) as file:
        last = deque(file, maxlen=1)
        if not (last and last[0].isspace()):
            raise DataError(f"{name} is not whole: it does not end in a blank line")
        file.seek(0)
        if not sum(1 for _ in stream(file, name)):
            raise DataError(f"{name} is empty")


def loads(text: str, name: str = "text") -> list[TokenList]:
    """The sentences of a string. Errors call it `name`."""
    return _collect(stream(io.BytesIO(text.encode(errors="surrogatepass")), name))


def _collect(sentences: Iterator[TokenList]) -> list[TokenList]:
    # Tokens form no cycles, yet the collector would walk them all again and again as they pile up.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return list(sentences)
    finally:
        if collecting:
            gc.enable()


def stream(
    binary_file: BinaryIO, name: str, *, limited: bool = False, extra_columns: bool = False
) -> Iterator[TokenList]:
    """The sentences of an open binary file, one at a time. Errors call it `name`.

    If `limited`, a sentence far too long for the models is refused before it is read whole. With
    `extra_columns`, those of CoNLL-U Plus are kept, and are written after the usual ten.
    """
    with unzipped(binary_file, name) as content:
        lines = limited_lines(content, name) if limited else iter(content)
        if extra_columns:
            yield from _with_extra_columns(lines, name)
        else:
            yield from _sentences(standard_lines(lines, name), name)


def _with_extra_columns(lines: Iterator[bytes], name: str) -> Iterator[TokenList]:
    first = next(lines, b"")
    header = _PLUS_HEADER.match(first)
    declared = header[1].decode(errors="replace").split() if header else []
    extras = {column: i for i, column in enumerate(declared) if column.lower() not in COLUMNS}
    if not extras:
        yield from _sentences(standard_lines(chain([first], lines), name), name)
        return
    standard, original = tee(chain([first], lines))
    numbered = enumerate(original, 1)
    for count, sentence in enumerate(_sentences(standard_lines(standard, name), name)):
        rows = (line for number, line in numbered if number >= sentence.line)
        for token, row in zip(sentence, rows, strict=False):
            try:
                cells = row.rstrip(b" \t\r\n").decode().split("\t")
            except UnicodeDecodeError as error:
                cause = not_utf8(row[error.start])
                raise DataError(f"{name} line {line_of(sentence, token)}: {cause}") from None
            token.update({column: cells[place] for column, place in extras.items()})
        sentence.extra_columns = list(extras)
        if not count:
            names = " ".join([*map(str.upper, COLUMNS), *extras])
            sentence.comments = [f"# global.columns = {names}", *sentence.comments]
            sentence.metadata = _metadata(sentence.comments)
        yield sentence


def standard_lines(lines: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The lines of a file, with those of CoNLL-U Plus put into the usual ten columns.

    Columns that CoNLL-U lacks are left out, and those that the file lacks are `_`.
    """
    rest = iter(lines)
    first = next(rest, b"")
    header = _PLUS_HEADER.match(first)
    declared = header[1].decode(errors="replace").lower().split() if header else list(COLUMNS)
    if declared == list(COLUMNS):
        return chain([first], rest)
    if "form" not in declared or len(set(declared)) < len(declared):
        raise DataError(f"{name} line 1: global.columns must name FORM, and no column twice")
    # A blank line stands for the header, so that the others keep their numbers.
    return chain([b"\n"], _rearranged(rest, declared, name))


def _rearranged(lines: Iterator[bytes], declared: list[str], name: str) -> Iterator[bytes]:
    words = 0
    for number, line in enumerate(lines, 2):
        cells = line.rstrip(b" \t\r\n").split(b"\t")
        # Where FORM comes first, a row can start with "#" too.
        is_row = len(cells) == len(declared) > 1 and declared[0] != "id"
        if line.isspace() or (line.startswith(b"#") and not is_row):
            words = 0
            yield line
            continue
        if len(cells) != len(declared):
            raise DataError(
                f"{name} line {number}: {len(cells)} columns, but global.columns names "
                f"{len(declared)}"
            )
        words += 1
        row = {"id": b"%d" % words} | dict(zip(declared, cells, strict=True))
        yield b"\t".join(row.get(column, b"_") for column in COLUMNS) + b"\n"


def _sentences(lines: Iterable[bytes], name: str) -> Iterator[FileSentence]:
    comments: list[str] = []
    rows: list[str] = []
    number = 0
    try:
        for number, line in enumerate(map(bytes.decode, lines), 1):
            if number == 1:
                line = line.removeprefix("\ufeff")
            if not line or line.isspace():
                if rows:
                    yield _sentence(comments, rows, number - len(rows), name)
                    comments, rows = [], []
            elif rows or line[0] != "#":
                rows.append(line)
            else:
                comments.append(line.rstrip("\r\n"))
        if rows:
            sentence = _sentence(comments, rows, number + 1 - len(rows), name)
            log.warning("%s: no blank line after the last sentence; it is kept", name)
            yield sentence
        elif comments:
            raise _Fault(_bad_save(comments[-1]) or "the file ends in comments with no sentence")
    except UnicodeDecodeError as error:
        cause = not_utf8(error.object[error.start])
        raise DataError(f"{name} line {number + 1}: {cause}{_label(comments)}") from None
    except _Fault as fault:
        raise DataError(f"{name} line {fault.line or number}: {fault}{_label(comments)}") from None


def not_utf8(byte: int) -> str:
    """The complaint about a file in another encoding."""
    return f"not UTF-8 (byte 0x{byte:02X}); save the file as UTF-8"


def _label(comments: Sequence[str]) -> str:
    sent_id = _metadata(comments).get("sent_id")
    return f" (sent_id {sent_id.splitlines()[0]})" if sent_id else ""


def _metadata(comments: Sequence[str]) -> Metadata:
    metadata = Metadata()
    for comment in comments:
        key, equals, value = comment[1:].partition("=")
        metadata[key.strip()] = value.strip() if equals else None
    return metadata


@lru_cache(maxsize=4096)
def _number(text: str) -> int:
    """The number that plain digits spell, else -1."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else -1


def _sentence(comments: list[str], rows: list[str], first_line: int, name: str) -> FileSentence:
    """Parse and check a sentence. Reading spends its time here, hence the one flat loop."""
    tokens: list[Token] = []
    words = range_end = highest_head = 0
    token_id: Any
    try:
        for row in rows:
            cells = row.rstrip(" \r\n").split("\t")
            if len(cells) != 10:
                cells = _ten_columns(row, cells)
            id_text, form, lemma, upos, xpos, feats, head_text, deprel, deps, misc = cells
            token_id = _number(id_text)
            if token_id == words + 1:
                words = token_id
            else:
                token_id = _other_id(id_text, words, range_end)
                if token_id[1] == "-":
                    range_end = token_id[2]
            # The words of a multiword token spell no text, so the official scorer lets them be.
            if (not form or form.isspace()) and not 0 < _number(id_text) <= range_end:
                _check_form(form)
            head: int | None = _number(head_text)
            if head is None or head < 0:
                if head_text != "_":
                    raise _Fault(f"HEAD is {head_text!r}, expected a word's number, 0 or _")
                head = None
            elif head > highest_head:
                highest_head = head
            # Tags repeat, so a large treebank holds each only once.
            token = {
                "id": token_id,
                "form": form,
                "lemma": lemma,
                "upos": intern(upos),
                "xpos": intern(xpos),
                "feats": intern(feats),
                "head": head,
                "deprel": intern(deprel),
                "deps": deps,
                "misc": misc,
            }
            tokens.append(Token(token))
    except _Fault as fault:
        raise _Fault(str(fault), first_line + len(tokens)) from None
    if not words or max(highest_head, range_end) > words:
        raise _past_the_end(tokens, words, first_line)
    sentence = FileSentence(tokens, _metadata(comments))
    sentence.comments, sentence.line, sentence.file = comments, first_line, name
    return sentence


def _ten_columns(row: str, cells: list[str]) -> list[str]:
    """The cells of a row that only has spare tabs at its end."""
    if cause := _bad_save(row):
        raise _Fault(cause)
    if row[0] == "#":
        raise _Fault(_NO_BLANK_LINE + ", or a comment inside one")
    if len(cells) > 10 and not "".join(cells[10:]).strip():
        return cells[:10]
    columns = "1 column" if len(cells) == 1 else f"{len(cells)} columns"
    raise _Fault(f"{columns}, expected 10 tab-separated")


def _bad_save(line: str) -> str | None:
    """What an editor or a shell did to a line that makes no sense, if that shows."""
    if "\r" in line.rstrip("\r\n"):
        return CR_ALONE
    if line.startswith("\ufeff"):
        return "a byte order mark (U+FEFF) inside the file, as joining files leaves; remove it"
    if "\0" in line:
        return not_utf8(0)
    return None


def _other_id(text: str, words: int, range_end: int) -> tuple[int, str, int]:
    """The ID of a multiword token or an empty node that follows word number `words`."""
    match = _RANGE_OR_EMPTY_NODE.fullmatch(text)
    if words and (text == "1" or text.startswith(("1-", "#"))):
        raise _Fault(_NO_BLANK_LINE)
    if not match:
        raise _Fault(f"ID is {text[:40]!r}, expected {words + 1}")
    start, kind, end = int(match[1]), match[2], int(match[3])
    if kind == "-" and (start != words + 1 or end < start):
        raise _Fault(f"ID is {text!r}, expected a range that runs up from {words + 1}")
    if kind == "-" and start <= range_end:
        raise _Fault(f"multiword token {text} overlaps the one before it")
    return start, kind, end


def _check_form(form: str) -> None:
    if not form:
        raise _Fault("FORM is empty")
    if all(unicodedata.category(character) == "Zs" for character in form):
        raise _Fault(f"FORM holds only whitespace (U+{ord(form[0]):04X})")


def _past_the_end(tokens: list[Token], words: int, first_line: int) -> _Fault:
    """The first line that refers to a word which the sentence does not have."""
    for line, token in enumerate(tokens, first_line):
        if (token["head"] or 0) > words:
            return _Fault(f"HEAD {token['head']} in a {words}-word sentence", line)
        match token["id"]:
            case (start, "-", end) if end > words:
                return _Fault(f"multiword token {start}-{end} in a {words}-word sentence", line)
    return _Fault("a sentence with no words", first_line)


def line_of(sentence: TokenList, token: Token | None = None) -> int | None:
    """The line on which a sentence, or one of its tokens, began. None if it was not read."""
    if not isinstance(sentence, FileSentence):
        return None
    if token is None:
        return sentence.line - len(sentence.comments)
    return next((sentence.line + i for i, other in enumerate(sentence) if other is token), None)


def dumps(sentences: Iterable[TokenList]) -> str:
    """The sentences as CoNLL-U."""
    return "".join(map(_format, sentences))


def write(path: Path | str, sentences: Iterable[TokenList]) -> None:
    """Write the sentences as UTF-8 with LF line ends, on any platform."""
    Path(path).write_bytes(dumps(sentences).encode())


def _format(sentence: TokenList) -> str:
    if isinstance(sentence, FileSentence) and _metadata(sentence.comments) == sentence.metadata:
        lines = list(sentence.comments)
    else:
        lines = [
            f"# {key}" if value is None else f"# {key} = {value}".replace("\n", " ")
            for key, value in sentence.metadata.items()
        ]
    columns = [*COLUMNS, *sentence.extra_columns] if isinstance(sentence, FileSentence) else COLUMNS
    for token in sentence:
        cells = ["_" if token[column] is None else str(token[column]) for column in columns]
        if isinstance(token["id"], tuple):
            cells[0] = "".join(map(str, token["id"]))
        line = "\t".join(cells)
        if line.count("\t") >= len(columns) or "\n" in line:
            raise DataError(f"cannot write {cells}: a column holds a tab or a line break")
        lines.append(line)
    return "\n".join(lines) + "\n\n"
