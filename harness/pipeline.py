"""A trained system, loaded from the store to annotate new text."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from conllu import TokenList

from harness.annotation import annotate, describe
from harness.contract import Model, TrainedStage
from harness.data import TrainingData
from harness.errors import HarnessError
from harness.events import blame
from harness.models import ModelSpec, model_specs
from harness.multi_source import MULTI_SOURCE
from harness.recipes import load_recipe
from harness.results import Result, Scoring
from harness.scoring import check_tree
from harness.store import Store
from harness.system import SUPPLIED, System, check_settings
from treebanks.catalogue import select
from treebanks.text import paragraphs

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
        scoring: Scoring = "conll18",
    ) -> None:
        self.scoring = scoring
        self.store, self.seed, self.device = Store(workdir), seed, device
        self.system = System(load_recipe(system), settings, quick or release == "demo")
        check_settings(settings or {}, [self.system])
        self.treebank, self.release = treebank, release
        if Path(treebank).expanduser().is_dir():
            self.treebank = select(release, [treebank], (), self.store.data)[0].code
        self._data = {
            name: TrainingData(record.treebank, record.data)
            for result in sorted(self.store.results(), key=lambda result: result.finished or "")
            if self._trained_in(result)
            for name, record in result.stages.items()
            if record.treebank
        }
        self._loaded: dict[tuple[str, ...], list[tuple[ModelSpec, Model]]] = {}

    def parse_text(self, passages: Iterable[str]) -> Iterator[TokenList]:
        """The sentences of a raw text, which comes in pieces that no sentence spans."""
        supplied = SUPPLIED["raw"]
        models = self.models(supplied)
        count = 0
        for passage in filter(str.strip, passages):
            for sentence in self._annotate(models, passage, supplied):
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
        for batch in _batches(sentences):
            yield from self._annotate(models, batch, supplied)

    def _annotate(
        self,
        models: Sequence[tuple[ModelSpec, Model]],
        given: str | list[TokenList],
        supplied: Collection[str],
    ) -> list[TokenList]:
        for spec, model in models:
            with blame(f"predicting with {spec.name}"):
                given = sentences = annotate(spec.stage, model, given, supplied)
        for number, sentence in enumerate(sentences, 1):
            if fault := check_tree(sentence):
                log.warning("Not all outputs are trees. %s: %s", describe(sentence, number), fault)
                break
        return sentences

    def _trained_in(self, result: Result) -> bool:
        """Whether a run's models were trained on the data that is asked for."""
        overrides = set(result.overrides.split())
        asked = {f"{key}={value}" for key, value in self.system.settings.items()}
        on_other_parent = any(item.startswith(f"{result.treebank}=") for item in overrides)
        return (
            (result.system, result.release) == (self.system.recipe.name, self.release)
            and self.treebank
            in (result.model_treebank, None if on_other_parent else result.treebank)
            and not any(item.startswith(f"{MULTI_SOURCE}.") for item in overrides ^ asked)
        )

    def models(self, supplied: Collection[str]) -> list[tuple[ModelSpec, Model]]:
        running = tuple(self.system.running(supplied, self.scoring))
        if running not in self._loaded:
            specs = model_specs(self.system, running, self._data, self.seed)
            for name, spec in specs.items():
                if isinstance(spec.stage, TrainedStage) and not self.store.model_record(spec.key):
                    raise HarnessError(
                        f"{self.store.folder} has no finished {name} of {self.system.recipe.name} "
                        f"for {self.treebank} (release {self.release}) with these settings, or it "
                        "is damaged. Run `harness run-all` with the same options first"
                        + ("." if "head" in spec.stage.writes else WHOLE_PIPELINE)
                    )
            self._loaded[running] = [(specs[name], self._load(specs[name])) for name in running]
        return self._loaded[running]

    def _load(self, spec: ModelSpec) -> Model:
        with blame(f"loading {spec.name}"):
            # With a cache, the vectors of all that is ever parsed would pile up on the disk.
            return spec.load(self.store, self.device, cached=False)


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
