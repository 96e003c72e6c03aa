"""The part of an upgrade that needs a system's recipe, and so is done when a plan first names it.

Some keys of formats 1 and 2 held less or more than today's, and format 1 recorded no version of a
system. Where a run shows that the code, settings and data are the same, the old models are copied
under today's keys and the old results get its version.

The first release also learnt some models wrongly: it took the gaps of partly annotated data for
labels, gave every root the relation `root`, and took wrong vectors from some encoders. Those models
and the ones trained on them are retired, never deleted.
"""

import logging
import re
import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from conllu import TokenList

from harness import files
from harness.contract import TrainedStage
from harness.errors import HarnessError
from harness.files import digest, plain
from harness.recipes.system import SUPPLIED, System
from harness.text.spelling import save_spellings
from harness.training.epochs import Checkpoint
from harness.training.gaps import find_gaps
from harness.training.job import Job
from harness.workdir.identity import run_key
from harness.workdir.model_specs import MAIN, OTHER_CODE, ModelSpec, model_specs, unset_later
from harness.workdir.records import ModelRecord
from harness.workdir.results import Result
from harness.workdir.run import RunSpec
from harness.workdir.training_data import TrainingData
from harness.workdir.workdir import Workdir
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write, remove
from ud_treebanks.sentences import words

log = logging.getLogger(__name__)

LEARNT_WRONGLY = "an earlier release learnt one of its models wrongly"
ENCODER = "systems.encoder:Encoder"
#: Their tokenizers heed `add_prefix_space`, and no norm follows their last layer.
_SOUND_ENCODERS = re.compile(r"(?i)(^|/)(xlm-roberta|bert)-(base|large)")


def first_key(spec: ModelSpec, seed: int) -> str:
    """The key that format 1 gave a model of a run with this seed."""
    left_out = {*spec.stage.prediction_settings, *unset_later(spec.stage)}
    fields = {
        "code": spec.code.direct_digest,
        "settings": plain(spec.stage.model_dump(exclude=left_out)),
        "seed": seed,
        "needs": [first_key(other, seed) for other in spec.needs],
        "taggers": [_first_output_key(other, seed) for other in spec.taggers],
    }
    return digest(spec.key_fields() | fields)


def _first_output_key(spec: ModelSpec, seed: int) -> str:
    names = {*spec.stage.prediction_settings} - unset_later(spec.stage)
    settings = plain(spec.stage.model_dump(include=names))
    return digest([first_key(spec, seed), settings, *spec.later_prediction_fields()])


def second_key(spec: ModelSpec) -> str:
    """The key that format 2 gave a model."""
    needs = [second_key(other) for other in spec.needs]
    taggers = [digest([second_key(other), other.prediction_settings()]) for other in spec.taggers]
    return digest(spec.key_fields() | {"needs": needs, "taggers": taggers})


def difference(spec: ModelSpec, record: ModelRecord, seed: int) -> str:
    """Why a recorded model must not run with this stage, or "" if it may.

    A record of format 1 or 2 does not name its code, but its key is made of that.
    """
    if found := spec.difference(record):
        return found
    has_code = spec.code.digest or spec.code.fingerprint
    is_known = record.code or record.key in (second_key(spec), first_key(spec, seed))
    return OTHER_CODE if has_code and not is_known else ""


