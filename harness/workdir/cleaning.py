"""Deleting what a work directory no longer needs."""

import json
import re
from pathlib import Path

from harness import files
from harness.errors import HarnessError
from harness.workdir.versions import superseded
from harness.workdir.workdir import Workdir
from ud_treebanks.files import remove


def clean(
    store: Workdir,
    *,
    unfinished: bool = False,
    cache: bool = False,
    older: bool = False,
    dry_run: bool = False,
) -> dict[Path, int]:
    """Delete the models that no result needs and what kills left half written; give their sizes.

    The work of interrupted and failed runs is spared, unless `unfinished`. With `older`, the
    results of superseded versions go too.
    """
    folder = store.folder
    if not store.exists():
        raise HarnessError(f"{folder} is not a work directory. Name one with --workdir.")
    for lock in folder.glob("locks/*.lock"):
        with store.claim(lock.stem) as claimed:
            if not claimed:
                raise HarnessError(f"A run is using {folder}. Clean it when that has ended.")
    results = store.results()
    if len(results) < len(store.stems()):
        raise HarnessError("A damaged result may need models. Repeat its run or delete it first.")
    dropped = {result.stem for result in superseded(store, results)} if older else set()
    kept = [result for result in results if result.stem not in dropped]
    needed = {record.key for result in kept for record in result.stages.values()}
    reservations = sorted(folder.glob("unfinished/*.json"))
    if not unfinished:
        needed.update(key for path in reservations for key in json.loads(path.read_bytes()))
    # A model and those of its folds go together.
    needed = {key.partition(".")[0] for key in needed}
    paths = [
        *(p for p in _in(folder, "results", "predictions") if p.stem in dropped),
        *(
            path
            for path in _in(folder, "models", "folds", "training")
            if re.fullmatch("[0-9a-f]{24}", path.stem) and path.stem not in needed
        ),
        *folder.glob("*/.*.draft"),
        *(reservations if unfinished else []),
        *(store.cache.glob("*") if cache else []),
    ]
    sizes = {p: sum(files.sizes(p).values()) if p.is_dir() else p.stat().st_size for p in paths}
    for path in [] if dry_run else paths:
        remove(path)
    return sizes


def _in(folder: Path, *names: str) -> list[Path]:
    return [path for name in names for path in sorted(folder.glob(f"{name}/*"))]
