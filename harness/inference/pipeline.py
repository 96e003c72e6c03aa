"""Annotating new text with a system's models."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sized
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import TypeVar

from conllu import TokenList

from harness.annotation import describe, predicted_columns
from harness.contract import GAVE_UP, Model
from harness.errors import HarnessError
from harness.evaluation import check_tree
from harness.hardware import limited_threads
from harness.inference.filling import GapFiller, keep_given, make_tree, moved_heads, with_gaps
from harness.inference.lines import split_at_spaces, tokenize_lines
from harness.inference.loading import TrainedModels
from harness.inference.marks import mark_confidence, mark_given_up, mark_predicted, remove_marks
from harness.recipes.system import SUPPLIED
from harness.text.annotating import annotate
from harness.text.layout import add_required_comments, remove_comment, running_text
from harness.text.spelling import Spelling, load_spellings
from harness.text.tokens import TextToken, find_tokens
from harness.workdir.model_specs import ModelSpec
from ud_treebanks.sentences import check_limits, words
from ud_treebanks.text import PASSAGE_SIZE

log = logging.getLogger(__name__)

#: Sentences are annotated in batches of about this many words, so that memory stays flat.
BATCH_WORDS = 20_000
#: Lines are tokenized in batches of about this many characters.
BATCH_CHARACTERS = 100_000

Loaded = list[tuple[ModelSpec, Model]]
#: Is shown each sentence of a text once it has tokens, and refuses one that is past a limit.
Place = Callable[[TokenList], None]
Item = TypeVar("Item", bound=Sized)


def _within_limits(sentence: TokenList) -> None:
    check_limits([sentence], "the text")


class Pipeline:
    def __init__(self, source: TrainedModels) -> None:
        self._source = source
        self._warned: set[str] = set()
        self._specs: dict[frozenset[str], list[ModelSpec]] = {}
        self._loaded: dict[str, Model] = {}
        self._spellings: dict[str, Spelling] = {}

    def models(self, supplied: Collection[str]) -> Loaded:
        if (columns := frozenset(supplied)) not in self._specs:
            self._specs[columns] = self._source.specs(columns)
        return [(spec, self._load(spec)) for spec in self._specs[columns]]

    def parse_text(
        self, pieces: Iterable[str], place: Place = _within_limits, confidence: bool = False
    ) -> Iterator[TokenList]:
        """The sentences of a raw text, which comes in pieces."""
        _, *models = self.models(SUPPLIED["raw"])
        return self._parse_tokens(self._tokenize(pieces), models, place, confidence)

    def parse_lines(
        self, lines: Iterable[str], place: Place, confidence: bool = False
    ) -> Iterator[TokenList]:
        """A sentence for each line."""
        # A tokenizer that also tags or parses did that for its own sentences, so it is asked again.
        models = [
            (spec, model)
            for spec, model in self.models(SUPPLIED["raw"])
            if {*spec.stage.writes} != {"form"}
        ]
        batches = (
            tokenize_lines(batch, self._find_tokens) for batch in _batches(lines, BATCH_CHARACTERS)
        )
        return self._parse_tokens(batches, models, place, confidence)

    def parse_tokens(
        self, lines: Iterable[str], place: Place, confidence: bool = False
    ) -> Iterator[TokenList]:
        """A sentence for each line, with a word for each of its tokens."""
        batches = _batches(filter(None, map(split_at_spaces, lines)), BATCH_WORDS)
        return self._parse_tokens(batches, self.models(SUPPLIED["gold-tokens"]), place, confidence)

    def parse_sentences(
        self,
        sentences: Iterable[TokenList],
        keep_tags: bool = False,
        fill: bool = False,
        confidence: bool = False,
    ) -> Iterator[TokenList]:
        """The sentences themselves, with the predicted columns replaced, or only their gaps."""
        supplied = SUPPLIED["gold-tags" if keep_tags else "gold-tokens"]
        models = self.models(supplied)
        count = 0
        for batch in _batches(sentences, BATCH_WORDS):
            given = list(map(with_gaps, batch)) if fill else []
            for place, sentence in enumerate(batch):
                if moved := fill and moved_heads(sentence, given[place]):
                    log.warning(
                        "%s: its heads allow no tree, so that of word %s is changed.",
                        describe(sentence, count + place + 1),
                        " and ".join(map(str, moved)),
                    )
                if moved or not fill:
                    self._drop_enhanced(sentence)
                if not fill:
                    remove_marks(sentence, keep_tags)
                remove_comment(sentence, GAVE_UP)
            self._annotate(models, batch, supplied, count, confidence, given)
            count += len(batch)
            yield from batch

    def _load(self, spec: ModelSpec) -> Model:
        source = self._source
        if (key := spec.output_key) not in self._loaded:
            with spec.at_work(f"loading {spec.name}"):
                # With a cache, the vectors of all that is ever parsed would pile up on the disk.
                self._loaded[key] = spec.load(
                    source.store, source.device, cached=False, treebank=source.treebank
                )
            folders = [source.store.model(other.key) for other in (spec, *spec.needs)]
            self._spellings[key] = Spelling(load_spellings(*folders))
        return self._loaded[key]

    def _tokenize(self, pieces: Iterable[str]) -> Iterator[list[TokenList]]:
        """A piece's last sentence is read again with the next piece, where it may go on."""
        unfinished, starts_paragraph = "", True
        for piece, following in pairwise(chain(pieces, [""])):
            text, unfinished = unfinished + piece, ""
            found = self._find_tokens(text)
            sentences = running_text(text, found, starts_paragraph)
            if following and found and len(text) - found[-1][0].start <= PASSAGE_SIZE:
                unfinished = text[found[-1][0].start if found[1:] else 0 :]
                starts_paragraph = "newpar" in sentences.pop().metadata
            elif found:
                starts_paragraph = text.endswith("\n\n")
            if sentences:
                yield sentences

    def _find_tokens(self, text: str) -> list[list[TextToken]]:
        spec, model = self.models(SUPPLIED["raw"])[0]
        with _predicting(spec):
            return find_tokens(spec.stage, model, text, self._spellings[spec.output_key])

    def _parse_tokens(
        self, batches: Iterable[list[TokenList]], models: Loaded, place: Place, confidence: bool
    ) -> Iterator[TokenList]:
        count = 0
        for batch in filter(None, batches):
            for sentence in batch:
                place(sentence)
            self._annotate(models, batch, SUPPLIED["raw"], count, confidence)
            for sentence in batch:
                if count:
                    sentence.metadata.pop("newdoc", None)
                count += 1
                add_required_comments(sentence, str(count))
                yield sentence

    def _annotate(
        self,
        models: Loaded,
        sentences: list[TokenList],
        supplied: Collection[str],
        before: int,
        confidence: bool,
        given: list[TokenList] | None = None,
    ) -> None:
        """With `given`, which are the sentences `with_gaps`, only those gaps are predicted."""
        offered = self._confidences(models, supplied) if confidence else {}
        if given:  # A graph has no gaps that could be told from its blanks.
            supplied = {*supplied, "deps"}
        for spec, model in models:
            columns = predicted_columns(spec.stage, supplied)
            asked = [name for name, source in offered.items() if source is spec]
            with _predicting(spec):
                pairs = zip(sentences, given or (), strict=False)
                left = [known for sentence, known in pairs if GAVE_UP not in sentence.metadata]
                predictor = GapFiller(model, columns, left, self._warn_once) if given else model
                spelling = self._spellings[spec.output_key]
                annotate(spec.stage, predictor, sentences, supplied, spelling, asked)
            if given:
                keep_given(sentences, given, columns)  # Lemmas may have been normalised.
        for number, sentence in enumerate(sentences, before + 1):
            if GAVE_UP in sentence.metadata:
                mark_given_up(sentence, given[number - before - 1] if given else None)
                self._warn_once(
                    "Each sentence that the system gives up on is left unparsed, with the comment "
                    "`# gave_up`. The first is %s: %s",
                    describe(sentence, number),
                    sentence.metadata[GAVE_UP],
                )
            elif fault := check_tree(sentence):
                make_tree(sentence)
                self._warn_once(
                    "Each output that is not a tree is changed to the nearest one, with `dep` on "
                    "its new arcs. The first is %s: %s",
                    describe(sentence, number),
                    fault,
                )
        for sentence, partial in zip(sentences, given or (), strict=False):
            mark_predicted(sentence, partial)
        for sentence in sentences if confidence else ():
            mark_confidence(sentence)

    def _confidences(self, models: Loaded, supplied: Collection[str]) -> dict[str, ModelSpec]:
        """The stage that gives each confidence: the last to write what it is about."""
        offered: dict[str, ModelSpec] = {}
        for name, column in (("confidence", "head"), ("tag_confidence", "upos")):
            writers = [pair for pair in models if column in pair[0].stage.writes]
            if column in supplied or not writers or name not in writers[-1][0].stage.confidences:
                continue
            offered[name], model = writers[-1]
            if not getattr(model, "calibrated", True):
                self._warn_once(
                    "The %s is not calibrated, so its confidences only rank words. It is of an "
                    "earlier release, or had no held-out data.",
                    offered[name].name,
                )
        if not offered:
            raise HarnessError(
                "This system gives no confidence. Leave out --confidence, or use a biaffine "
                'system. A plug-in can offer one by listing "confidence" in its `writes`.'
            )
        return offered

    def _drop_enhanced(self, sentence: TokenList) -> None:
        """Remove DEPS and empty nodes.

        An enhanced graph belongs to the old tree, and would pass for part of the prediction.
        """
        kept = [row for row in sentence if isinstance(row["id"], int) or row["id"][1] == "-"]
        if len(kept) < len(sentence) or any(word["deps"] != "_" for word in words(sentence)):
            self._warn_once(
                "DEPS and empty nodes belong to the old trees, so they are left out wherever heads "
                "are replaced."
            )
            sentence[:] = kept
            for word in words(sentence):
                word["deps"] = "_"

    def _warn_once(self, message: str, *values: object) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message, *values)


@contextmanager
def _predicting(spec: ModelSpec) -> Iterator[None]:
    with spec.at_work(f"predicting with {spec.name}"), limited_threads():
        yield


def _batches(items: Iterable[Item], limit: int) -> Iterator[list[Item]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += len(item)
        if size >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
