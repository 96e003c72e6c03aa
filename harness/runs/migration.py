"""Bringing what format 1 stored up to date, as far as a run can vouch for it.

Format 1 recorded no identity of a system, and some of its keys held less or more than today's. Its
files are read as they are. When a run shows that they are of the same code, settings and data, its
results get that identity, and its models are copied under today's keys.
"""

import logging
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress

from harness.errors import HarnessError
from harness.recipes.system import SUPPLIED, System
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.store.files import digest, plain
from harness.store.folder import Store
from harness.training.model_specs import MAIN, ModelSpec, model_specs, unset_later
from harness.training.training_sets import TrainingData
from ud_treebanks.files import aside

log = logging.getLogger(__name__)


def first_key(spec: ModelSpec, seed: int) -> str:
    """The key that format 1 gave a model of a run with this seed."""
    stage = spec.stage
    left_out = {*stage.prediction_settings, *unset_later(stage)}
    return digest(
        spec.key_fields()
        | {
            "code": spec.code.first_digest,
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
    return digest([first_key(spec, seed), plain(settings)])


def vouches_for(spec: ModelSpec, key: str, store: Store) -> bool:
    """Whether the files that format 1 overlooked are untouched since it began what has this key."""
    made = store.model(key) if store.model(key).exists() else store.training(key)
    if not made.exists() or not spec.code.overlooked:
        return not spec.code.overlooked
    record = store.model_record(key)
    begun = made.stat().st_mtime - (record.wall_seconds if record else 0)
    # Unlike the time of modification, this one cannot be set back.
    return all(path.exists() and path.stat().st_ctime <= begun for path in spec.code.overlooked)


def carry_models(store: Store, specs: Iterable[ModelSpec], seed: int) -> None:
    """Put models and checkpoints of format 1 under today's keys too."""
    for spec in specs:
        old = first_key(spec, seed)
        if spec.part != MAIN or old == spec.key or store.model_record(spec.key):
            continue
        if not all(vouches_for(it, first_key(it, seed), store) for it in spec.with_dependencies()):
            if store.model_record(old) and spec.code.overlooked:
                log.warning(
                    "The stored %s is trained again: an earlier release did not record %s, which "
                    "has been changed or copied since.",
                    *(spec.name, spec.code.overlooked[0]),
                )
            continue
        with store.claim(f"{spec.key}.{MAIN}") as claimed:
            if claimed and (record := store.model_record(old)):
                store.add_model(record.model_copy(update={"key": spec.key}), store.model(old))
            elif claimed and store.training(old).is_dir() and not store.training(spec.key).exists():
                with aside(store.training(spec.key)) as draft:
                    shutil.copytree(store.training(old), draft)


def recorded_data(result: Result) -> Mapping[str, TrainingData]:
    """What a result's models were trained on, as far as their keys need to know."""
    return {n: TrainingData(r.treebank, r.data) for n, r in result.stages.items() if r.treebank}


def is_of(result: Result, system: System, store: Store) -> bool:
    """Whether a result of format 1 was made by this very code with these settings."""
    with suppress(HarnessError):
        running = system.running(SUPPLIED[result.input], result.scoring)
        specs = model_specs(system, running, recorded_data(result), result.seed).values()
        outputs = [_first_output_key(spec, result.seed) for spec in specs]
        test = result.data.get("test")
        if result.key == digest([outputs, running, test, result.data.get("input", test)]):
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
