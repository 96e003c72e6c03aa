"""Converting a work directory of format 1 or 2, when it is opened.

Each file is replaced whole and the marker last, so the next command finishes an upgrade that was
killed. What needs a system's recipe, such as its models' keys, is left to `training.upgrade`.
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from harness import files
from harness.errors import HarnessError
from harness.evaluation import Columns, Rules, evaluate
from harness.recipes.overrides import parse_overrides
from harness.workdir.evaluations import keep_evaluation, read_stored_gold, rules_of
from harness.workdir.models import FORMAT, StoredModel
from harness.workdir.recording import keep_output, with_scores
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.conditions import ENHANCED
from ud_treebanks.copies import has_copies
from ud_treebanks.errors import DataError
from ud_treebanks.files import blob_id, remove

log = logging.getLogger(__name__)

SHARED_COPIES = "its models trained on copies of the sentences that they parsed"


def upgrade(store: Workdir) -> None:
    """Convert whatever is old. What cannot be written is converted in memory."""
    store.upgraded = True
    folders = [folder for folder in (store.folder, store.results_folder) if folder.exists()]
    if not store.read_only and all(os.access(folder, os.W_OK) for folder in folders):
        try:
            with store.hold("upgrade"):
                _upgrade_results(store)
                _add_checksums(store)
                store.create()
            return
        except (OSError, HarnessError) as error:
            log.warning("%s cannot be upgraded, and is only read: %s", store.folder, error)
    store.read_only = True
    _upgrade_results(store)


def _upgrade_results(store: Workdir) -> None:
    # Treebank by treebank, each gold file is read once.
    old = sorted(_old_results(store), key=lambda pair: pair[0].data.get("test", ""))
    repeated = _repeated([result for result, _ in old])
    # Those come first, since a later upgrade would not know them once their repeat is converted.
    old.sort(key=lambda pair: pair[0].stem not in repeated)
    if len(old) > 100 and not store.read_only:
        log.warning("Upgrading %s: its %d results are checked, once.", store.folder, len(old))
    for result, size in old:
        if result.stem in repeated:
            result = Result.of(
                result, outdated="a later result of the same run stands in its place"
            )
        if result.status == "ok":
            result = _checked(store, result, size)
        store.add_result(result)
        if result.status == "ok" and not store.read_only:
            # Format 1 named a run's reservation after the run alone.
            remove(store.folder / "unfinished" / f"{result.name}.json")


def _old_results(store: Workdir) -> Iterator[tuple[Result, int | None]]:
    """The old results in today's fields, each with the size that its prediction had."""
    for stem in store.stems():
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            record = dict(json.loads(store.result_file(stem).read_bytes()))
            if record.get("format", 0) < FORMAT:
                yield _converted(record | {"stem": stem}), record.get("prediction_bytes")


def _repeated(results: list[Result]) -> set[str]:
    """Format 1 stored a run twice if its settings were spelled in two ways. The later stands."""
    first = [result for result in results if not (result.system_id or result.outdated)]
    first.sort(key=lambda result: (result.status == "ok", result.finished or ""))
    latest = {(result.identity, result.version_id): result.stem for result in first}
    return {result.stem for result in first} - set(latest.values())


def _converted(record: dict[str, Any]) -> Result:
    if "settings" not in record:  # Format 1 kept only their print.
        overrides = record.get("overrides", "")
        record["settings"], record["parent"] = parse_overrides(overrides, record["treebank"])
    result = Result.model_validate(record)
    if result.training_files or result.folds or result.train_limit:
        return result
    # They were recorded only with the models, and so only if they were used whole.
    training_files = {
        model.treebank: [*model.data.get("train", []), *model.data.get("dev", [])]
        for model in result.stages.values()
        if model.treebank
    }
    return Result.of(result, training_files=training_files)


def _checked(store: Workdir, result: Result, size: int | None) -> Result:
    """The result by today's rules, with its prediction's hash if that still gives its counts."""
    # Format 2 counted repeated enhanced edges, dropped those of empty nodes, and let comments set
    # lenient penalties.
    may_be_wrong = "output" in result.data or not result.counts.keys().isdisjoint(ENHANCED)
    try:
        if _folds_shared_copies(store, result):
            result = Result.of(result, key="", outdated=SHARED_COPIES, must_rerun=True)
        path = store.prediction(result)
        if size not in (None, path.stat().st_size) and not may_be_wrong:
            return result
        if may_be_wrong:
            return _scored_again(store, result)
        result_with_hash = Result.of(result, prediction_hash=blob_id(path))
        # Counting at every opening would be slow, and whoever reads the prediction counts it.
        if not store.read_only:
            _check_counts(store, result_with_hash)
        return result_with_hash
    except (FileNotFoundError, DataError, HarnessError) as error:
        if may_be_wrong and not result.outdated:
            reason = f"its score may be wrong, and cannot be checked: {error}"
            return Result.of(result, outdated=reason)
        return result  # With no hash, its prediction counts as damaged.


def _folds_shared_copies(store: Workdir, result: Result) -> bool:
    """Whether copies of a sentence could fall in different folds, whose gold file has them all."""
    has_folds = any("/" in label and model.treebank for label, model in result.stages.items())
    return has_folds and has_copies(conllu.read(store.gold(result)))


def _check_counts(store: Workdir, result: Result) -> None:
    """Raise unless the prediction gives the recorded counts, enhanced ones apart."""
    rules = Rules(result.scoring, False, result.lenient)
    evaluation = evaluate(_gold(store, result, rules), store.prediction(result), rules)
    for metric in result.counts.keys() - set(ENHANCED):
        if evaluation.scores[metric].f1 != result.counts[metric].f1:
            raise HarnessError(f"its {metric} is no longer the one that was recorded")
    if result.prediction_hash:
        keep_evaluation(store, result, evaluation)


def _scored_again(store: Workdir, result: Result) -> Result:
    prediction = store.prediction(result)
    if "output" in result.data:
        output = store.output(result.data["output"])
        if not files.has_content(output, result.data["output"]):
            raise HarnessError(f"{output.name} is missing or has been changed")
    else:
        output = prediction
        _check_counts(store, result)
    rules = rules_of(result)
    gold = _gold(store, result, rules)

    def with_output_kept() -> Result:
        sha1 = blob_id(output) if store.read_only else keep_output(store, output)
        return Result.of(result, data=result.data | {"output": sha1})

    try:
        evaluation = evaluate(gold, output, rules, f"{result.system}/{result.treebank}.conllu")
    except (DataError, HarnessError) as error:
        return Result.failure(with_output_kept(), str(error), result.key)
    if not evaluation.scores.official:
        result = with_output_kept()
    # Of a trained system's notes, only those on DEPS can have changed.
    notes = [] if result.imported else [note for note in result.notes if "DEPS" not in note]
    return with_scores(Result.of(result, notes=notes), evaluation, blob_id(prediction))


def _gold(store: Workdir, result: Result, rules: Rules) -> Columns:
    path = store.gold(result)
    return read_stored_gold(path, blob_id(path), rules)


def _add_checksums(store: Workdir) -> None:
    """Formats 1 and 2 knew a model's files only by their sizes."""
    for path in [
        *store.folder.glob("models/*/record.json"),
        *store.folder.glob("folds/*/record.json"),
    ]:
        with suppress(ValidationError):
            stored = StoredModel.model_validate_json(path.read_bytes())
            if not stored.checksums and store.model_record(path.parent.name):
                store.write_record(stored.record, path.with_name("model"), stored.files)
