"""A work directory's models and locks: plain files that name no absolute path."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from harness import files
from harness.errors import HarnessError
from harness.workdir.records import ModelRecord
from ud_treebanks.files import atomic_write, remove

#: Format 2 records what tells namesakes, splits and tasks apart. Format 1 is read as it is.
FORMAT = 2


class Manifest(BaseModel):
    """A stored model's record, with the sizes and checksums of its files."""

    record: ModelRecord
    files: dict[str, int]
    #: Formats 1 and 2 have none. They are taken when such a model is first looked at.
    checksums: dict[str, str] | None = None


class Store:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.data = self.folder / "data"
        self.cache = self.folder / "cache"
        self._marker = self.folder / "format.json"
        try:
            found = json.loads(self._marker.read_bytes())["format"]
        except (FileNotFoundError, ValueError, LookupError):
            found = FORMAT
        if found not in range(1, FORMAT + 1):
            raise HarnessError(
                f"{self.folder} is in format {found}, and this version reads up to {FORMAT}. "
                "Upgrade ud-harness, or choose another --workdir."
            )

    def create(self) -> None:
        """Make the folder ready for writing."""
        try:
            files.write_text(self._marker, json.dumps({"format": FORMAT}) + "\n")
            for name in ("cache", "locks", "logs"):
                (self.folder / name).mkdir(exist_ok=True)
        except OSError as error:
            raise HarnessError(
                f"Cannot write in the work directory {self.folder}: {error.strerror}. "
                "Mend that, or choose another --workdir."
            ) from error

    def exists(self) -> bool:
        return self._marker.exists()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `harness clean` away."""
        lock = self.hold(f"run-{uuid.uuid4().hex}")
        with lock:
            try:
                yield
            finally:
                Path(lock.lock_file).unlink(missing_ok=True)

    def hold(self, name: str) -> BaseFileLock:
        """A lock to wait for. The system releases it when its process dies."""
        return FileLock(self.folder / "locks" / f"{name}.lock")

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Take a lock unless another process holds it, and say whether it was taken."""
        lock = self.hold(name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def model(self, key: str) -> Path:
        """The folder of a finished model's own files. That of a fold has a dot in its key."""
        return self.folder / ("folds" if "." in key else "models") / key / "model"

    def training(self, key: str) -> Path:
        """The folder of an unfinished model's checkpoints."""
        return self.folder / "training" / key

    def retired(self, key: str) -> Path:
        """Where a model that was learnt wrongly is moved, to free its key."""
        return self.folder / "retired" / key

    def model_record(self, key: str) -> ModelRecord | None:
        """The record of a finished model, or None if the model is missing or damaged."""
        folder = self.model(key)
        try:
            path = folder.with_name("record.json")
            manifest = Manifest.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        manifest.record.disk = sum(manifest.files.values())
        if not manifest.files.items() <= files.sizes(folder).items():
            return None
        if manifest.checksums is None:
            with suppress(OSError):
                self.write_record(manifest.record, folder, manifest.files)
        elif not files.intact(folder, manifest.checksums, folder.with_name(".checked")):
            return None
        return manifest.record

    def write_record(self, record: ModelRecord, folder: Path, sizes: dict[str, int]) -> None:
        """Write the record beside a model's folder, with the content that these files now have."""
        with atomic_write(folder.with_name("record.json")) as draft, draft.open("wb") as file:
            checksums = {name: files.checksum(folder / name) for name in sizes}
            manifest = Manifest(record=record, files=sizes, checksums=checksums)
            file.write(manifest.model_dump_json(indent=1).encode())

    def add_model(self, record: ModelRecord, folder: Path) -> None:
        """Store a copy of `folder` as a finished model, and drop its checkpoints."""
        with atomic_write(self.model(record.key).parent) as draft:
            shutil.copytree(folder, draft / "model")
            self.write_record(record, draft / "model", files.sizes(draft / "model"))
        remove(self.training(record.key))
