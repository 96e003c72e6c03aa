"""A trained system, as `parse` and the API use it."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypedDict, Unpack, get_args
from urllib.parse import quote

from conllu import TokenList
from conllu.models import Metadata

from harness.errors import ArgumentError, HarnessError, choices
from harness.files import checksum
from harness.inference.documents import STANDARD_INPUT, documents, outputs
from harness.inference.pipeline import Pipeline
from harness.inference.reading import Kind, Text, recognised
from harness.overwriting import WrittenOutputs, check_overwrite
from harness.text.layout import add_required_comments, set_comment
from harness.text.spelling import nfc
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write
from ud_treebanks.sentences import check_limits, from_forms

log = logging.getLogger(__name__)

Name = str | os.PathLike[str]


class ParseOptions(TypedDict, total=False):
    #: What the input holds. By default a file is CoNLL-U if it is named or begins as such.
    kind: Kind | None
    #: Give each token of a text its characters' places, as TokenRange=START:END in MISC.
    offsets: bool
    #: Use the lemmas and tags of CoNLL-U, and predict only the trees.
    keep_tags: bool
    #: Keep all that CoNLL-U has, and predict only its gaps.
    fill: bool
    #: Put in MISC the probability that a word's head and relation are right, and that its UPOS is.
    confidence: bool


class TrainedSystem:
    """A system with its models, from `load_system` or `load_model`. They are read at first use."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def parse(self, text: str, **options: Unpack[ParseOptions]) -> list[TokenList]:
        """Split raw text into sentences and words, and annotate them; or text of another `kind`."""
        _check_options(options)
        file = io.BytesIO(text.encode(errors="surrogatepass"))
        sentences = self._parse(file, "the text", "text", **options)
        return [_with_comments(sentence) for sentence in sentences]

    def parse_words(
        self, sentences: Iterable[Iterable[str]], *, confidence: bool = False
    ) -> list[TokenList]:
        """Annotate sentences that are already split into words."""
        given = []
        for number, forms in enumerate(sentences, 1):
            if isinstance(forms, str):
                raise HarnessError(f"Sentence {number} is a string. Give a list of words for each.")
            given.append(from_forms(forms))
            if not given[-1] or not all(word["form"].strip() for word in given[-1]):
                raise HarnessError(f"Sentence {number} is empty, or has an empty word.")
            add_required_comments(given[-1], str(number))
        check_limits(given, "the input")
        return list(self._pipeline.parse_sentences(given, confidence=confidence))

    def parse_files(
        self, paths: Name | Iterable[Name], **options: Unpack[ParseOptions]
    ) -> Iterator[TokenList]:
        """The sentences of files and folders, one at a time. "-" is standard input.

        Of several texts, each is a document, and their sentences are numbered throughout.
        """
        _check_options(options)
        inputs, count = _documents(paths), 0
        if len(inputs) == 1:
            yield from map(_with_comments, self._parse_file(inputs[0], inputs, options))
            return
        used: set[str] = set()
        for path in inputs:
            for number, sentence in enumerate(self._parse_file(path, inputs, options)):
                count += 1
                if not isinstance(sentence, conllu.FileSentence):
                    start = {} if number else {"newdoc id": nfc(str(path))}
                    rest = {k: v for k, v in sentence.metadata.items() if k != "newdoc"}
                    sentence.metadata = Metadata(start | rest | {"sent_id": str(count)})
                elif sentence.extra_columns:
                    raise HarnessError(
                        f"{path} has columns of its own, so it cannot be printed together with "
                        "other files. Parse it alone, or add -o."
                    )
                sent_id = _with_comments(sentence).metadata["sent_id"]
                while sent_id in used:
                    sent_id = _id_prefix(path) + sent_id
                    set_comment(sentence, "sent_id", sent_id)
                used.add(sent_id)
                yield sentence

    def parse_into(
        self,
        paths: Name | Iterable[Name],
        folder: Name,
        *,
        overwrite: bool = False,
        **options: Unpack[ParseOptions],
    ) -> list[Path]:
        """Write the parse of each file as NAME.conllu in `folder`, and list what was written.

        Unless `overwrite`, a file there is kept if it is not just as an earlier parse left it.
        """
        _check_options(options)
        inputs, written, kept = _documents(paths), [], []
        targets = outputs(inputs, Path(folder).expanduser(), overwrite)
        parsed = WrittenOutputs(Path(folder).expanduser() / ".parsed.sha256")
        for path, output in zip(inputs, targets, strict=True):
            if not overwrite and parsed.may_be_edited(output):
                kept.append(output)
                continue
            with atomic_write(output) as temporary:
                with temporary.open("wb") as file:
                    for sentence in self._parse_file(path, inputs, options):
                        file.write(conllu.dumps([_with_comments(sentence, output)]).encode())
                if parsed.may_be_edited(output):  # It was saved while its text was being parsed.
                    check_overwrite([output], overwrite)
                parsed.add([checksum(temporary)])
            written.append(output)
        if not written:
            check_overwrite(kept, overwrite)
        for output in kept:
            log.warning("%s may have been edited, and is kept. --overwrite replaces it.", output)
        return written

    def _parse_file(
        self, path: Path, inputs: list[Path], options: ParseOptions
    ) -> Iterator[TokenList]:
        piped = path == STANDARD_INPUT
        name = "<stdin>" if piped else str(path)
        with (
            nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file,
            recognised(file, name) as (content, kind),
        ):
            sentences = self._parse(content, name, kind, **options)
            if first := next(sentences, None):
                yield from chain([first], sentences)
            elif inputs[1:]:
                log.warning("%s is empty.", name)
            else:
                raise HarnessError(f"{name} is empty.")

    def _parse(
        self,
        file: BinaryIO,
        name: str,
        detected: Kind,
        *,
        kind: Kind | None = None,
        offsets: bool = False,
        keep_tags: bool = False,
        fill: bool = False,
        confidence: bool = False,
    ) -> Iterator[TokenList]:
        kind, pipeline = kind or detected, self._pipeline
        if kind not in get_args(Kind):
            raise HarnessError(f"Unknown kind {kind!r}. {choices(kind, get_args(Kind))}")
        if kind == "conllu":
            if offsets:
                raise HarnessError(f"--offsets needs text, and {name} is CoNLL-U.")
            sentences = _read(file, name, fill)
            return pipeline.parse_sentences(sentences, keep_tags, fill, confidence)
        if keep_tags or fill:
            option = "--fill" if fill else "--keep-tags"
            raise HarnessError(f"{option} needs CoNLL-U, and {name} is raw text.")
        text = Text(file, name, offsets)
        if kind == "text":
            return pipeline.parse_text(text.pieces(), text.place, confidence)
        parse = pipeline.parse_lines if kind == "lines" else pipeline.parse_tokens
        return parse(text.lines(), text.place, confidence)


