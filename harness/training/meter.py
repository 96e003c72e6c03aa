"""Timing a stage's work, and noticing when the cache spared it some."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness import hardware
from harness.training.epochs import Stopwatch
from harness.workdir.records import Annotating

#: Some test sentences are in the training set too, so a first run also finds a few in the cache.
NEGLIGIBLE_SHARE = 0.1


class Meter:
    """Adds up the time of the blocks that it measures."""

    def __init__(self, cache_folder: Path) -> None:
        self.cpu_seconds = self.wall_seconds = 0.0
        #: What the stages report through `Context.usage`.
        self.usage: Counter[str] = Counter()
        self._prefix = f"{cache_folder}{os.sep}"
        #: For each file of the cache that a stage tried to read, whether it was there at first.
        self._found: dict[str, bool] = {}

    @contextmanager
    def measuring(self) -> Iterator[None]:
        running, clock = _running_meters(), Stopwatch()
        running.append(self)
        try:
            yield
        finally:
            running.remove(self)
            cpu, wall = clock.lap()
            self.cpu_seconds += cpu
            self.wall_seconds += wall

    @property
    def from_cache(self) -> bool:
        """Whether an earlier run had done part of the work, so that the times are too short."""
        return sum(self._found.values()) > NEGLIGIBLE_SHARE * len(self._found)

    def record(self, device: str) -> Annotating:
        return Annotating(
            cpu_seconds=self.cpu_seconds,
            wall_seconds=self.wall_seconds,
            from_cache=self.from_cache,
            processor=hardware.processor(device),
            threads=hardware.stated_threads(),
            peak_memory=hardware.peak_memory(),
        )

    def note_read(self, path: str) -> None:
        if path.startswith(self._prefix) and path not in self._found:
            self._found[path] = Path(path).is_file()


@cache
def _running_meters() -> list[Meter]:
    """The meters that are now told of each file that is opened.

    An audit hook cannot be removed, so one serves every meter of the process.
    """
    meters: list[Meter] = []

    def on_event(event: str, arguments: tuple[object, ...]) -> None:
        if meters and event == "open" and str(arguments[1]).startswith("r"):
            for meter in meters:
                meter.note_read(str(arguments[0]))

    sys.addaudithook(on_event)
    return meters
