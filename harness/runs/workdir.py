"""The work directory: the store of models, with each run's result, prediction and log."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.runs.results import Result, read_result, read_results
from harness.runs.run import Run
from harness.store import files
from harness.store.folder import Store
from ud_treebanks.files import remove


class Workdir(Store):
    def reserve(self, run: Run, keys: list[str]) -> None:
        """Record that a run with no result yet needs these models."""
        files.write_text(self._reservation(run), json.dumps(keys))

    def log(self, run: Run) -> Path:
        return self.folder / "logs" / f"{run.name}.log"

    def prediction(self, run: Run) -> Path:
        return self.folder / "predictions" / f"{run.name}.conllu"

    def gold(self, result: Result) -> Path:
        """A copy of the test file that a result was scored against."""
        return self.folder / "gold" / f"{result.data['test']}.conllu"

    def result(self, run: Run) -> Result | None:
        return read_result(self._result_file(run))

    def results(self) -> list[Result]:
        return read_results(self.folder / "results")

    def add_result(self, result: Result) -> None:
        files.write_text(self._result_file(result), result.model_dump_json() + "\n")
        if result.status == "ok":
            self._reservation(result).unlink(missing_ok=True)

    def add_failure(self, failure: Result) -> None:
        """Store a failure, unless that would lose a success or the disk cannot take it."""
        with suppress(OSError):
            old = self.result(failure)
            # With no key, the data could not be had, which says nothing against the old result.
            if not (old and old.status == "ok" and failure.key in ("", old.key)):
                self.add_result(failure)

    def remove_result(self, run: Run) -> None:
        remove(self._result_file(run))

    def flat(self, result: Result) -> dict[str, Any]:
        """A result's flat record, with the path of its prediction."""
        return result.flat(self.prediction(result) if result.status == "ok" else None)

    def _reservation(self, run: Run) -> Path:
        return self.folder / "unfinished" / f"{run.name}.json"

    def _result_file(self, run: Run) -> Path:
        return self.folder / "results" / f"{run.name}.json"
