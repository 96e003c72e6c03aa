"""Testing a model that was trained earlier or elsewhere, on sentences that it has not seen."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.errors import HarnessError
from harness.events import Listener
from harness.files import checksum, digest
from harness.recipes.system import System
from harness.training.data_files import DataFiles
from harness.training.job import Job
from harness.training.overlap import MAX_SHARE, MIN_WORDS, is_too_many, sentence_digest
from harness.workdir.model_specs import MAIN, ModelSpec, recorded_specs
from harness.workdir.models import Store
from harness.workdir.records import ModelRecord
from harness.workdir.results import Result
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.sentences import words
from ud_treebanks.treebank import Treebank


class TrainedOnTestSet(HarnessError):
    """A model has seen the test set. This stops the command, since a failed run would count 0."""


@dataclass(frozen=True)
class FinishedModel:
    """A folder that `train` wrote."""

    system: System
    folder: Path
    #: Of its files, by their names in the folder.
    checksums: Mapping[str, str]
    seed: int
    #: By stage. Their keys are made of the folder's content.
    records: Mapping[str, ModelRecord]
    stage_folders: Mapping[str, Path]
    #: The release of each treebank that it was trained on; "" for a custom one.
    releases: Mapping[str, str]
    #: Those of which it was trained on every split.
    whole: Collection[str]
    #: The file of its sentences' digests. A model of an earlier release has none.
    sentences: Path | None

    def specs(self, names: Collection[str]) -> dict[str, ModelSpec]:
        specs = recorded_specs(self.system, self.records, self.seed)
        return {name: specs[name] for name in self.system.required(names)}

    def system_id(self, used: Collection[str]) -> str:
        return digest([spec.output_key for spec in self.specs(used).values()])

    @property
    def treebank(self) -> str | None:
        """Whose model it is. That of the last stage counts, which is as a rule the parser."""
        return next(
            (each.treebank for each in [*self.records.values()][::-1] if each.treebank), None
        )

    def notes_on(
        self, treebank: Treebank, split: str, gold: DataFile, files: DataFiles
    ) -> list[str]:
        """What a score on `gold` must say of the model's data. One that it has seen is refused."""
        notes = []
        if self.releases:
            names = [f"{code} ({release or 'own'})" for code, release in self.releases.items()]
            notes.append(f"A finished model, trained on {', '.join(names)}.")
        hashes = [record.data for record in self.records.values()]
        learnt = {sha1 for each in hashes for sha1 in each.get("train", [])}
        stopped_on = {sha1 for each in hashes for sha1 in each.get("dev", [])}
        is_its_dev_set = split == "dev" and gold.sha1 in stopped_on
        if gold.sha1 in learnt or (gold.sha1 in stopped_on and not is_its_dev_set):
            raise self._refusal(treebank, "that very file")
        if not self.sentences:
            if treebank.code in self.whole:
                raise self._refusal(treebank, f"all of {treebank.code}")
            is_custom = treebank.path and "" in self.releases.values()
            if is_custom and not learnt <= {file.sha1 for file in files.of(treebank, "train")}:
                raise TrainedOnTestSet(
                    f"{self.system.recipe.name} cannot be scored on {treebank.code}: it does not "
                    "list its sentences, so it may have been trained on these. Export it again "
                    "with `harness train`, which reuses the stored models."
                )
            unchecked = (
                "It does not list its sentences, so only whole files were checked for overlap."
            )
            return [*notes, unchecked] if learnt else notes
        if is_its_dev_set or not gold.path.is_file():  # A dry run knows it only by its hash.
            return notes

        seen, sentences = set(self.sentences.read_text().split()), read_files([gold])
        repeated = [len(words(each)) for each in sentences if sentence_digest(each) in seen]
        total = sum(len(words(sentence)) for sentence in sentences)
        share = f"{len(repeated):,} of the {len(sentences):,} sentences"
        # A release's own split stands as it is, as in the run that trained the model.
        official = set() if treebank.path else {file.sha1 for file in files.of(treebank, "train")}
        if is_too_many(repeated, total) and not (learnt and learnt == official):
            raise self._refusal(treebank, share)
        if max(repeated, default=0) >= MIN_WORDS or sum(repeated) > MAX_SHARE * total:
            notes.append(f"It was trained on {share} too, which makes the score too high.")
        return notes

    def _refusal(self, treebank: Treebank, what: str) -> TrainedOnTestSet:
        return TrainedOnTestSet(
            f"{self.system.recipe.name} cannot be scored on {treebank.code}: it was trained on "
            f"{what}. Leave that treebank out, or use a model that has not seen its sentences."
        )

    def copy_into(self, store: Store) -> None:
        """Put its stages among the work directory's models, where a run looks for them."""
        for name, record in self.records.items():
            with store.hold(f"{record.key}.{MAIN}"), TemporaryDirectory() as empty:
                if not store.model_record(record.key):
                    self._check_unchanged()
                    # Its data is not this work directory's, and no other seed can be run.
                    changes = {"data": {}, "sources": {}, "uses_seed": False}
                    folder = self.stage_folders[name]
                    source = folder if folder.is_dir() else Path(empty)
                    store.add_model(record.model_copy(update=changes), source)

    def _check_unchanged(self) -> None:
        for name, expected in self.checksums.items():
            if checksum(self.folder / name) != expected:
                raise HarnessError(f"{self.folder} has changed since this run began; run it again")


@dataclass(kw_only=True)
class FinishedModelJob(Job):
    model: FinishedModel

    @cached_property
    def specs(self) -> dict[str, ModelSpec]:
        return self.model.specs(self.running)

    def run(self, device: str, listener: Listener) -> Result:
        self.model.copy_into(self.store)
        return super().run(device, listener)

    def _record(self, spec: ModelSpec, device: str) -> ModelRecord:
        record = self.store.model_record(spec.key) or self.model.records[spec.name]
        return record.model_copy(update={"settings": record.settings | spec.prediction_settings()})
