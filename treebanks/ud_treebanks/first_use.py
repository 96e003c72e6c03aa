"""Treebanks for which no checksum is known: what is first downloaded is recorded, and must stay."""

import json
import shutil
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ud_treebanks import conllu, discovery
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write, blob_id, keep_if_edited
from ud_treebanks.treebank import Treebank

_RECORD = "first-use.json"


@dataclass(frozen=True)
class Record:
    #: For each split, the blob id of each of its files, in order.
    splits: dict[str, dict[str, str]]
    train_words: int
    has_words: bool
    #: The mirrors that last served it; none for GitHub and LINDAT.
    mirrors: list[str] = field(compare=False)

    def describe(self, treebank: Treebank) -> Treebank:
        return replace(
            treebank.with_splits(self.splits, self.train_words), has_words=self.has_words
        )


def read(place: Path) -> Record | None:
    """The record in a treebank's folder. None if there is none, or if it is damaged."""
    try:
        return Record(**json.loads((place / _RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def keep(treebank: Treebank, splits: discovery.Splits, place: Path, mirrors: list[str]) -> Record:
    """Check a treebank's files, copy them to `place` and record them. The caller holds its lock."""
    name = f"{treebank.code} of UD {treebank.release}"
    if "test" not in splits:
        raise DataError(f"what was downloaded as {name} has no {treebank.code}-ud-test.conllu")
    paths = [path for parts in splits.values() for path in parts]
    discovery.warn_of_unused(paths[0].parent, paths, f"{treebank.code}-")
    for path in paths:
        conllu.check_whole(path, f"the downloaded {path.name}")
    record = Record(
        {split: {path.name: blob_id(path) for path in parts} for split, parts in splits.items()},
        discovery.count_words(splits.get("train", [])),
        discovery.has_words(splits.get("train") or splits["test"]),
        mirrors,
    )
    if read(place) not in (None, record):
        raise DataError(
            f"{name} has changed on the server since it was first downloaded, so scores on it "
            f"would not be comparable with earlier ones. To take the new files, delete {place}"
        )
    for path in paths:
        keep_if_edited(place / path.name, blob_id(path))
        with atomic_write(place / path.name, locked=True) as partial:
            shutil.copyfile(path, partial)
    # The record comes last, since it says that all is here.
    with atomic_write(place / _RECORD, locked=True) as partial:
        partial.write_text(json.dumps(asdict(record), indent=2), encoding="utf-8")
    return record
