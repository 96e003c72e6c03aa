"""Find the sentences in a file that is not valid CoNLL-U, such as a language model's answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from typing import cast

from conllu import TokenList

from harness.evaluation.counts import Rules
from harness.evaluation.enhanced import EdgeError, collapsed_edges
from harness.evaluation.trees import head_fault, shape_fault
from ud_treebanks.conllu import FileSentence, stream
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import words

_ROW = re.compile(rb" *[0-9][^\t]*\t")
_FIRST_ROW = re.compile(rb"(1|1-[0-9]+|0\.1)\t")
_NOT_A_WORD = re.compile(rb"[0-9]+[-.][0-9]")


@dataclass
class Attempt:
    """The lines that were meant as one sentence."""

    comments: list[bytes]
    rows: list[bytes]
    #: The number of the first row's line.
    line: int = 0

    def sentence(self, rules: Rules) -> TokenList | None:
        """The sentence, if the rules allow it. Its comments have no say in that."""
        try:
            (sentence,) = stream(BytesIO(b"".join([*self.rows, b"\n\n"])), "")
            if rules.enhanced:
                ids = [row.partition(b"\t")[0].decode() for row in self.rows]
                collapsed_edges(ids, [token["deps"] for token in sentence])
        except (DataError, EdgeError):
            return None
        heads = [word["head"] for word in words(sentence)]
        if head_fault(heads) or (rules.scoring == "conll18" and shape_fault(heads)):
            return None
        sentence = cast(FileSentence, sentence)
        sentence.comments = [line.decode(errors="replace").rstrip() for line in self.comments]
        sentence.line = self.line
        return sentence

    @property
    def words(self) -> int:
        return sum(not _NOT_A_WORD.match(row) for row in self.rows if _ROW.match(row))

    @property
    def edges(self) -> int:
        """At least one for each word."""
        return self.words + sum(b"".join(row.split(b"\t")[8:9]).count(b"|") for row in self.rows)


def attempts(lines: Iterable[bytes]) -> list[Attempt]:
    """Each run of numbered rows, up to a blank line or a new word 1. Chatter around it is left."""
    found: list[Attempt] = []
    comments: list[bytes] = []
    chatter: list[bytes] = []
    for number, line in enumerate(lines, 1):
        # Answers that were saved one by one and then joined may each begin with a byte order mark.
        line = line.removeprefix("\ufeff".encode())
        if not _ROW.match(line):
            (comments if line.startswith(b"#") else chatter).append(line)
            continue
        if not found or any(map(_is_blank, chatter)) or _restarts(found[-1].rows[-1], line):
            found.append(Attempt(comments, [line], number))
        else:
            found[-1].rows += [*chatter, line]
        comments, chatter = [], []
    return found


def _is_blank(line: bytes) -> bool:
    return not line.decode(errors="replace").strip()


def _restarts(row: bytes, next_row: bytes) -> bool:
    return bool(_FIRST_ROW.match(next_row)) and not row.startswith((b"1-", b"0."))
