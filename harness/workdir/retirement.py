"""Retiring the models that the first release learnt wrongly, whose keys are those of right ones.

It learnt the gaps of partly annotated data as labels, gave every root the relation `root`, and took
wrong vectors from some encoders. Such a model and those trained on it are moved, never deleted.
"""

import logging
import re
from collections.abc import Collection, Iterable, Sequence

from harness import files
from harness.contract import TrainedStage
from harness.training.epochs import Checkpoint
from harness.training.gaps import find_gaps
from harness.workdir.migration import first_key
from harness.workdir.model_specs import MAIN, ModelSpec
from harness.workdir.models import Store
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks.fetch import read_files
from ud_treebanks.files import remove
from ud_treebanks.sentences import words

log = logging.getLogger(__name__)

ENCODER = "systems.encoder:Encoder"
MISLEARNT = "An earlier release learnt a model of this run wrongly. Repeat the run."
#: Their tokenizers heed `add_prefix_space`, and no norm follows their last layer.
_SOUND_ENCODERS = re.compile(r"(?i)(^|/)(xlm-roberta|bert)-(base|large)")


def retire_wrong_models(
    store: Workdir, specs: Iterable[ModelSpec], seed: int, results: Sequence[Result]
) -> None:
    """Retire those of a run's models that were learnt wrongly, and their like of other seeds."""
    for spec in specs:
        record = store.model_record(spec.key)
        if spec.part != MAIN or not spec.data or (record and record.code):
            continue
        with store.claim(f"{spec.key}.{MAIN}") as claimed:
            if claimed:
                _examine(store, spec, {spec.key, first_key(spec, seed)}, results)


def _examine(store: Workdir, spec: ModelSpec, keys: set[str], results: Sequence[Result]) -> None:
    """`keys` are all that the model may be stored under."""
    assert spec.data
    record = store.model_record(spec.key)
    alike = [
        (other.key, result)
        for result in results
        for other in result.stages.values()
        if (other.stage, other.data) == (spec.target, spec.data.hashes)
    ]
    # A model does not name its release, but only the first dated its results in whole seconds.
    suspects = {key for key, result in alike if "." not in (result.finished or "")}
    if record and (suspects & keys or keys.isdisjoint(key for key, _ in alike)):
        suspects |= keys
    suspects = {key for key in suspects if _is_from_earlier_release(store, key)}
    if spec.target == ENCODER:
        wrong = {key for key in suspects | keys if _has_wrong_vectors(store, key)}
    else:
        wrong = suspects if suspects and _has_data_once_mislearnt(spec) else set()
    if record and _depends_on_retired(store, spec):
        wrong |= keys
    if wrong:
        log.warning("An earlier release learnt the %s wrongly, so it is not reused.", spec.name)
        _retire(store, wrong)
    if not record:
        _drop_wrong_checkpoints(store, spec, keys)
    elif spec.key not in wrong:  # It need not be examined again.
        record.code, record.named_files = spec.code_digest, spec.named_files(prediction=False)
        store.write_record(record, store.model(spec.key), files.sizes(store.model(spec.key)))


def is_usable(store: Store, spec: ModelSpec) -> bool:
    """Whether the model is stored, and the models that it learnt from have not been replaced."""
    record = store.model_record(spec.key)
    return bool(record and (record.code or not _depends_on_retired(store, spec)))


def _depends_on_retired(store: Store, spec: ModelSpec) -> bool:
    return any(store.retired(other.key).exists() for other in spec.with_dependencies()[:-1])


def _is_from_earlier_release(store: Store, key: str) -> bool:
    record = store.model_record(key)
    return bool(record and not record.code)


def _has_wrong_vectors(store: Store, key: str) -> bool:
    record = store.model_record(key)
    if not record or _SOUND_ENCODERS.search(record.settings["model"]):
        return False
    return not (record.code or (store.model(key) / "matches-whole-model").exists())


def _has_data_once_mislearnt(spec: ModelSpec) -> bool:
    stage = spec.stage
    assert spec.data and isinstance(stage, TrainedStage)
    columns = {*stage.writes, *(stage.reads if stage.train_on == "gold" else ())} - {"text", "form"}
    if not columns:
        return False
    sentences = read_files(spec.data.files)
    roots = {w["deprel"] for sentence in sentences for w in words(sentence) if w["head"] == 0}
    our_parser = "deprel" in stage.writes and not spec.code.digest
    return bool(find_gaps(sentences, columns) or (our_parser and roots - {"root"}))


def _drop_wrong_checkpoints(store: Store, spec: ModelSpec, keys: Collection[str]) -> None:
    states = [Checkpoint.read(part) for part in store.training(spec.key).glob("*/")]
    earlier = any(state.curve and not state.checksums for state in states)
    if earlier and (_depends_on_retired(store, spec) or _has_data_once_mislearnt(spec)):
        log.warning("An earlier release may have begun the %s wrongly. It starts anew.", spec.name)
        for key in keys:
            remove(store.training(key))


def _retire(store: Workdir, keys: Collection[str]) -> None:
    # With no key a result is never reused, and with no id it is not averaged with a new one.
    for result in store.all_results():
        if not any(record.key in keys for record in result.stages.values()):
            continue
        with store.hold(result.name):
            result.key = result.system_id = ""
            result.notes = list(dict.fromkeys([*result.notes, MISLEARNT]))
            store.add_result(result)
            store.mark_outdated(result, MISLEARNT)
    for key in keys:
        for folder in [store.model(key).parent, *store.folder.glob(f"folds/{key}.*")]:
            if folder.exists():
                remove(place := store.retired(folder.name))
                place.parent.mkdir(exist_ok=True)
                folder.rename(place)
