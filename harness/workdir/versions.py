"""What a new or repeated run means for the stored results of other versions and other data."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from operator import attrgetter

from harness.errors import HarnessError
from harness.workdir.identity import (
    TRAINING_SPLITS,
    is_made_by,
    parent_id,
    splits_read,
    treebank_id,
)
from harness.workdir.origins import Origin, located, recall
from harness.workdir.results import Result, now
from harness.workdir.run import RunSpec
from harness.workdir.workdir import Workdir
from ud_treebanks.catalogue import select
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.treebank import Treebank

log = logging.getLogger(__name__)

#: Results that agree in these must have been scored against one gold file.
place_of = attrgetter("task", "treebank", "treebank_id", "split", "folds")


def possible_versions(store: Workdir, runs: Sequence[RunSpec]) -> list[Result]:
    """The stored results that may be of other versions of these runs' systems or treebanks."""
    if any(run.treebank_id or run.parent_id for run in runs):
        return store.results()
    return store.results({run.system for run in runs})


def make_current(store: Workdir, result: Result, others: Sequence[Result]) -> Result:
    """Record that a stored result, just found intact, has been asked for again."""
    if any(
        _finished(other) > _finished(result) and _are_versions(result, other) for other in others
    ):
        return store.update(result, outdated="", finished=now())
    return store.update(result, outdated="") if result.outdated else result


def _are_versions(first: Result, second: Result) -> bool:
    """Whether they have different systems, treebanks or parents under one name."""
    return (
        (first.system == second.system and first.system_id != second.system_id)
        or (first.treebank == second.treebank and first.treebank_id != second.treebank_id)
        or (first.parent == second.parent and first.parent_id != second.parent_id)
    )


def outdate_others(store: Workdir, results: Iterable[Result]) -> None:
    """Keep out of the tables what would stand beside these results, but came from other data.

    The content of a release's treebank, or of a parent that the rules chose, is in no identity.
    """
    fresh = defaultdict(list)
    for result in results:
        if result.status == "ok":
            fresh[place_of(result)].append(result)
    treebanks = {result.treebank for same in fresh.values() for result in same}
    for other in store.results(treebanks=treebanks) if fresh else []:
        if other.status != "ok" or other.outdated:
            continue
        reasons = (conflict(result, other) for result in fresh[place_of(other)])
        if reason := next(filter(None, reasons), None):
            store.update(other, outdated=reason)
            log.warning(
                "%s on %s, seed %d, is outdated: %s. Run `harness rescore`.",
                *(other.system, other.treebank, other.seed, reason),
            )


def conflict(result: Result, other: Result) -> str | None:
    """Why `other`, which has the same `place_of`, cannot stand beside a result."""
    if other.gold_source != result.gold_source:
        return "its gold file has changed"
    if _files_read(other) != _files_read(result) and _differ_only_in_seed(result, other):
        return "its input or training data has changed"
    return None


def _differ_only_in_seed(first: Result, second: Result) -> bool:
    return first.identity == second.model_copy(update={"seed": first.seed}).identity


def _files_read(result: Result) -> set[str]:
    """The blob ids that no seed can change, of the input and the training data."""
    splits = ["borrowed"] if result.train_limit or result.folds else [*TRAINING_SPLITS, "borrowed"]
    official = {result.data.get("input", "")} if result.input.startswith("official") else set()
    return official | {
        entry.partition(":")[0]
        for record in result.stages.values()
        for split in splits
        for entry in record.data.get(split, [])
    }


def superseded(store: Workdir, results: Sequence[Result]) -> list[Result]:
    """The results that have a later success under the same names and conditions.

    One is spared if its recipe and treebanks are on disk as they were when it ran: they may have
    been put back, or be others that share their names. A co-author's result neither
    supersedes nor is superseded.
    """
    results = [result for result in results if not result.merged_from]
    origin_of = cache(partial(recall, store))
    successes = [result for result in results if result.status == "ok" and not result.outdated]
    latest = {result.name: result for result in sorted(successes, key=_finished)}
    found = []
    for result in results:
        current = latest.get(result.name, result)
        if current is result:
            continue
        is_older = _finished(result) <= _finished(current)
        if result.identity == current.identity or (
            is_older and not _is_on_disk(store, origin_of(result.task), result, current)
        ):
            found.append(result)
    return found


def _finished(result: Result) -> str:
    return result.finished or ""


def _is_on_disk(store: Workdir, origin: Origin, result: Result, current: Result) -> bool:
    """Whether all in which a result differs from the current one is still, or again, there."""
    paths = origin.paths | origin.runs.get(result.identity, {})
    library = Library(store.data, download=False)

    def custom(code: str) -> Treebank:
        [treebank] = select(result.release, [str(located(store, paths[code]))], (), store.data)
        return treebank

    def has_treebank() -> bool:
        content = treebank_id(library, custom(result.treebank), splits_read(result.split))
        return result.treebank_id == content

    def has_parents() -> bool:
        parents = [
            custom(code) if code in paths else select(result.release, [code], (), store.data)[0]
            for code in result.train_on
        ]
        return result.parent_id == parent_id(library, parents)

    def has_system() -> bool:
        recipes = [located(store, path) for path in origin.all_recipes]
        named = [str(path) for path in recipes if path.stem == result.system]
        return any(is_made_by(system, result) for system in [*named, result.system])

    try:
        return (
            (result.treebank_id == current.treebank_id or has_treebank())
            and (result.parent_id == current.parent_id or has_parents())
            and (result.system_id == current.system_id or has_system())
        )
    except (KeyError, HarnessError, DataError, OSError):  # Its files are gone.
        return False