class ModelUpgrade:
    """Brings up to date what earlier releases stored for a plan's jobs."""

    def __init__(self, store: Workdir, read: Callable[[TrainingData], list[TokenList]]) -> None:
        """`read` gives the sentences that a model trained on."""
        self.store, self.read = store, read
        self._trained = [result for result in store.results() if not result.imported]
        #: The results of format 1 that still lack the id of their system or treebank.
        self._unversioned = [
            result
            for result in self._trained
            if not result.system_id or (result.is_own and not result.treebank_id)
            if not result.must_rerun
        ]
        #: A co-author's results of the first release, which came without their models.
        self._merged = [
            result
            for result in self._trained
            if result.merged_from and result.is_of_first_release and not result.must_rerun
        ]

    def apply(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            run = job.run_spec
            for spec in job.specs.values():
                if spec.part == MAIN and not self.store.read_only:
                    self._copy_to_new_key(spec, second_key)
                    self._copy_to_new_key(spec, partial(first_key, seed=run.seed))
            for spec in job.specs.values():
                self._examine(spec, run.seed)
                self._examine_merged(spec)
            self._unversioned = [self._with_version(old, job) for old in self._unversioned]

    def _copy_to_new_key(self, spec: ModelSpec, key_of: Callable[[ModelSpec], str]) -> None:
        store, old = self.store, key_of(spec)
        if old == spec.key or store.model_record(spec.key):
            return
        if not all(self._is_same_model(other, key_of(other)) for other in spec.with_dependencies()):
            if (unhashed := _unhashed_files(spec, old)) and store.model_record(old):
                log.warning(
                    "The stored %s is trained again: an earlier release did not record %s, which "
                    "has been changed or copied since.",
                    spec.name,
                    unhashed[0],
                )
            return
        with store.claim(f"{spec.key}.{MAIN}") as claimed:
            if claimed and (record := store.model_record(old)):
                store.add_model(record.model_copy(update={"key": spec.key}), store.model(old))
            elif claimed and store.training(old).is_dir() and not store.training(spec.key).exists():
                with atomic_write(store.training(spec.key)) as temporary:
                    shutil.copytree(store.training(old), temporary)

    def _is_same_model(self, spec: ModelSpec, old_key: str) -> bool:
        """True if all that an old key left out is as it was when its model began to train."""
        if spec.later_key_fields().keys() - {"files"}:
            return False
        if any(tagger.later_prediction_fields() for tagger in spec.taggers):
            return False
        unhashed, model = _unhashed_files(spec, old_key), self.store.model(old_key)
        folder = model if model.exists() else self.store.training(old_key)
        if not (unhashed and folder.exists()):
            return not unhashed
        record = self.store.model_record(old_key)
        begun = folder.stat().st_mtime - (record.wall_seconds if record else 0)
        # Unlike the time of modification, this one cannot be set back.
        return all(path.exists() and path.stat().st_ctime <= begun for path in unhashed)

    def _with_version(self, result: Result, job: Job) -> Result:
        """Give a result of format 1 the ids of a job's system and treebank, if it had those."""
        run = job.run_spec
        changes: dict[str, object] = {}
        same = ("system", "settings", "parent", "release", "input", "scoring", "quick")
        is_alike = all(getattr(result, name) == getattr(run, name) for name in same)
        if is_alike and not result.system_id and self._was_made_by(result, job.system):
            changes |= {"system_id": run.system_id, "own_recipe": run.own_recipe}
        if run.treebank_id and not result.treebank_id and _has_same_files(result, run):
            changes["treebank_id"] = run.treebank_id
        return self.store.update(result, **changes) if changes else result

    def _was_made_by(self, result: Result, system: System) -> bool:
        """Whether a result of format 1 was made by this very code with these settings."""
        with suppress(HarnessError):
            running, seed = system.running(SUPPLIED[result.input], result.scoring), result.seed
            specs = model_specs(system, running, result.training_data(), seed).values()
            outputs = [_first_output_key(spec, seed) for spec in specs]
            test = result.data.get("test")
            if result.key == run_key(outputs, running, test, result.data.get("input", test)):
                return all(self._is_same_model(spec, first_key(spec, seed)) for spec in specs)
        return False

    def _examine(self, spec: ModelSpec, seed: int) -> None:
        """Retire a model that was learnt wrongly, with the same one of other seeds."""
        store, record = self.store, self.store.model_record(spec.key)
        if spec.part != MAIN or not spec.data or (record and record.code):
            return
        # With its data not at hand, it is examined by the run that fetches that.
        with store.claim(f"{spec.key}.{MAIN}") as claimed, suppress(DataError, FileNotFoundError):
            if not claimed:
                return
            keys = {spec.key, first_key(spec, seed)}
            if wrong := self._wrong_keys(spec, keys):
                log.warning(
                    "An earlier release learnt the %s wrongly, so it is not reused.", spec.name
                )
                self._retire(wrong)
            if store.read_only:
                return
            if not record:
                self._drop_wrong_checkpoints(spec, keys)
            elif spec.key not in wrong:  # With its code on record, it is not examined again.
                record.code = spec.code_digest
                # Unlike a vocabulary, a binary file does not show that its data was not in NFC.
                at_hand = [file for file in spec.data.train if file.path.is_file()]
                save_spellings(at_hand, store.model(spec.key))
                record.named_files = spec.named_files(prediction=False)
                store.write_record(
                    record, store.model(spec.key), files.sizes(store.model(spec.key))
                )

    def _examine_merged(self, spec: ModelSpec) -> None:
        """Withdraw a co-author's results whose model of this stage and data was learnt wrongly."""
        if spec.part != MAIN or not spec.data:
            return
        for result in list(self._merged):
            for record in result.stages.values():
                if (record.stage, record.data) != (spec.target, spec.data.hashes):
                    continue
                with suppress(DataError, FileNotFoundError):
                    if spec.target == ENCODER:
                        is_wrong = not _SOUND_ENCODERS.search(record.settings["model"])
                    else:
                        is_wrong = self._has_data_once_learnt_wrongly(spec)
                    if is_wrong:
                        self._withdraw(result)
                        self._merged.remove(result)
                        break

    def _wrong_keys(self, spec: ModelSpec, keys: set[str]) -> set[str]:
        """`keys` are all that the model may be stored under."""
        assert spec.data
        is_stored = any(map(self._is_old, keys))
        alike = [
            (record.key, result)
            for result in self._trained
            for record in result.stages.values()
            if (record.stage, record.data) == (spec.target, spec.data.hashes)
        ]
        suspects = {key for key, result in alike if result.is_of_first_release}
        if is_stored and (suspects & keys or keys.isdisjoint(key for key, _ in alike)):
            suspects |= keys
        suspects = set(filter(self._is_old, suspects))
        if spec.target == ENCODER:
            wrong = set(filter(self._has_wrong_vectors, suspects | keys))
        else:
            wrong = suspects if suspects and self._has_data_once_learnt_wrongly(spec) else set()
        return wrong | keys if is_stored and self._depends_on_retired(spec) else wrong

    def _is_old(self, key: str) -> bool:
        record = self.store.model_record(key)
        return bool(record and not record.code)

    def _depends_on_retired(self, spec: ModelSpec) -> bool:
        return any(self.store.was_retired(other.key) for other in spec.with_dependencies()[:-1])

    def _has_wrong_vectors(self, key: str) -> bool:
        record = self.store.model_record(key)
        if not record or _SOUND_ENCODERS.search(record.settings["model"]):
            return False
        return not (record.code or (self.store.model(key) / "matches-whole-model").exists())

    def _has_data_once_learnt_wrongly(self, spec: ModelSpec) -> bool:
        stage = spec.stage
        assert spec.data and isinstance(stage, TrainedStage)
        gold_inputs = stage.reads if stage.train_on == "gold" else ()
        if not (columns := {*stage.writes, *gold_inputs} - {"text", "form"}):
            return False
        sentences = self.read(spec.data)
        every_word = (word for sentence in sentences for word in words(sentence))
        roots = {word["deprel"] for word in every_word if word["head"] == 0}
        is_our_parser = "deprel" in stage.writes and not spec.code.digest
        return bool(find_gaps(sentences, columns) or (is_our_parser and roots - {"root"}))

    def _drop_wrong_checkpoints(self, spec: ModelSpec, keys: Collection[str]) -> None:
        states = [Checkpoint.read(part) for part in self.store.training(spec.key).glob("*/")]
        is_old = any(state.curve and not state.checksums for state in states)
        if is_old and (self._depends_on_retired(spec) or self._has_data_once_learnt_wrongly(spec)):
            log.warning(
                "An earlier release may have begun the %s wrongly. It starts anew.", spec.name
            )
            for key in keys:
                remove(self.store.training(key))

    def _retire(self, keys: Collection[str]) -> None:
        for result in self.store.results():
            if any(record.key in keys for record in result.stages.values()):
                self._withdraw(result)
        for key in keys:
            self.store.retire(key)

    def _withdraw(self, result: Result) -> None:
        # With no key it is never reused, and with no id a new run does not replace it.
        self.store.update(result, key="", system_id="", outdated=LEARNT_WRONGLY, must_rerun=True)


def _unhashed_files(spec: ModelSpec, old_key: str) -> list[Path]:
    """The files that shape a model, and that its old key did not cover."""
    named = list(spec.code.named_files) if spec.named_files(prediction=False) else []
    return named if old_key == second_key(spec) else [*spec.code.indirect_files, *named]


def _has_same_files(result: Result, run: RunSpec) -> bool:
    if (result.treebank, result.data.get("test")) != (run.treebank, run.data.get("test")):
        return False
    then = result.training_files.get(run.treebank)
    return then is None or {*then} == {*run.training_files.get(run.treebank, [])}
