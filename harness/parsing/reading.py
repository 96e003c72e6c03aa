"""What a file to parse holds, and where in it each token stands."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal, NamedTuple, cast

from conllu import Token, TokenList

from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import unzipped
from ud_treebanks.sentences import check_limits, surface_tokens
from ud_treebanks.text import PASSAGE_SIZE, passages

#: Running text, a sentence a line, the same with spaces between tokens, or CoNLL-U.
Kind = Literal["text", "lines", "tokens", "conllu"]

# The first line that is neither blank nor a comment starts with an ID and a tab. One whose tabs
# have become spaces counts too, so that it is refused and not parsed as prose.
_CONLLU = re.compile(rb"(\xef\xbb\xbf)?(\s*#.*\n)*\s*[0-9]+([-.][0-9]+)?(\t| .* _\s)")
_SPACES = re.compile(r"\s*")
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

    def passages(self) -> Iterator[str]:
        return passages(cast(BinaryIO, self), self.name)

    def read(self, size: int) -> bytes:
        return self._hold(self.file.read(size))

    def lines(self) -> Iterator[str]:
        """The lines that are not blank. Only LF, CRLF and CR end one."""
        every = (line for ended in self.file for line in ended.splitlines(keepends=True))
        for number, content in enumerate(every, 1):
            try:
                line = self._hold(content).decode("utf-8-sig" if number == 1 else "utf-8").strip()
            except UnicodeDecodeError as error:
                cause = conllu.not_utf8(error.object[error.start])
                raise DataError(f"{self.name} line {number}: {cause}") from None
            if len(line) > PASSAGE_SIZE:
                raise DataError(
                    f"{self.name} line {number}: {len(line):,} characters are too many for one "
                    "sentence; break the line, or use --from text"
                )
            if line:
                yield line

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
        for token, span in spans if self.offsets else ():
            add_mark(token, f"TokenRange={span.start}:{span.end}")

    def _check(self, tokens: TokenList, span: Span) -> None:
        check_limits([TokenList(tokens)], f"{self.name} line {span.line}", self._sentences)

    def _hold(self, content: bytes) -> bytes:
        if self._at:
            self._held, self._start, self._at = self._held[self._at :], self._start + self._at, 0
        self._held += self._decoder.decode(content)
        return content

    def _next(self, form: str) -> Span:
        """A tokenizer may change the white space within a token, but nothing else."""
        if not self._start + self._at and self._held.startswith("\ufeff"):
            self._at = 1
        self._skip_spaces()
        start, line = self._at, self._line
        if self._held.startswith(form, start) and form == form.rstrip():
            self._at += len(form)
        else:
            for _ in "".join(form.split()):
                self._skip_spaces()
                self._at += 1
        return Span(self._start + start, self._start + self._at, line)

    def _skip_spaces(self) -> None:
        found = _SPACES.match(self._held, self._at)
        assert found
        spaces, self._at = found[0], found.end()
        self._line += spaces.count("\n") + spaces.count("\r") - spaces.count("\r\n")


def add_mark(token: Token, mark: str) -> None:
    token["misc"] = mark if token["misc"] == "_" else f"{token['misc']}|{mark}"
