"""A trained system, as `parse` and the API use it."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypedDict, Unpack, get_args

from conllu import TokenList
from conllu.models import Metadata

from harness.errors import HarnessError
from harness.parsing.documents import STANDARD_INPUT, documents, outputs
from harness.parsing.exported import ExportedSystem
from harness.parsing.pipeline import Pipeline
from harness.parsing.reading import Kind, Text, recognised
from harness.recipes.reading import choices
from ud_treebanks import conllu
from ud_treebanks.files import aside
from ud_treebanks.sentences import check_limits, from_forms

log = logging.getLogger(__name__)

Name = str | os.PathLike[str]


class Options(TypedDict, total=False):
    #: What the input holds. By default a file is CoNLL-U if it is named or begins as such.
    kind: Kind | None
    #: Give each token of a text its characters' places, as TokenRange=START:END in MISC.
    offsets: bool
    #: Use the lemmas and tags of CoNLL-U, and predict only the trees.
    keep_tags: bool
    #: Keep all that CoNLL-U has, and predict only its gaps.
    fill: bool


class TrainedSystem:
    """A system with its models, from `load_system` or `load_model`. They are read at first use."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def parse(self, text: str, **options: Unpack[Options]) -> list[TokenList]:
        """Split raw text into sentences and words, and annotate them; or text of another `kind`."""
        file = io.BytesIO(text.encode(errors="surrogatepass"))
        return list(self._parse(file, "the text", "text", **options))

    def parse_words(self, sentences: Iterable[Iterable[str]]) -> list[TokenList]:
        """Annotate sentences that are already split into words."""
        given = []
        for number, forms in enumerate(sentences, 1):
            if isinstance(forms, str):
                raise HarnessError(f"Sentence {number} is a string. Give a list of words for each.")
            given.append(from_forms(forms))
            if not given[-1] or not all(word["form"].strip() for word in given[-1]):
                raise HarnessError(f"Sentence {number} is empty, or has an empty word.")
        check_limits(given, "the input")
        return list(self._pipeline.parse_sentences(given))

    def parse_files(
        self, paths: Name | Iterable[Name], **options: Unpack[Options]
    ) -> Iterator[TokenList]:
        """The sentences of files and folders, one at a time. "-" is standard input.

        Of several texts, each is a document, and their sentences are numbered throughout.
        """
        inputs, count = _documents(paths), 0
        for path in inputs:
            for number, sentence in enumerate(self._parse_file(path, inputs, options)):
                count += 1
                if inputs[1:] and not isinstance(sentence, conllu.FileSentence):
                    start = {} if number else {"newdoc id": str(path)}
                    rest = {k: v for k, v in sentence.metadata.items() if k != "newdoc"}
                    sentence.metadata = Metadata(start | rest | {"sent_id": str(count)})
                yield sentence

    def parse_into(
        self, paths: Name | Iterable[Name], folder: Name, **options: Unpack[Options]
    ) -> list[Path]:
        """Write the parse of each file as NAME.conllu in `folder`, and list what was written."""
        inputs, written = _documents(paths), []
        for path, output in zip(inputs, outputs(inputs, Path(folder).expanduser()), strict=True):
            with aside(output) as draft, draft.open("wb") as file:
                for sentence in self._parse_file(path, inputs, options):
                    file.write(conllu.dumps([sentence]).encode())
            written.append(output)
        return written

    def _parse_file(self, path: Path, every: list[Path], options: Options) -> Iterator[TokenList]:
        piped = path == STANDARD_INPUT
        name = "<stdin>" if piped else str(path)
        with (
            nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file,
            recognised(file, name) as (content, kind),
        ):
            sentences = self._parse(content, name, kind, **options)
            if first := next(sentences, None):
                yield from chain([first], sentences)
            elif every[1:]:
                log.warning("%s is empty.", name)
            else:
                raise HarnessError(f"{name} is empty.")

    def _parse(
        self,
        file: BinaryIO,
        name: str,
        seeming: Kind,
        *,
        kind: Kind | None = None,
        offsets: bool = False,
        keep_tags: bool = False,
        fill: bool = False,
    ) -> Iterator[TokenList]:
        kind, pipeline = kind or seeming, self._pipeline
        if kind not in get_args(Kind):
            raise HarnessError(f"Unknown kind {kind!r}. {choices(kind, get_args(Kind))}")
        if kind == "conllu":
            if offsets:
                raise HarnessError(f"--offsets needs text, and {name} is CoNLL-U.")
            return pipeline.parse_sentences(_limited(file, name), keep_tags, fill)
        if keep_tags or fill:
            option = "--fill" if fill else "--keep-tags"
            raise HarnessError(f"{option} needs CoNLL-U, and {name} is raw text.")
        text = Text(file, name, offsets)
        if kind == "text":
            return pipeline.parse_text(text.passages(), text.place)
        parse = pipeline.parse_lines if kind == "lines" else pipeline.parse_tokens
        return parse(text.lines(), text.place)


def load_model(
    path: Name,
    *,
    system: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
) -> TrainedSystem:
    """The model that `train` wrote. `system` is the recipe that has its plug-ins, if it has any."""
    recipe = os.fspath(system) if system else None
    return TrainedSystem(Pipeline(ExportedSystem(Path(path), recipe, settings or {}, device)))


def _documents(paths: Name | Iterable[Name]) -> list[Path]:
    return documents([paths] if isinstance(paths, str | os.PathLike) else paths)


def _limited(file: BinaryIO, name: str) -> Iterator[TokenList]:
    for number, sentence in enumerate(conllu.stream(file, name), 1):
        check_limits([sentence], name, number)
        yield sentence
