"""The work directory: the store of models, with each run's result, prediction and log."""

import json
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness import files
from harness.errors import HarnessError
from harness.workdir.corrections import corrected
from harness.workdir.models import Store
from harness.workdir.query import Query
from harness.workdir.results import Result, read_result, read_results
from harness.workdir.run import RunSpec
from ud_reports import RECORDED
from ud_treebanks.files import atomic_write, blob_id, remove

log = logging.getLogger(__name__)


def usual_workdir(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("HARNESS_WORKDIR") or "harness-work").expanduser()


def has_content(path: Path, sha1: str | None) -> bool:
    """Whether a file has this git blob id. It is read each time, since damage can keep its date."""
    return path.is_file() and blob_id(path) == sha1


class Workdir(Store):
    is_bundled = False

    @classmethod
    def bundled(cls) -> "Workdir":
        """The results that ship with the package. They have no models or predictions."""
        store = cls(RECORDED)
        store.is_bundled = True
        return store

    def select(self, query: Query) -> list[Result]:
        if self.is_bundled:
            return query.apply(read_results(self.folder))
        return query.apply(self.all_results() if query.outdated else self.results())

    def reserve(self, run: RunSpec, keys: list[str]) -> None:
        """Record that a run with no result yet needs these models."""
        files.write_text(self._reservation(run), json.dumps(keys))

    def log(self, run: RunSpec) -> Path:
        return self.folder / "logs" / f"{run.name}.log"

    def prediction(self, result: Result) -> Path:
        return self.folder / "predictions" / f"{self._stem(result)}.conllu"

    def gold(self, result: Result) -> Path:
        """A copy of the file that a result was scored against."""
        return self.folder / "gold" / f"{result.data['test']}.conllu"

    def output(self, sha1: str) -> Path:
        """An output that is no result's prediction, and is kept so that nothing is lost."""
        return self.folder / "outputs" / f"{sha1}.conllu"

    def check(self, result: Result) -> None:
        """Refuse a prediction or gold copy whose content is not what the result was made from.

        A result of an earlier release has no hash for its prediction, so its reader must compare
        the counts instead.
        """
        if result.prediction_hash:
            hashes = result.prediction_hash, result.data["test"]
            for path, sha1 in zip(
                (self.prediction(result), self.gold(result)), hashes, strict=True
            ):
                if not has_content(path, sha1):
                    raise HarnessError(f"{path} is missing or has been changed")

    def result(self, run: RunSpec) -> Result | None:
        """The run's result. It is an outdated one only if there is no other."""
        same = (other for other in self._near(run) if other.identity == run.identity)
        return next((corrected(self, result) for result in same), None)

    def holds(self, result: Result) -> bool:
        """Whether a result's file is still as it was read."""
        return read_result(self._file(result.stem)) == result

    def results(self) -> list[Result]:
        """The results whose scores hold. A warning names the others, until they are made again."""
        every = self.all_results()
        valid = [result for result in every if not result.outdated]
        names = {result.name for result in valid}
        left_out = [result for result in every if result.name not in names]
        if left_out:
            pairs = sorted({f"{result.system} on {result.treebank}" for result in left_out})
            more = f" and {len(pairs) - 5} more" if len(pairs) > 5 else ""
            log.warning(
                "Outdated results are left out: %s%s. `harness rescore` says what each needs.",
                *(", ".join(pairs[:5]), more),
            )
        return valid

    def all_results(self) -> list[Result]:
        """The outdated results too. Their models and outputs are still of use."""
        return [corrected(self, result) for result in self._read("*")]

    def mark_outdated(self, result: Result, reason: str) -> None:
        """Keep a result out of every table. Storing it again brings it back."""
        result.outdated = reason
        files.write_text(self._outdated_file(result.stem), reason + "\n")

    def keep_as_outdated(self, result: Result, reason: str) -> None:
        """Copy a result and its prediction to other names, so that a new one can take these."""
        stem = f"{result.name}-{files.digest([result.identity, result.finished])[:10]}"
        copy = result.model_copy(update={"stem": stem})
        self.mark_outdated(copy, reason)
        with atomic_write(self.prediction(copy)) as temporary:
            shutil.copyfile(self.prediction(result), temporary)
        files.write_text(self._file(stem), copy.model_dump_json() + "\n")

    def add_result(self, result: Result) -> None:
        """Store a result in place of the same run's. The caller holds the lock of its name."""
        files.write_text(self._file(self._stem(result)), result.model_dump_json() + "\n")
        result.outdated = ""
        self._outdated_file(result.stem).unlink(missing_ok=True)
        if result.status == "ok":
            self._reservation(result).unlink(missing_ok=True)
            (self.folder / "unfinished" / f"{result.name}.json").unlink(missing_ok=True)

    def add_failure(self, failure: Result) -> None:
        """Store a failure, unless that would lose a success or the disk cannot take it."""
        with suppress(OSError), self.hold(failure.name):
            # With no key, the data could not be had, so the version that failed is not known.
            successes = [
                other
                for other in self._near(failure)
                if other.status == "ok" and other.name == failure.name
                if other.identity == failure.identity or not failure.key
            ]
            if not successes:
                self.add_result(failure)

    def remove_result(self, result: Result) -> None:
        remove(self._file(self._stem(result)))
        remove(self._outdated_file(result.stem))

    def flat(self, result: Result) -> dict[str, Any]:
        """A result's flat record, with the path of its prediction."""
        return result.flat(
            self.prediction(result) if result.status == "ok" and not self.is_bundled else None
        )

    def _stem(self, result: Result) -> str:
        """The name of a result's files: the run's, with a suffix if a namesake has that."""
        if not result.stem.startswith(result.prefix):
            taken = {it.stem: it for it in self._near(result)}
            same = [stem for stem, it in taken.items() if it.identity == result.identity]
            # A namesake that failed has no score to keep, and has probably just been mended.
            same += [s for s, it in taken.items() if it.name == result.name and it.status != "ok"]
            free = f"{result.name}-{result.identity[:10]}" if result.name in taken else result.name
            result.stem = same[0] if same else free
        return result.stem

    def _near(self, run: RunSpec) -> list[Result]:
        return sorted(self._read(f"{run.prefix}--*"), key=lambda result: bool(result.outdated))

    def _read(self, pattern: str) -> list[Result]:
        results = read_results(self.folder / "results", pattern)
        for result in results:
            with suppress(FileNotFoundError):
                result.outdated = self._outdated_file(result.stem).read_text("utf-8").strip()
        return results

    def _outdated_file(self, stem: str) -> Path:
        return self.folder / "outdated" / f"{stem}.txt"

    def _reservation(self, run: RunSpec) -> Path:
        return self.folder / "unfinished" / f"{run.name}-{run.identity[:10]}.json"

    def _file(self, stem: str) -> Path:
        return self.folder / "results" / f"{stem}.json"
