"""A trained system, loaded from the store to annotate new text."""

import logging
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from conllu import TokenList

from harness.annotation import annotate, describe
from harness.contract import Model, TrainedStage
from harness.errors import HarnessError
from harness.events import blame
from harness.hardware import check_device
from harness.recipes.multi_source import MULTI_SOURCE
from harness.recipes.reading import load_recipe
from harness.recipes.system import SUPPLIED, System, check_settings
from harness.runs.results import Result, is_quick
from harness.runs.workdir import Workdir
from harness.scoring import check_tree
from harness.training.model_specs import ModelSpec, model_specs
from harness.training.training_sets import TrainingData
from ud_treebanks.text import paragraphs

log = logging.getLogger(__name__)

#: Sentences are annotated in batches of about this many words, so that memory stays flat.
BATCH_WORDS = 20_000
WHOLE_PIPELINE = ", and with --input raw --scoring conll18, which trains every stage."


class Pipeline:
    """The models that `run-all` trained with the same options. It needs none of their data."""

    def __init__(
        self,
        system: str | Path,
        treebank: str,
        *,
        release: str = "2.2",
        workdir: Path | str = "harness-work",
        settings: Mapping[str, Any] | None = None,
        seed: int = 1,
        quick: bool = False,
        device: str = "cpu",
    ) -> None:
        check_device(device)
        self.store, self.seed, self.device = Workdir(workdir), seed, device
        self.system = System(load_recipe(system), settings, is_quick(release, quick))
        check_settings(settings or {}, [self.system])
        self._asked = sorted(f"{key}={value}" for key, value in self.system.settings.items())
        self._runs = [
            result
            for result in self.store.results()
            if (result.system, result.release) == (self.system.recipe.name, release)
        ]
        self.treebank, self.release = _code(treebank, self._runs), release
        self._data = {
            name: TrainingData(record.treebank, record.data)
            for result in sorted(filter(self._trained_in, self._runs), key=self._nearness)
            for name, record in result.stages.items()
            if record.treebank
        }
        self._warned = False
        self._loaded: dict[tuple[str, ...], list[tuple[ModelSpec, Model]]] = {}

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
            with blame(f"predicting with {spec.name}"):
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

    def _trained_in(self, result: Result) -> bool:
        """Whether a run's models were trained on the data that is asked for."""
        policy = [item for item in self._asked if item.startswith(f"{MULTI_SOURCE}.")]
        return (
            self.treebank
            in (result.model_treebank, None if _on_chosen(result) else result.treebank)
            and all(_has(result, item) for item in policy)
            and f" {result.overrides}".count(f" {MULTI_SOURCE}.") == len(policy)
        )

    def _nearness(self, result: Result) -> tuple[int, str]:
        """The data may have changed between runs, so the very run that is meant must prevail."""
        same = [result.seed == self.seed, result.quick == self.system.quick]
        same.append(result.overrides == " ".join(self._asked))
        return sum(same), result.finished or ""

    def models(self, supplied: Collection[str]) -> list[tuple[ModelSpec, Model]]:
        whole = tuple(self.system.running(supplied))
        if whole not in self._loaded:
            specs = model_specs(self.system, whole, self._data, self.seed)
            missing = [
                name
                for name, spec in specs.items()
                if isinstance(spec.stage, TrainedStage) and not self.store.model_record(spec.key)
            ]
            # A run with attachment scoring trains no tagger that the parser can do without.
            essential = self.system.required(self.system.running(supplied, "attachment"))
            for name in missing:
                if name in essential:
                    raise HarnessError(self._lacking(specs[name]))
            running = []
            for name in whole:
                if set(self.system.required([name])).isdisjoint(missing):
                    running.append(specs[name])
                else:
                    columns = ", ".join(specs[name].stage.writes)
                    log.warning(
                        "No %s has been trained, so these are not predicted: %s", name, columns
                    )
            self._loaded[whole] = [(spec, self._load(spec)) for spec in running]
        return self._loaded[whole]

    def _lacking(self, spec: ModelSpec) -> str:
        remedy = "Run `harness run-all` with the same options first"
        remedy += "." if "head" in spec.stage.writes else WHOLE_PIPELINE
        for run in self._runs:
            if not self._data and run.treebank == self.treebank and _on_chosen(run):
                remedy = f"It was run with --parent, so give --treebank {run.model_treebank}."
        return (
            f"{self.store.folder} has no finished {spec.name} of {self.system.recipe.name} for "
            f"{self.treebank} (release {self.release}) with these settings, or it is damaged. "
            + remedy
        )

    def _load(self, spec: ModelSpec) -> Model:
        with blame(f"loading {spec.name}"):
            # With a cache, the vectors of all that is ever parsed would pile up on the disk.
            return spec.load(self.store, self.device, cached=False)


def _code(treebank: str, runs: Sequence[Result]) -> str:
    """What a --treebank value is called in the results. Its folder may be gone by now."""
    listed = {run.treebank for run in runs if run.group != "own"}
    known = {code for run in runs for code in (run.treebank, run.model_treebank)}
    folder = Path(treebank).expanduser().resolve().name
    spellings = [treebank, treebank.lower(), f"{folder}-own", *({folder} - listed)]
    return next((code for code in spellings if code in known), treebank)


def _has(result: Result, override: str) -> bool:
    return f" {override} " in f" {result.overrides} "  # Names and values may hold spaces.


def _on_chosen(result: Result) -> bool:
    """Whether --parent chose the run's models."""
    return _has(result, f"{result.treebank}={result.model_treebank}")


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
