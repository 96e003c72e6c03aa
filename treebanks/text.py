"""Raw text: made from a gold file as the 2018 organisers made it, or read from a user's file."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from conllu.models import TokenList

from treebanks.conllu import not_utf8
from treebanks.errors import DataError
from treebanks.sentences import surface_tokens

#: `passages` reads this many bytes at a time, and no passage is longer than twice as much.
PASSAGE_SIZE = 100_000

_BLANK_LINES = re.compile(r"\n\s*\n")
_TRAILING_SPACES = re.compile(r"(?<![ \t])[ \t]+\n")
# Where to cut a passage, best first: after a paragraph, a likely sentence, a line, a word.
_CUTS = [re.compile(f".*({end})", re.DOTALL) for end in (r"\n\n", r"[.!?]\s|[。！？]", r"\n", " ")]


def raw_text(sentences: Iterable[TokenList]) -> str:
    """The text that the sentences spell. Only paragraph breaks show, never sentence breaks."""
    return "".join(_wrap(paragraph) + "\n\n" for paragraph in paragraphs(sentences))


def paragraphs(sentences: Iterable[TokenList]) -> Iterator[str]:
    """The text of each paragraph, on one line."""
    pieces: list[str] = []
    for sentence in sentences:
        starts = any(key.split(" ")[0] in ("newdoc", "newpar") for key in sentence.metadata)
        for token in surface_tokens(sentence):
            marks = token["misc"].split("|")
            if pieces and (starts or "NewPar=Yes" in marks):
                yield "".join(pieces).rstrip(" ")
                pieces = []
            starts = False
            pieces.append(token["form"] if "SpaceAfter=No" in marks else token["form"] + " ")
    if pieces:
        yield "".join(pieces).rstrip(" ")


def _wrap(paragraph: str) -> str:
    return "\n".join(re.findall(r"(.{1,80}|[^ ]+) ", paragraph + " "))


def passages(binary_file: BinaryIO, name: str) -> Iterator[str]:
    """A UTF-8 text in pieces of bounded size, cut at paragraph ends where it has any.

    The way it was saved leaves no trace: a BOM, line ends, trailing spaces, extra blank lines.
    """
    text = ""
    for block in _decode(binary_file, name):
        text = _BLANK_LINES.sub("\n\n", _TRAILING_SPACES.sub("\n", text + block)).lstrip()
        if len(text) > PASSAGE_SIZE:
            cut = next((found.end() for end in _CUTS if (found := end.match(text))), len(text))
            yield text[:cut].rstrip() + "\n"
            text = text[cut:]
    if text.strip():
        yield text.strip() + "\n"


def _decode(binary_file: BinaryIO, name: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), True)
    line = 1
    try:
        while block := binary_file.read(PASSAGE_SIZE):
            yield decoder.decode(block)
            line += block.count(b"\n")
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise DataError(f"{name} line {line}: {not_utf8(error.object[error.start])}") from None
