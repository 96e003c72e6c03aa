"""Progress on standard error: bars on a terminal, and otherwise a line per epoch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from harness.events import Listener
from harness.workdir.results import Result
from harness.workdir.run import RunSpec


def label(run: RunSpec) -> str:
    details = [
        "dev" if run.split == "dev" else "",
        f"first {run.limit}" if run.limit else "",
        run.overrides,
        f"seed {run.seed}" if run.seed != 1 else "",
    ]
    return ", ".join([f"{run.system} on {run.treebank}", *filter(None, details)])


class Display:
    def __init__(self, total: int, quiet: bool = False) -> None:
        self.console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self.bars = Progress(
            TimeElapsedColumn(),
            BarColumn(bar_width=12),
            TextColumn("{task.description}", markup=False, table_column=Column(ratio=1)),
            expand=True,
            console=self.console,
            transient=True,
            redirect_stdout=False,
            disable=not self.console.is_interactive,
        )
        self.total, self.count = total, 0
        self.warned: set[str] = set()

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.bars.disable:
            self.bars.stop()

    @contextmanager
    def job(self, run: RunSpec) -> Iterator[Listener]:
        bar = _Bar(self, label(run))
        try:
            yield bar
        finally:
            self.bars.remove_task(bar.task)

    def finished(self, result: Result, log: Path) -> None:
        self.count += 1
        if result.status == "ok":
            outcome = f"LAS {result.counts['LAS'].f1:.2f}"
        else:
            outcome = f"failed: {result.error}\n  Its log is {log}"
        self.console.print(f"[{self.count}/{self.total}] {label(result)}: {outcome}")


class _Bar(Listener):
    def __init__(self, display: Display, name: str) -> None:
        self.display, self.name = display, name
        self.task = display.bars.add_task(f"{name}: starting", total=1)

    def status(self, text: str) -> None:
        self.display.bars.update(self.task, description=f"{self.name}: {text}", completed=0)

    def note(self, text: str) -> None:
        self.status(text)
        if self.display.bars.disable:
            self.display.console.print(f"{self.name}: {text}")

    def warn(self, text: str) -> None:
        if text not in self.display.warned:
            self.display.warned.add(text)
            self.display.console.print(f"Warning: {self.name}: {text}")

    def done(self, fraction: float) -> None:
        # A bar that reaches its end would stop its clock.
        self.display.bars.update(self.task, completed=min(fraction, 0.999))
