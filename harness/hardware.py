"""Sharing out the machine: its cores, its memory and its GPUs."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Condition

import psutil

from harness.errors import HarnessError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def stated_threads() -> int | None:
    """The number of threads that the environment asks for."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return int(stated) if stated.isdigit() and int(stated) else None


def cores() -> int:
    import joblib  # It heeds affinity and container quotas, but is slow to import.

    return int(joblib.cpu_count())


def threads_each(jobs: int) -> int:
    return stated_threads() or max(1, cores() // jobs)


def free_memory() -> int:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    available = psutil.virtual_memory().available
    return min(available, int(limit)) if limit.isdigit() else available


def peak_memory() -> int:
    """The most bytes that this process, or any one that it started, has held."""
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * max(resource.getrusage(who).ru_maxrss for who in whose)


def check_device(device: str) -> None:
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        raise HarnessError(f"The device {device!r} is not cpu, cuda, cuda:N or mps.")


def devices(device: str) -> list[str]:
    """The devices that `--device` stands for: with "cuda", each GPU that is visible."""
    if device != "cuda":
        return [device]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        count = len([name for name in visible.split(",") if name.strip() not in ("", "-1")])
    elif shutil.which("nvidia-smi"):
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
        count = sum(line.startswith("GPU ") for line in listing.stdout.splitlines())
    else:
        count = 0
    if not count:
        raise HarnessError(
            "--device cuda: neither CUDA_VISIBLE_DEVICES nor nvidia-smi shows a GPU. "
            "Use --device cpu, or name one as cuda:0."
        )
    return [f"cuda:{number}" for number in range(count)]


class Machine:
    """Lets a job start when its memory is free, and gives it the least busy device."""

    def __init__(self, devices: Sequence[str], memory: int) -> None:
        self.busy = dict.fromkeys(devices, 0)
        self.free = memory
        self.changed = Condition()

    @contextmanager
    def place(self, memory: int) -> Iterator[str]:
        with self.changed:
            # The need is only an estimate, so a job that seems too large may still try alone.
            self.changed.wait_for(lambda: memory <= self.free or not any(self.busy.values()))
            device = min(self.busy, key=self.busy.__getitem__)
            self.busy[device] += 1
            self.free -= memory
        try:
            yield device
        finally:
            with self.changed:
                self.busy[device] -= 1
                self.free += memory
                self.changed.notify_all()
