"""Trying a system on the demo release, in a process that is free to crash or hang."""

import pickle
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import hardware
from harness.events import Listener
from harness.execution.supervisor import PackedJob, run_in_child
from harness.inference.check.trial import Finding, Trial, authors_line
from harness.training.experiment import Experiment
from harness.workdir.results import Result

_DUMPED_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


class _Relay(Listener):
    def __init__(self, report: Callable[[Finding], None]) -> None:
        self.report, self.step = report, "starting"

    def status(self, text: str) -> None:
        self.step = text

    def note(self, text: str) -> None:
        self.report(Finding.model_validate_json(text))

    def warn(self, text: str) -> None:
        self.report(Finding(level="warning", step=self.step, text=text))


def check_system(
    asked: Experiment, device: str, timeout: float, log: Path, report: Callable[[Finding], None]
) -> None:
    """Report on each step as it ends. One that takes over `timeout` seconds ends the check."""
    hardware.require_posix()
    relay = _Relay(report)
    with TemporaryDirectory() as folder:
        dump = Path(folder, "stack.txt")
        dump.touch()
        demo = replace(asked, release="demo", treebanks=["demo_big"], workdir=Path(folder, "work"))
        trial = Trial(demo, timeout, dump)
        order = PackedJob(
            pickle.dumps((trial, hardware.devices(device)[0], False)), log, Path.cwd()
        )
        outcome = run_in_child(order, hardware.threads(), relay, stopped=lambda: False)
        if stacks := dump.read_text(errors="replace"):
            # The main thread is dumped last.
            frames = _DUMPED_FRAME.findall(stacks.rpartition("Thread 0x")[2])
            outcome = (
                f"it had not finished after {timeout:g} s{authors_line(frames)}. If it does not "
                "hang, give the stage smaller `quick` settings, or raise --timeout."
            )
    if not isinstance(outcome, Result):
        report(Finding(level="error", step=relay.step, text=outcome))
