"""An evaluation harness for dependency parsing. These names are its public API."""

import importlib
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from ud_treebanks.errors import DataError

if TYPE_CHECKING:
    from harness.api import (
        Counts,
        Scores,
        TrainedSystem,
        check_system,
        clean,
        compare,
        download,
        export_task,
        import_runs,
        intervals,
        list_systems,
        list_treebanks,
        load_model,
        load_results,
        load_system,
        report,
        rescore,
        run,
        score,
        split,
        sweep,
        train,
        transfer,
        validate_submission,
    )
else:
    # Loaded on first use, as the command line and every plug-in import this package too.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'harness' has no attribute {name!r}")
        return getattr(importlib.import_module("harness.api"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Counts",
    "DataError",
    "HarnessError",
    "Scores",
    "TrainedSystem",
    "check_system",
    "clean",
    "compare",
    "download",
    "export_task",
    "import_runs",
    "intervals",
    "list_systems",
    "list_treebanks",
    "load_model",
    "load_results",
    "load_system",
    "report",
    "rescore",
    "run",
    "score",
    "split",
    "sweep",
    "train",
    "transfer",
    "validate_submission",
]
