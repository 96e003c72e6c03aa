"""The work directory: the store of models, with each run's result, prediction and log."""

import json
import logging
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from harness import files
from harness.workdir.models import FORMAT, Store
from harness.workdir.query import Query
from harness.workdir.results import Result
from harness.workdir.run import MAIN_FIELDS, RunSpec, in_file_name
from ud_reports import RECORDED
from ud_treebanks.files import atomic_write, remove

log = logging.getLogger(__name__)


def usual_workdir(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("HARNESS_WORKDIR") or "harness-work").expanduser()


def write_result(path: Path, result: Result) -> None:
    """Write a result with its format, since the file may be copied to another work directory."""
    record = {"format": FORMAT} | result.model_dump(mode="json", exclude={"stem"})
    files.write_text(path, json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")


class Workdir(Store):
    def __init__(self, folder: Path | str) -> None:
        super().__init__(folder)
        self.results_folder = self.folder / "results"
        self.is_bundled = False
        #: By stem, what a read-only work directory could not store.
        self._in_memory: dict[str, Result] = {}
        if self.format < FORMAT:
            self._upgrade()

    @classmethod
    def bundled(cls) -> Self:
        """The results that ship with the package. They have no models or predictions."""
        store = cls(RECORDED)
        store.results_folder, store.is_bundled, store.read_only = RECORDED, True, True
        return store

    def select(self, query: Query) -> list[Result]:
        """The results that pass. A warning names those that would but are outdated."""
        stored = self.results()
        if not query.outdated:
            _warn_of_outdated(stored, query)
        return query.apply(stored)

    def results(
        self, systems: Collection[str] = (), treebanks: Collection[str] = ()
    ) -> list[Result]:
        """Every result, outdated or not; or only those of these exact names, which is faster."""
        starts = tuple(f"{in_file_name(system)}--" for system in systems) or ""
        middles = {f"--{in_file_name(code)}--" for code in treebanks}
        stems = [
            stem
            for stem in self.stems()
            if stem.startswith(starts) and (not middles or any(part in stem for part in middles))
        ]
        found = [
            result
            for result in filter(None, map(self._read, stems))
            if not systems or result.system in systems
            if not treebanks or result.treebank in treebanks
        ]
        order = attrgetter(*MAIN_FIELDS)
        return sorted(found, key=lambda result: (*order(result), result.finished or ""))

    def result(self, run: RunSpec) -> Result | None:
        """The run's result. It is an outdated one only if there is no other."""
        identity = run.identity
        return next((other for other in self._like(run) if other.identity == identity), None)

    def stems(self) -> list[str]:
        """The names of all the result files without ".json", damaged ones included."""
        if not self.results_folder.is_dir():
            return []
        # It is called for every run, and a Path for each file would take ten times as long.
        with os.scandir(self.results_folder) as entries:
            names = [entry.name for entry in entries]
        return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))

    def flat(self, result: Result) -> dict[str, Any]:
        """A result's flat record, with the path of its prediction."""
        has_prediction = result.status == "ok" and not self.is_bundled
        return result.flat(self.prediction(result) if has_prediction else None)

    def log(self, run: RunSpec) -> Path:
        return self.folder / "logs" / f"{run.name}.log"

    def prediction(self, result: Result) -> Path:
        return self.folder / "predictions" / f"{self.with_stem(result).stem}.conllu"

    def gold(self, run: RunSpec) -> Path:
        """A copy of the file that a run was scored against."""
        return self.folder / "gold" / f"{run.data['test']}.conllu"

    def output(self, sha1: str) -> Path:
        """An output that is no result's prediction, and is kept so that nothing is lost."""
        return self.folder / "outputs" / f"{sha1}.conllu"

    def result_file(self, stem: str) -> Path:
        return self.results_folder / f"{stem}.json"

    def with_stem(self, result: Result) -> Result:
        """Name a result's files: after the run, with a suffix if another version has that name."""
        start = f"{in_file_name(result.system)}--{in_file_name(result.treebank)}--"
        if result.stem.startswith(start):
            return result
        name, identity = result.name, result.identity
        others = self._like(result)
        stems = [other.stem for other in others if other.identity == identity]
        # A version that failed has no score to keep, and has probably just been fixed.
        stems += [other.stem for other in others if other.name == name and other.status != "ok"]
        is_taken = any(other.stem == name for other in others)
        stems.append(f"{name}-{identity[:10]}" if is_taken else name)
        return result.model_copy(update={"stem": stems[0]})

    def reserve(self, run: RunSpec, keys: list[str]) -> None:
        """Record that a run with no result yet needs these models."""
        files.write_text(self._reservation(run), json.dumps(keys))

    def add_result(self, result: Result) -> Result:
        """Store a result in place of the same run's. The caller holds the lock of its name."""
        result = self.with_stem(result)
        if self.read_only:
            self._in_memory[result.stem] = result
            return result
        write_result(self.result_file(result.stem), result)
        if result.status == "ok" and not result.outdated:
            self._reservation(result).unlink(missing_ok=True)
        return result

    def add_failure(self, failure: Result) -> Result:
        """Store a failure, unless that would lose a success or the disk cannot take it."""
        with suppress(OSError), self.hold(failure.name):
            # With no key, the data could not be had, so the version that failed is not known.
            successes = [
                other
                for other in self._like(failure)
                if other.status == "ok" and other.name == failure.name
                if other.identity == failure.identity or not failure.key
            ]
            if not successes:
                return self.add_result(failure)
        return failure

    def update(self, result: Result, **changes: Any) -> Result:
        """Change some fields of a stored result, unless another process has just replaced it."""
        changed = result.model_copy(update=changes)
        with self.hold(result.name):
            if self._read(result.stem) == result:
                self.add_result(changed)
        return changed

    def keep_as_outdated(self, result: Result, reason: str) -> None:
        """Copy a result and its prediction to other names, so that a new one can take these."""
        stem = f"{result.name}-{files.digest([result.identity, result.finished])[:10]}"
        reason = result.outdated if result.must_rerun else reason
        copy = result.model_copy(update={"stem": stem, "outdated": reason})
        with atomic_write(self.prediction(copy)) as temporary:
            shutil.copyfile(self.prediction(result), temporary)
        self.add_result(copy)

    def remove_result(self, result: Result) -> None:
        remove(self.result_file(self.with_stem(result).stem))

    def _like(self, run: RunSpec) -> list[Result]:
        """The results of the run's system on its treebank, with the outdated ones last."""
        found = self.results([run.system], [run.treebank])
        return sorted(found, key=lambda result: bool(result.outdated))

    def _read(self, stem: str, may_upgrade: bool = True) -> Result | None:
        """The result in a file, or None if the file is missing or damaged."""
        if stem in self._in_memory:
            return self._in_memory[stem]
        path = self.result_file(stem)
        try:
            record = dict(json.loads(path.read_bytes()))
            if record.get("format") == FORMAT:
                return Result.model_validate(record | {"stem": stem})
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            may_upgrade = False
        if may_upgrade:  # It was copied here from an older work directory.
            self._upgrade()
            return self._read(stem, may_upgrade=False)
        log.warning("%s is damaged, and is left out. Repeating its run replaces it.", path)
        return None

    def _upgrade(self) -> None:
        from harness.workdir.upgrade import upgrade  # It needs this module, and is seldom run.

        upgrade(self)

    def _reservation(self, run: RunSpec) -> Path:
        return self.folder / "unfinished" / f"{run.name}-{run.identity[:10]}.json"


def _warn_of_outdated(stored: Sequence[Result], query: Query) -> None:
    """Name them until they are made again."""
    with_outdated = replace(query, outdated=True)
    hidden = [result for result in stored if result.outdated and with_outdated.admits(result)]
    if not hidden:
        return
    valid = {name for run in stored if not run.outdated for name in (run.name, run.identity)}
    lacking = [run for run in hidden if valid.isdisjoint((run.name, run.identity))]
    runs = sorted({f"{run.system} on {run.treebank}" for run in lacking})
    if runs:
        more = f" and {len(runs) - 5} more" if len(runs) > 5 else ""
        log.warning(
            "Outdated results are left out: %s%s. `harness rescore` says what each needs.",
            ", ".join(runs[:5]),
            more,
        )
