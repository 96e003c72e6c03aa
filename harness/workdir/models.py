"""A work directory's models and locks: plain files that name no absolute path."""

import errno
import json
import math
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from harness import files
from harness.errors import HarnessError
from harness.workdir.records import ModelRecord
from ud_treebanks.files import atomic_write, remove

#: That of what this release writes. `upgrade` converts what earlier ones wrote.
FORMAT = 3


class StoredModel(BaseModel):
    """A finished model's record.json: its record, with the sizes and checksums of its files."""

    record: ModelRecord
    files: dict[str, int]
    checksums: dict[str, str] = {}


class Marker(BaseModel):
    """A work directory's format.json."""

    format: int = FORMAT
    #: Whether it may hold models of earlier releases, which `training.upgrade` must look at.
    upgraded: bool = False


class Store:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.data = self.folder / "data"
        self.cache = self.folder / "cache"
        #: What stages have paid for. It is no cache, so `clean` never deletes it.
        self.replies: Path | None = self.folder / "replies"
        self._marker = self.folder / "format.json"
        try:
            marker = Marker.model_validate_json(self._marker.read_bytes())
        except (FileNotFoundError, ValidationError):
            marker = Marker()
        if marker.format not in range(1, FORMAT + 1):
            raise HarnessError(
                f"{self.folder} is in format {marker.format}, and this version reads up to "
                f"{FORMAT}. Upgrade ud-harness, or choose another --workdir."
            )
        self.format, self.upgraded = marker.format, marker.upgraded
        #: Whether an upgrade found that it cannot be written, and so works in memory.
        self.read_only = False
        self._retired_in_memory: set[str] = set()

    def create(self) -> None:
        """Make the folder ready for writing."""
        try:
            if self.read_only:
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            marker = Marker(upgraded=self.upgraded).model_dump()
            files.write_text(self._marker, json.dumps(marker) + "\n")
            for name in ("cache", "locks", "logs"):
                (self.folder / name).mkdir(exist_ok=True)
        except OSError as error:
            raise HarnessError(
                f"Cannot write in the work directory {self.folder}: {error.strerror}. "
                "Fix that, or choose another --workdir."
            ) from error

    def exists(self) -> bool:
        return self._marker.exists()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `harness clean` away."""
        lock = self._lock(f"run-{uuid.uuid4().hex}")
        with lock:
            try:
                yield
            finally:
                Path(lock.lock_file).unlink(missing_ok=True)

    def hold(self, name: str) -> AbstractContextManager[object]:
        """A lock to wait for. The system releases it when its process dies."""
        return nullcontext() if self.read_only else self._lock(name)

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Take a lock unless another process holds it, and say whether it was taken."""
        if self.read_only:
            yield True
            return
        lock = self._lock(name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def _lock(self, name: str) -> BaseFileLock:
        return FileLock(self.folder / "locks" / f"{name}.lock")

    def model(self, key: str) -> Path:
        """The folder of a finished model's files. That of a fold has a dot in its key."""
        return self.folder / ("folds" if "." in key else "models") / key / "model"

    def training(self, key: str) -> Path:
        """The folder of an unfinished model's checkpoints."""
        return self.folder / "training" / key

    def retire(self, key: str) -> None:
        """Move a model that must not be used, and those of its folds, out of the way."""
        if self.read_only:
            self._retired_in_memory.add(key)
            return
        for folder in [*self.folder.glob(f"folds/{key}.*"), self.model(key).parent]:
            if folder.exists():
                remove(place := self.folder / "retired" / folder.name)
                place.parent.mkdir(exist_ok=True)
                folder.rename(place)

    def was_retired(self, key: str) -> bool:
        return key in self._retired_in_memory or (self.folder / "retired" / key).exists()

    def model_record(self, key: str) -> ModelRecord | None:
        """The record of a finished model, or None if the model is missing or damaged."""
        folder = self.model(key)
        try:
            stored = StoredModel.model_validate_json(folder.with_name("record.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        is_usable = (
            key not in self._retired_in_memory
            and stored.files.items() <= files.sizes(folder).items()
            and files.intact(folder, stored.checksums, folder.with_name(".checked"))
        )
        if not is_usable:
            return None
        stored.record.disk = sum(stored.files.values())
        stored.record.parameters = _count_parameters(folder / name for name in stored.files)
        return stored.record

    def write_record(self, record: ModelRecord, folder: Path, sizes: dict[str, int]) -> None:
        """Write the record beside a model's folder, with the content that these files now have."""
        checksums = {name: files.checksum(folder / name) for name in sizes}
        stored = StoredModel(record=record, files=sizes, checksums=checksums)
        files.write_text(folder.with_name("record.json"), stored.model_dump_json(indent=1))

    def add_model(self, record: ModelRecord, folder: Path) -> None:
        """Store a copy of `folder` as a finished model, and drop its checkpoints."""
        with atomic_write(self.model(record.key).parent) as temporary:
            copy = shutil.copytree(folder, temporary / "model")
            self.write_record(record, copy, files.sizes(copy))
        remove(self.training(record.key))


def _count_parameters(paths: Iterable[Path]) -> int | None:
    """The numbers in those of the files that are safetensors. Only their headers are read."""
    count = 0
    for path in paths:
        if path.suffix == ".safetensors":
            try:
                with safe_open(path, "numpy") as tensors:
                    names = tensors.keys()
                    count += sum(math.prod(tensors.get_slice(name).get_shape()) for name in names)
            except SafetensorError:
                return None
    return count or None
