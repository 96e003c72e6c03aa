"""What planning has worked out from data files, kept so that it need not parse them again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

import ud_treebanks
from harness.files import digest, has_content, write_text
from ud_treebanks.fetch import DataFile

Value = TypeVar("Value")


class PlanningCache:
    def __init__(self, folder: Path, writes: bool) -> None:
        self.folder, self.writes = folder, writes
        self._known: dict[str, Any] = {}

    def get(
        self, kind: type[Value], inputs: tuple[object, ...], make: Callable[[], Value]
    ) -> Value:
        """What `make` gives. `inputs` names the step and all that it depends on."""
        key = digest([repr(inputs), str(self.folder), _code_stamp()])
        if key not in self._known:
            self._known[key] = self._read_or_make(TypeAdapter(kind), self.folder / key, make)
        value: Value = self._known[key]
        return value

    def _read_or_make(
        self, kind: TypeAdapter[Value], path: Path, make: Callable[[], Value]
    ) -> Value:
        with suppress(OSError, ValidationError):
            value = kind.validate_json(path.read_bytes())
            if all(has_content(file.path, file.sha1) for file in _files_in(value)):
                return value
        value = make()
        if self.writes and self.folder.parent.is_dir():
            with suppress(OSError, ValueError):  # Failing to remember only costs time.
                write_text(path, kind.dump_json(value).decode())
        return value


def _files_in(value: object) -> Iterator[DataFile]:
    if isinstance(value, DataFile):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _files_in(item)


@cache
def _code_stamp() -> str:
    """What changes with any edit or upgrade of the code that reads, cleans and divides data."""
    folders = Path(__file__).parent, Path(ud_treebanks.__file__).parent
    paths = sorted(path for folder in folders for path in folder.glob("*.py"))
    return digest([[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in paths])
