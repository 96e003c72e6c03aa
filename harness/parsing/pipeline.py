"""Annotating new text with a system's models."""

import logging
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Protocol

from conllu import TokenList

from harness.annotation import annotate, describe
from harness.contract import Model
from harness.hardware import limited_threads
from harness.parsing.stored import StoredSystem
from harness.recipes.system import SUPPLIED
from harness.scoring import check_tree
from harness.training.model_specs import ModelSpec
from ud_treebanks.text import paragraphs

log = logging.getLogger(__name__)

#: Sentences are annotated in batches of about this many words, so that memory stays flat.
BATCH_WORDS = 20_000


class Models(Protocol):
    """Where a pipeline's models come from."""

    def load(self, supplied: Collection[str]) -> list[tuple[ModelSpec, Model]]:
        """The models that annotate an input which has the `supplied` columns, in order."""


class Pipeline:
    def __init__(self, source: Any, *treebank: Any, **options: Any) -> None:
        self._source: Models = StoredSystem(source, *treebank, **options) if treebank else source
        self._warned = False
        self._loaded: dict[frozenset[str], list[tuple[ModelSpec, Model]]] = {}

    def models(self, supplied: Collection[str]) -> list[tuple[ModelSpec, Model]]:
        if (columns := frozenset(supplied)) not in self._loaded:
            self._loaded[columns] = self._source.load(columns)
        return self._loaded[columns]

    def parse_text(self, passages: Iterable[str]) -> Iterator[TokenList]:
        """The sentences of a raw text, which comes in pieces that no sentence spans."""
        supplied = SUPPLIED["raw"]
        models = self.models(supplied)
        count = 0
        for passage in filter(str.strip, passages):
            for sentence in self._annotate(models, passage, supplied, count):
                if count:
                    sentence.metadata.pop("newdoc", None)
                count += 1
                sentence.metadata.update(sent_id=str(count), text=" ".join(paragraphs([sentence])))
                yield sentence

    def parse_sentences(
        self, sentences: Iterable[TokenList], keep_tags: bool = False
    ) -> Iterator[TokenList]:
        """The sentences themselves, with the predicted columns replaced and all else kept."""
        supplied = SUPPLIED["gold-tags" if keep_tags else "gold-tokens"]
        models = self.models(supplied)
        count = 0
        for batch in _batches(sentences):
            yield from self._annotate(models, batch, supplied, count)
            count += len(batch)

    def _annotate(
        self,
        models: Sequence[tuple[ModelSpec, Model]],
        given: str | list[TokenList],
        supplied: Collection[str],
        before: int,
    ) -> list[TokenList]:
        for spec, model in models:
            with spec.at_work(f"predicting with {spec.name}"), limited_threads():
                given = sentences = annotate(spec.stage, model, given, supplied)
        self._check_normal(sentences)
        for number, sentence in enumerate(sentences, before + 1):
            if fault := check_tree(sentence):
                log.warning("Not all outputs are trees. %s: %s", describe(sentence, number), fault)
                break
        return sentences

    def _check_normal(self, sentences: list[TokenList]) -> None:
        """The text must stay as it is, and the models may be of a user's own NFD treebank."""
        for form in (token["form"] for sentence in sentences for token in sentence):
            if not self._warned and not unicodedata.is_normalized("NFC", form):
                self._warned = True
                log.warning(
                    "%r is not in Unicode NFC, the form that UD uses, so the models may not know "
                    "its letters. The text is kept as it is; convert it to NFC for the best parse.",
                    form,
                )


def _batches(sentences: Iterable[TokenList]) -> Iterator[list[TokenList]]:
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        size += len(sentence)
        if size >= BATCH_WORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
