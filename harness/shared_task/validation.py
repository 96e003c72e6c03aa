"""`task validate`: a participant's check of a submission against the export, with no gold."""

import logging
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from conllu import TokenList

from harness.errors import HarnessError
from harness.evaluation import Rules, evaluate, read_valid
from harness.evaluation.counts import asks_enhanced
from harness.evaluation.lenient import spelling
from harness.evaluation.logs import summed_warnings
from harness.shared_task.export import Export, ExportedTreebank
from harness.shared_task.submissions import ambiguity, read_submission
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import open_data
from ud_treebanks.sentences import from_forms, words

log = logging.getLogger(__name__)

_SHOWN = 20  # Characters of text in a message, and enough to find one's place again.
_NEAR = 500  # How far from its expected place a shorter text is believed.


def validate_submission(export: str | Path, submission: str | Path) -> dict[str, list[str]]:
    """The faults of each treebank's output, by its code. An output with none will be scored."""
    folder = Path(export).expanduser()
    task = Export.read(folder)
    faults = {}
    with TemporaryDirectory() as scratch, summed_warnings():
        outputs = read_submission(Path(submission).expanduser(), Path(scratch))
        for entry in task.treebanks:
            if not (paths := outputs.pop(entry.code, [])):
                faults[entry.code] = [f"{entry.output}: there is no such file"]
            elif error := ambiguity(entry.code, paths):
                faults[entry.code] = [error]
            else:
                faults[entry.code] = _Check(task, _stand_in(folder, entry), paths[0]).faults()
        for paths in outputs.values():
            log.warning("%s is left out: the task has no such treebank.", paths[0].name)
    return faults


def _stand_in(folder: Path, entry: ExportedTreebank) -> list[TokenList]:
    """The input with any tree, which is all that scoring needs of gold to accept an output."""
    path = folder / entry.input
    if path.suffix == ".txt":
        lines = path.read_bytes().decode().replace("\r\n", "\n").split("\n")
        sentences = [from_forms([line]) for line in lines]
        sentences = [sentence for sentence in sentences if spelling(sentence, "conll18")[0][1]]
    else:
        sentences = conllu.read(path)
    for word in (word for sentence in sentences for word in words(sentence)):
        word["head"], word["deprel"] = word["id"] - 1, "dep"
    return sentences


@dataclass(frozen=True)
class _Check:
    task: Export
    given: list[TokenList]
    path: Path

    @property
    def rules(self) -> Rules:
        return Rules(self.task.scoring, asks_enhanced(self.task.metrics))

    def faults(self) -> list[str]:
        """The scorer decides, as in the import. It stops at one fault, so the rest are sought."""
        try:
            gold = read_valid(self.given, Rules(self.task.scoring), "the input")
            evaluate(gold, self.path, self.rules, self.path.name, warn=True)
        except (HarnessError, DataError) as first:
            with suppress(DataError):  # The file as a whole is unreadable, which `first` says.
                return list(self._every_fault()) or [str(first)]
            return [str(first)]
        return []

    def _every_fault(self) -> Iterator[str]:
        name, scoring = self.path.name, self.task.scoring
        text = _Text(
            "".join(piece for given in self.given for _, piece in spelling(given, scoring))
        )
        line = 0
        for line, block in self._blocks():
            try:
                sentence = _read(block, line, name)
            except DataError as error:
                yield str(error)
                text.skip(len(block))
                continue
            try:
                read_valid([sentence], self.rules, name)
            except HarnessError as error:
                yield str(error).replace(", sentence 1:", ":", 1)
            tokens, pieces = zip(*spelling(sentence, scoring), strict=True)
            if fault := text.take("".join(pieces)):
                token = tokens[bisect_right(list(accumulate(map(len, pieces))), fault[0])]
                yield f"{name} line {conllu.line_of(sentence, token)}: {fault[1]}"
        if line and text.rest():
            yield f"{name} line {line}: the file ends with this sentence, before {text.rest()!r}"

    def _blocks(self) -> list[tuple[int, bytes]]:
        """The lines of each sentence, with the number of the first."""
        with open_data(self.path) as file:
            lines = list(conllu.standard_lines(file, self.path.name))
        lines[0] = lines[0].removeprefix("\ufeff".encode())
        blocks, number = [], 1
        for is_blank, group in groupby(
            lines, lambda line: not line.decode(errors="replace").strip()
        ):
            block = list(group)
            if not is_blank:
                blocks.append((number, block))
            number += len(block)
        return [
            (number, b"".join(block))
            for number, block in blocks
            # Comments alone belong to the next sentence, if there is one.
            if number == blocks[-1][0] or not all(line.startswith(b"#") for line in block)
        ]


def _read(block: bytes, line: int, name: str) -> TokenList:
    """The sentence that starts on this line of its file."""
    try:
        sentence = next(conllu.stream(BytesIO(b"\n" + block + b"\n\n"), name))
    except DataError:
        # Blank lines in front are slow to read, but give the message its true line number.
        return next(conllu.stream(BytesIO(b"\n" * (line - 1) + block), name))
    cast(conllu.FileSentence, sentence).line += line - 2
    return sentence


class _Text:
    """A place in the input's text, which is found again after each fault."""

    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        #: After a faulty sentence the place is unsure, by up to this many characters.
        self.doubt = 0

    def skip(self, most: int) -> None:
        self.doubt += most

    def rest(self) -> str:
        left = len(self.text) - self.at
        return self.text[self.at : self.at + _SHOWN] if left > self.doubt else ""

    def take(self, sentence: str) -> tuple[int, str] | None:
        """Pass over a sentence's text. A fault is its position in that text, and the cause."""
        at, doubt = self.at, self.doubt
        found = self.text.find(
            sentence, at, None if len(sentence) >= _SHOWN else at + doubt + _NEAR
        )
        if found >= 0:
            self.at, self.doubt = found + len(sentence), 0
            missing = self.text[at:found][:_SHOWN]
            return (0, f"text is missing before it: {missing!r}") if found > at + doubt else None
        self.skip(2 * len(sentence) + _SHOWN)
        if len(sentence) >= _SHOWN and sentence in self.text:
            return 0, "the sentence is repeated or out of order"
        starts = range(at, min(at + doubt, len(self.text)) + 1)
        start = max(starts, key=lambda start: self._agreement(sentence, start))
        same = self._agreement(sentence, start)
        ours, theirs = sentence[same:][:_SHOWN], self.text[start + same : start + same + _SHOWN]
        if not theirs:
            return same, f"{ours!r} comes after the end of the input"
        codes = f"U+{ord(ours[0]):04X} for U+{ord(theirs[0]):04X}"
        return same, f"the text differs: {ours!r} where the input has {theirs!r} ({codes})"

    def _agreement(self, own: str, start: int) -> int:
        """For how many characters `own` agrees with the text from `start` on."""
        return next(
            (i for i, char in enumerate(own) if not self.text.startswith(char, start + i)), 0
        )
