"""Sharing out the machine: its cores, its memory and its GPUs."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from threading import Condition

import psutil

from harness.errors import HarnessError

#: For each version of cgroups: its folder, its limit's file, and its count of what is in use.
_MEMORY_FILES = [("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss")]
_TRY_DEVICE = """
import sys, torch
device = torch.device(sys.argv[1])
torch.ones(1, device=device).add(1).cpu()
print(torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 0)
"""


def require_posix() -> None:
    if sys.platform == "win32":
        raise HarnessError(
            "Jobs cannot start on Windows itself. Run this command in WSL (Windows Subsystem for "
            "Linux). score, results, compare and report work without it."
        )


def stated_threads() -> int | None:
    """The number of threads that the environment asks for."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return int(stated) if stated.isdigit() and int(stated) else None


def cores() -> int:
    import joblib  # It heeds affinity and container quotas, but is slow to import.

    return int(joblib.cpu_count())


def threads() -> int:
    """A job's threads. Several spin while they wait for each other, and on a machine that is busy
    with anything else that costs far more than they gain on an idle one."""
    return stated_threads() or 1


@contextmanager
def limited_threads() -> Iterator[None]:
    """Give the stages in this process a job's threads, and then give the caller's back."""
    torch, unset = sys.modules.get("torch"), "OMP_NUM_THREADS" not in os.environ
    with ExitStack() as stack:
        if unset:
            os.environ["OMP_NUM_THREADS"] = str(threads())
            stack.callback(os.environ.pop, "OMP_NUM_THREADS")
        if unset and torch:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads())
        yield


def free_memory(root: Path = Path("/")) -> int:
    """The bytes that jobs may take: what the machine has, within our cgroups' limits.

    `root` is that of the filesystem in which Linux shows them.
    """
    free = [psutil.virtual_memory().available]
    groups = re.findall(r"(?m)^\d+:(?:|.*\bmemory\b.*):/(.*)$", _text(root / "proc/self/cgroup"))
    # Slurm sets the limit on an ancestor, and in a container our own group is the root.
    for group in {above for name in ["", *groups] for above in (Path(name), *Path(name).parents)}:
        for version, limit_file, in_use in _MEMORY_FILES:
            folder = root / "sys/fs/cgroup" / version / group
            if (limit := _text(folder / limit_file)).isdigit():
                used = re.findall(rf"(?m)^{in_use} (\d+)", _text(folder / "memory.stat"))
                free.append(int(limit) - sum(map(int, used)))
    return min(free)


def _text(path: Path) -> str:
    return path.read_text().strip() if os.access(path, os.R_OK) else ""


def peak_memory() -> int:
    """The most bytes that this process, or any one that it started, has held."""
    import resource  # Windows has none, and still lists results.

    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    own, children = (resource.getrusage(who).ru_maxrss for who in whose)
    # On Linux that count starts from the parent's, which may be a notebook full of data.
    if since_start := re.search(r"VmHWM:\s*(\d+)", _text(Path("/proc/self/status"))):
        own = int(since_start[1])
    return max(own, children) * (1 if sys.platform == "darwin" else 1024)


def processor(device: str) -> str | None:
    """The name of what computes on `device`, if it is known. A GPU's comes with its CPU's."""
    if device == "cpu" or not _cpu_name():
        return _cpu_name()
    if device == "mps":
        return f"the GPU of {_cpu_name()}"
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return f"{torch.cuda.get_device_name(device)} with {_cpu_name()}"
    return None


@cache
def _cpu_name() -> str | None:
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        return answer.stdout.strip() or None
    facts = dict(re.findall(r"(?m)^(.+?)\s*: (.+)$", _text(Path("/proc/cpuinfo"))))
    # Virtual machines give processors of many generations one name, and ARM gives them none.
    if number := facts.get("model") or facts.get("CPU part"):
        name = re.sub(r"\((R|TM)\)", "", facts.get("model name", platform.machine()))
        return f"{' '.join(name.split())} (model {number})"
    return None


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


def try_device(device: str) -> int:
    """Compute on a device with PyTorch, and give its free bytes, or 0 if they are not known."""
    if device == "cpu":
        return 0
    # In another process, so that this one holds none of the GPU's memory.
    command = [sys.executable, "-c", _TRY_DEVICE, device]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        said = re.findall(r"(?m)^[\w.]*Error: (.{1,200})", done.stderr) or ["it crashed"]
        raise HarnessError(f"PyTorch cannot use --device {device}: {said[-1]}")
    return int(done.stdout.split()[-1])


class Machine:
    """Lets a job start when its memory is free, and gives it the least busy device with room."""

    def __init__(self, devices: Mapping[str, float], memory: int) -> None:
        self.busy = dict.fromkeys(devices, 0)
        self.free, self.free_on = memory, dict(devices)
        self.changed = Condition()

    @contextmanager
    def place(self, memory: int, on_device: float = 0) -> Iterator[str]:
        def open_devices() -> list[str]:
            # The needs are only estimates, so a job that seems too large may still try alone.
            if memory > self.free and any(self.busy.values()):
                return []
            return [d for d, jobs in self.busy.items() if not jobs or on_device <= self.free_on[d]]

        with self.changed:
            device = min(self.changed.wait_for(open_devices), key=self.busy.__getitem__)
            self._book(device, 1, memory, on_device)
        try:
            yield device
        finally:
            with self.changed:
                self._book(device, -1, -memory, -on_device)
                self.changed.notify_all()

    def _book(self, device: str, jobs: int, memory: int, on_device: float) -> None:
        self.busy[device] += jobs
        self.free -= memory
        self.free_on[device] -= on_device
