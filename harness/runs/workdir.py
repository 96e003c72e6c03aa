"""The work directory: the store of models, with each run's result, prediction and log."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.runs.results import Result, read_results
from harness.runs.run import Run
from harness.store import files
from harness.store.folder import Store
from ud_treebanks.files import remove


def usual_workdir(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("HARNESS_WORKDIR") or "harness-work").expanduser()


class Workdir(Store):
    def reserve(self, run: Run, keys: list[str]) -> None:
        """Record that a run with no result yet needs these models."""
        files.write_text(self._reservation(run), json.dumps(keys))

    def log(self, run: Run) -> Path:
        return self.folder / "logs" / f"{run.name}.log"

    def prediction(self, result: Result) -> Path:
        return self.folder / "predictions" / f"{self._stem(result)}.conllu"

    def gold(self, result: Result) -> Path:
        """A copy of the file that a result was scored against."""
        return self.folder / "gold" / f"{result.data['test']}.conllu"

    def result(self, run: Run) -> Result | None:
        return next((it for it in self._near(run) if it.identity == run.identity), None)

    def results(self) -> list[Result]:
        return read_results(self.folder / "results")

    def add_result(self, result: Result) -> None:
        """Store a result in place of the same run's. The caller holds the lock of its name."""
        files.write_text(self._file(self._stem(result)), result.model_dump_json() + "\n")
        if result.status == "ok":
            self._reservation(result).unlink(missing_ok=True)
            (self.folder / "unfinished" / f"{result.name}.json").unlink(missing_ok=True)

    def add_failure(self, failure: Result) -> None:
        """Store a failure, unless that would lose a success or the disk cannot take it."""
        with suppress(OSError), self.hold(failure.name):
            old = self.result(failure)
            # With no key, the data could not be had, which says nothing against an old result.
            rivals = (
                [old] if failure.key else [r for r in self._near(failure) if r.name == failure.name]
            )
            if not any(it and it.status == "ok" and failure.key in ("", it.key) for it in rivals):
                self.add_result(failure)

    def remove_result(self, result: Result) -> None:
        remove(self._file(self._stem(result)))

    def flat(self, result: Result) -> dict[str, Any]:
        """A result's flat record, with the path of its prediction."""
        return result.flat(self.prediction(result) if result.status == "ok" else None)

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

    def _near(self, run: Run) -> list[Result]:
        return read_results(self.folder / "results", f"{run.prefix}--*")

    def _reservation(self, run: Run) -> Path:
        return self.folder / "unfinished" / f"{run.name}-{run.identity[:10]}.json"

    def _file(self, stem: str) -> Path:
        return self.folder / "results" / f"{stem}.json"