def _check_options(options: ParseOptions) -> None:
    known = ParseOptions.__annotations__
    for name in options:
        if name not in known:
            raise ArgumentError(f"parse has no argument {name}. {choices(name, known)}", name)


def _documents(paths: Name | Iterable[Name]) -> list[Path]:
    return documents([paths] if isinstance(paths, str | os.PathLike) else paths)


def _read(file: BinaryIO, name: str, extra_columns: bool) -> Iterator[TokenList]:
    number = 0
    try:
        for sentence in conllu.stream(file, name, limited=True, extra_columns=extra_columns):
            number += 1
            check_limits([sentence], name, number)
            yield sentence
    except DataError as error:
        if number or conllu.stem(name):
            raise
        raise DataError(f"{error}. If it is not CoNLL-U but text, add --from text.") from None


def _with_comments(sentence: TokenList, output: Path | None = None) -> TokenList:
    """The sentence with the comments that UD asks for. New ids are unique in an output's folder."""
    prefix = _id_prefix(output) if output else ""
    if isinstance(sentence, conllu.FileSentence):
        # A plain number could be the id that another sentence of the file has.
        add_required_comments(sentence, f"{prefix}line-{sentence.line}")
    else:
        set_comment(sentence, "sent_id", prefix + sentence.metadata["sent_id"])
    return sentence


def _id_prefix(path: Path) -> str:
    # An id holds no white space, and is in NFC, which a file's name on macOS is not.
    return re.sub(r"[\s%]", lambda found: quote(found[0]), nfc(path.stem)) + "-"
