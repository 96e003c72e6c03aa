"""Finding what a work directory no longer needs."""

import json
import re
from pathlib import Path

from harness.errors import HarnessError
from harness.runs.workdir import Workdir


def unneeded(store: Workdir, unfinished: bool = False, cache: bool = False) -> list[Path]:
    """The models and checkpoints that no result needs, and the drafts that kills left behind.

    Those of runs that were interrupted or failed are spared, unless `unfinished`.
    """
    folder = store.folder
    if not store.exists():
        raise HarnessError(f"{folder} is not a work directory. Name one with --workdir.")
    for lock in folder.glob("locks/*.lock"):
        with store.claim(lock.stem) as claimed:
            if not claimed:
                raise HarnessError(f"A run is using {folder}. Clean it when that has ended.")
    results = store.results()
    if len(results) < len(list(folder.glob("results/*.json"))):
        raise HarnessError("A damaged result may need models. Repeat its run or delete it first.")
    needed = {record.key for result in results for record in result.stages.values()}
    reservations = sorted(folder.glob("unfinished/*.json"))
    if not unfinished:
        needed.update(key for path in reservations for key in json.loads(path.read_bytes()))
    return [
        *(
            path
            for path in sorted([*folder.glob("models/*"), *folder.glob("training/*")])
            if re.fullmatch("[0-9a-f]{24}", path.name) and path.name not in needed
        ),
        *folder.glob("*/.*.draft"),
        *(reservations if unfinished else []),
        *(store.cache.glob("*") if cache else []),
    ]
