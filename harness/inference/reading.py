"""What a file to parse holds, and where in it each token stands."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal, NamedTuple, cast

import regex
from conllu import TokenList

from harness.text.misc import set_mark
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import unzipped
from ud_treebanks.sentences import MAX_WORD_CHARACTERS, check_limits, surface_tokens
from ud_treebanks.text import PASSAGE_SIZE, pieces

#: Running text, a sentence a line, the same with spaces between tokens, or CoNLL-U.
Kind = Literal["text", "lines", "tokens", "conllu"]

# The first line that is neither blank nor a comment starts with an ID and a tab. One whose tabs
# have become spaces counts too, so that it is refused and not parsed as prose.
_CONLLU = re.compile(rb"(\xef\xbb\xbf)?(\s*#.*\n)*\s*[0-9]+([-.][0-9]+)?(\t| .* _\s)")
_UNDECODED = re.compile("[\udc80-\udcff]")
# A tokenizer may cut such a run anywhere. Only in a script without spaces is it more than one word.
_SPACED = r"[^\s\u200b\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}\p{Tibetan}]"
_LONG_WORD = regex.compile(rf"(?<!{_SPACED}){_SPACED}{{{MAX_WORD_CHARACTERS + 1}}}")
_HEAD_BYTES = 1 << 16


@contextmanager
def recognised(file: BinaryIO, name: str) -> Iterator[tuple[BinaryIO, Kind]]:
    """The content of a file or pipe, gzipped or not, and whether it is CoNLL-U or text."""
    with unzipped(io.BufferedReader(_Rejoined(file)), name) as content:
        rejoined = _Rejoined(content)
        head = rejoined.head.getvalue()
        is_conllu = conllu.stem(name) or conllu.is_plus(head) or _CONLLU.match(head)
        yield io.BufferedReader(rejoined), "conllu" if is_conllu else "text"


class _Rejoined(io.RawIOBase):
    """A stream whose head has been read, and is given again. A pipe cannot seek back."""

    def __init__(self, file: BinaryIO) -> None:
        self.head, self.rest = io.BytesIO(file.read(_HEAD_BYTES)), file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Span(NamedTuple):
    start: int
    end: int
    line: int


class Text:
    """A text that is read a piece at a time, and in which its tokens are then found in order.

    Places count the file's own characters: a byte order mark is one, and CRLF is two.
    """

    def __init__(self, file: BinaryIO, name: str, offsets: bool = False) -> None:
        self.file, self.name, self.offsets = file, name, offsets
        # Whoever reads the bytes reports those that are not UTF-8.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        #: What has been read, from character `_start` on. Tokens are found up to `_at` in it.
        self._held, self._start, self._at = "", 0, 0
        self._line, self._sentences = 1, 0

    def pieces(self) -> Iterator[str]:
        return pieces(cast(BinaryIO, self), self.name)

    def read(self, size: int) -> bytes:
        content = self.file.read(size)
        self._hold(self._decoder.decode(content))
        return content

    def lines(self) -> Iterator[str]:
        """The lines that are not blank. Only LF, CRLF and CR end one."""
        file = io.TextIOWrapper(self.file, "utf-8", "surrogateescape", newline="")
        number = 0
        while line := file.readline(PASSAGE_SIZE + len("\ufeff\r\n")):
            number += 1
            self._hold(line)
            line = (line.removeprefix("\ufeff") if number == 1 else line).rstrip("\r\n")
            if byte := _UNDECODED.search(line):
                cause = conllu.not_utf8(ord(byte[0]) - 0xDC00)
                raise DataError(f"{self.name} line {number}: {cause}")
            if len(line) > PASSAGE_SIZE:
                raise DataError(
                    f"{self.name} line {number}: the line is over the limit of {PASSAGE_SIZE:,} "
                    "characters for one sentence; break the line, or use --from text"
                )
            if line.strip():
                yield line.strip()

    def place(self, sentence: TokenList) -> None:
        """Find the next sentence. One past a limit is refused by the line where that shows."""
        self._sentences += 1
        spans = [(token, self._next(token["form"])) for token in surface_tokens(sentence)]
        try:
            check_limits([sentence], self.name)
        except DataError:
            for token, span in spans:
                self._check(TokenList([token]), span)
            self._check(sentence, spans[0][1])
        self._check_uncut([span for _, span in spans])
        for token, span in spans if self.offsets else ():
            set_mark(token, "TokenRange", f"{span.start}:{span.end}")

    def _check(self, tokens: TokenList, span: Span) -> None:
        check_limits([TokenList(tokens)], f"{self.name} line {span.line}", self._sentences)

    def _check_uncut(self, spans: list[Span]) -> None:
        """Refuse a word past the limit, of which the tokenizer has made several."""
        start, end = spans[0].start - self._start, spans[-1].end - self._start
        if self._held[end : end + 1].strip():
            end += MAX_WORD_CHARACTERS
        if end - start <= MAX_WORD_CHARACTERS:
            return
        starts = [
            span.start - self._start
            for span in spans
            if span.end - span.start >= MAX_WORD_CHARACTERS
            and self._held[span.end - self._start :][:1].strip()
        ]
        if found := _LONG_WORD.search(self._held, start, end):
            starts.append(found.start())
        if starts:
            at = min(starts)
            line = spans[0].line + _count_line_ends(self._held[start:at])
            raise DataError(
                f"{self.name} line {line}: a word ({self._held[at : at + 20]!r}...) is over the "
                f"limit of {MAX_WORD_CHARACTERS:,} characters; shorten or split the word"
            )

    def _hold(self, content: str) -> None:
        if self._at:
            self._held, self._start, self._at = self._held[self._at :], self._start + self._at, 0
        self._held += content

    def _next(self, form: str) -> Span:
        """Only white space and invisible characters lie between tokens, or between their parts."""
        self._skip_to(form[0])
        start, line = self._at, self._line
        if self._held.startswith(form, start):
            self._at += len(form)
        else:
            for character in "".join(form.split()):
                self._skip_to(character)
                self._at += 1
        return Span(self._start + start, self._start + self._at, line)

    def _skip_to(self, character: str) -> None:
        found = self._held.index(character, self._at)
        self._line += _count_line_ends(self._held[self._at : found])
        self._at = found


def _count_line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
