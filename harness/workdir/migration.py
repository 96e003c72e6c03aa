"""Bringing what earlier releases stored up to date, as far as a run can show that it still holds.

Format 1 recorded no identity of a system, and some of its keys held less or more than today's. Its
files are read as they are. When a run shows that they are of the same code, settings and data, its
results get that identity, and its models are copied under today's keys.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from harness.errors import HarnessError
from harness.files import digest, plain
from harness.recipes.system import SUPPLIED, System
from harness.workdir.model_specs import MAIN, OTHER_CODE, ModelSpec, model_specs, unset_later
from harness.workdir.models import Store
from harness.workdir.records import ModelRecord
from harness.workdir.results import Result
from harness.workdir.training_data import TrainingData
from harness.workdir.workdir import Workdir
from ud_treebanks.files import atomic_write

log = logging.getLogger(__name__)


def first_key(spec: ModelSpec, seed: int) -> str:
    """The key that format 1 gave a model of a run with this seed."""
    stage = spec.stage
    left_out = {*stage.prediction_settings, *unset_later(stage)}
    return digest(
        spec.key_fields()
        | {
            "code": spec.code.direct_digest,
            "settings": plain(stage.model_dump(exclude=left_out)),
            "seed": seed,
            "needs": [first_key(other, seed) for other in spec.needs],
            "taggers": [_first_output_key(other, seed) for other in spec.taggers],
        }
    )


def _first_output_key(spec: ModelSpec, seed: int) -> str:
    settings = spec.stage.model_dump(
        include={*spec.stage.prediction_settings} - unset_later(spec.stage)
    )
    return digest([first_key(spec, seed), plain(settings), *spec.later_prediction_fields()])


def second_key(spec: ModelSpec) -> str:
    """The key that format 2 first gave a model, before `later_key_fields`."""
    needs = [second_key(other) for other in spec.needs]
    taggers = [digest([second_key(other), other.prediction_settings()]) for other in spec.taggers]
    return digest(spec.key_fields() | {"needs": needs, "taggers": taggers})


def vouches_for(spec: ModelSpec, key: str, store: Store) -> bool:
    """True if all that an earlier key left out is as it was when that key's model began."""
    if spec.later_key_fields().keys() - {"files"}:
        return False
    if any(tagger.later_prediction_fields() for tagger in spec.taggers):
        return False
    unhashed = _unhashed(spec, key)
    made = store.model(key) if store.model(key).exists() else store.training(key)
    if not made.exists() or not unhashed:
        return not unhashed
    record = store.model_record(key)
    begun = made.stat().st_mtime - (record.wall_seconds if record else 0)
    # Unlike the time of modification, this one cannot be set back.
    return all(path.exists() and path.stat().st_ctime <= begun for path in unhashed)


def _unhashed(spec: ModelSpec, key: str) -> list[Path]:
    """The files that shape a model, and that its earlier key did not cover."""
    named = list(spec.code.named_files) if spec.named_files(prediction=False) else []
    return named if key == second_key(spec) else [*spec.code.indirect_files, *named]


def difference(spec: ModelSpec, record: ModelRecord, seed: int) -> str:
    """Why a recorded model must not run with this stage, or "" if it may.

    A record of format 1 or 2 does not name its code, but the key is made of that.
    """
    if found := spec.difference(record):
        return found
    has_code = spec.code.digest or spec.code.fingerprint
    known = record.code or record.key in (second_key(spec), first_key(spec, seed))
    return OTHER_CODE if has_code and not known else ""


def carry_models(store: Store, specs: Iterable[ModelSpec], seed: int) -> None:
    """Put earlier models and checkpoints under today's keys too."""
    for spec in [spec for spec in specs if spec.part == MAIN]:
        for key_of in (second_key, partial(first_key, seed=seed)):
            _carry(store, spec, key_of)


def _carry(store: Store, spec: ModelSpec, key_of: Callable[[ModelSpec], str]) -> None:
    old = key_of(spec)
    if old == spec.key or store.model_record(spec.key):
        return
    if not all(vouches_for(other, key_of(other), store) for other in spec.with_dependencies()):
        if (unhashed := _unhashed(spec, old)) and store.model_record(old):
            log.warning(
                "The stored %s is trained again: an earlier release did not record %s, which "
                "has been changed or copied since.",
                *(spec.name, unhashed[0]),
            )
        return
    with store.claim(f"{spec.key}.{MAIN}") as claimed:
        if claimed and (record := store.model_record(old)):
            store.add_model(record.model_copy(update={"key": spec.key}), store.model(old))
        elif claimed and store.training(old).is_dir() and not store.training(spec.key).exists():
            with atomic_write(store.training(spec.key)) as draft:
                shutil.copytree(store.training(old), draft)


def recorded_data(result: Result) -> Mapping[str, TrainingData]:
    """What a result's models were trained on, as far as their keys need to know."""
    return {n: TrainingData(r.treebank, r.data) for n, r in result.stages.items() if r.treebank}


def has_outputs(result: Result, system: System, outputs: list[str]) -> bool:
    """Whether a result was made by models with these output keys."""
    running, test = system.running(SUPPLIED[result.input], result.scoring), result.data.get("test")
    return result.key == digest([outputs, running, test, result.data.get("input", test)])


def is_of(result: Result, system: System, store: Store) -> bool:
    """Whether a result of format 1 was made by this very code with these settings."""
    with suppress(HarnessError):
        running = system.running(SUPPLIED[result.input], result.scoring)
        specs = model_specs(system, running, recorded_data(result), result.seed).values()
        outputs = [_first_output_key(spec, result.seed) for spec in specs]
        if has_outputs(result, system, outputs):
            return all(vouches_for(spec, first_key(spec, result.seed), store) for spec in specs)
    return False


def adopt_results(
    store: Workdir,
    old: Iterable[Result],
    draft: Result,
    system: System,
    own: Mapping[str, list[str]],
) -> None:
    """Give results of format 1 the identities of a run's system and treebank, if they are theirs.

    `own` has the blob ids of the treebank's training and dev files.
    """
    same = ("system", "settings", "parent", "release", "input", "scoring", "quick")
    for result in old:
        if any(store.retired(record.key).exists() for record in result.stages.values()):
            continue  # It was learnt wrongly.
        before = result.identity
        alike = all(getattr(result, name) == getattr(draft, name) for name in same)
        if alike and not result.system_id and is_of(result, system, store):
            result.system_id, result.own_recipe = draft.system_id, draft.own_recipe
        if result.treebank == draft.treebank and result.data.get("test") == draft.data.get("test"):
            trained = [r.data for r in result.stages.values() if r.treebank == result.treebank]
            if all({*data[split]} == {*own[split]} for data in trained for split in own):
                result.treebank_id = result.treebank_id or draft.treebank_id
        if result.identity != before:
            store.add_result(result)
