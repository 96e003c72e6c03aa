"""Retiring the models that the first release learnt wrongly, whose keys are those of right ones.

It learnt the gaps of partly annotated data as labels, gave every root the relation `root`, and took
wrong vectors from some encoders. Such a model and those trained on it are moved, never deleted.
"""

import logging
import re
from collections.abc import Collection

from harness.contract import TrainedStage
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.store import files
from harness.store.folder import Store
from harness.training.epochs import Checkpoint
from harness.training.gaps import find_gaps
from harness.training.model_specs import MAIN, ModelSpec
from ud_treebanks.fetch import read_files
from ud_treebanks.files import remove
from ud_treebanks.sentences import words

log = logging.getLogger(__name__)

NOTE = "An earlier release learnt a model of this run wrongly. Repeat the run."
#: Their tokenizers heed `add_prefix_space`, and no norm follows their last layer.
_SOUND_ENCODERS = re.compile(r"(?i)(^|/)(xlm-roberta|bert)-(base|large)")


def retire_if_wrong(store: Workdir, spec: ModelSpec, keys: Collection[str]) -> None:
    """Retire a stage's model if need be. `keys` are all that it may be stored under."""
    record = store.model_record(spec.key)
    if not spec.data or (record and record.code):
        return
    with store.claim(f"{spec.key}.{MAIN}") as claimed:
        if not claimed:
            return
        if not record:
            _drop_wrong_checkpoints(store, spec, keys)
        elif _depends_on_retired(store, spec) or _is_wrong(store, spec, keys):
            log.warning("An earlier release learnt the %s wrongly. It is trained again.", spec.name)
            _retire(store, keys)
        else:  # It need not be examined again.
            record.code, record.named_files = spec.code_digest, spec.named_files(prediction=False)
            folder = store.model(spec.key)
            store.write_record(record, folder, files.sizes(folder))


def is_usable(store: Store, spec: ModelSpec) -> bool:
    """Whether the model is stored, and the models that it learnt from have not been replaced."""
    record = store.model_record(spec.key)
    return bool(record and (record.code or not _depends_on_retired(store, spec)))


def _depends_on_retired(store: Store, spec: ModelSpec) -> bool:
    return any(store.retired(other.key).exists() for other in spec.with_dependencies()[:-1])


def _is_wrong(store: Workdir, spec: ModelSpec, keys: Collection[str]) -> bool:
    if spec.target == "systems.encoder:Encoder":
        sound = _SOUND_ENCODERS.search(spec.stage.model_dump()["model"])
        return not (sound or (store.model(spec.key) / "matches-whole-model").exists())
    if not _has_data_once_mislearnt(spec):
        return False
    # A model does not name its release, but only the first dated its results in whole seconds.
    dates = [run.finished or "" for run in _results_of(store, keys)]
    return not (dates and all("." in date for date in dates))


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


def _results_of(store: Workdir, keys: Collection[str]) -> list[Result]:
    results = store.all_results()
    return [run for run in results if any(record.key in keys for record in run.stages.values())]


def _retire(store: Workdir, keys: Collection[str]) -> None:
    # With no key a result is never reused, and with no id it is not averaged with a new one.
    for result in _results_of(store, keys):
        with store.hold(result.name):
            result.key = result.system_id = ""
            result.notes = list(dict.fromkeys([*result.notes, NOTE]))
            store.add_result(result)
            store.mark_outdated(result, NOTE)
    for key in keys:
        for folder in [store.model(key).parent, *store.folder.glob(f"folds/{key}.*")]:
            if folder.exists():
                remove(place := store.retired(folder.name))
                place.parent.mkdir(exist_ok=True)
                folder.rename(place)
