"""The limits on what models are given, and reading no further than them."""

from collections.abc import Iterator
from typing import BinaryIO

from ud_treebanks.errors import DataError

# Memory grows with the square of a sentence's length in graph-based parsers, and with the longest
# word of a batch in character models.
MAX_SENTENCE_WORDS = 1_000
MAX_WORD_CHARACTERS = 2_000
#: These leave room for multiword tokens, empty nodes and comments.
MAX_SENTENCE_LINES = 5 * MAX_SENTENCE_WORDS
MAX_SENTENCE_BYTES = 4_000_000

CR_ALONE = "lines end in CR alone; save the file with LF or CRLF line ends"


def limited_lines(file: BinaryIO, name: str) -> Iterator[bytes]:
    """The lines of a CoNLL-U file. One sentence can never take much time or memory."""
    number = rows = size = 0
    while line := file.readline(MAX_SENTENCE_BYTES + 1):
        number += 1
        rows += not line.startswith(b"#")
        size += len(line)
        if line.isspace():
            rows = size = 0
        elif rows > MAX_SENTENCE_LINES:
            raise DataError(
                f"{name} line {number - rows + 1}: a sentence of more than {MAX_SENTENCE_LINES:,} "
                f"lines is over the limit of {MAX_SENTENCE_WORDS:,} words; "
                "split it with a blank line"
            )
        elif size > MAX_SENTENCE_BYTES:
            if b"\r" in line.rstrip(b"\r\n"):
                raise DataError(f"{name} line {number}: {CR_ALONE}")
            raise DataError(
                f"{name} line {number}: a sentence or word is over the limit of "
                f"{MAX_SENTENCE_BYTES:,} bytes; a sentence may have {MAX_SENTENCE_WORDS:,} words, "
                f"and a word {MAX_WORD_CHARACTERS:,} characters"
            )
        yield line
