"""Running a job in a child process, so that any failure comes back as a value."""

import json
import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.events import Listener, cause
from harness.training.job import Job
from harness.workdir.results import Result

# The child imports what its parent would. PYTHONPATH would also reach the programs of a stage.
_START = "import sys; sys.path[:] = sys.argv[1:]; from harness.execution.child import main; main()"
# By default glibc returns large tensors to the system after every training step, and faulting their
# pages in again slows training. Other C libraries ignore this, and the user's own value wins.
_KEEP_MEMORY = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"
    f":glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**30}"
}


def job_environment(threads: int) -> dict[str, str]:
    return {
        **_KEEP_MEMORY,
        **os.environ,
        "OMP_NUM_THREADS": str(threads),
        "MKL_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": str(threads),
        "PYTHONHASHSEED": "0",  # A stage that walks a set must resume as it would have gone on.
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
    }


@dataclass(frozen=True)
class PackedJob:
    """A job, packed so that it can be passed on without importing its stages."""

    pickled: bytes
    log: Path
    folder: Path

    @classmethod
    def of(cls, job: Job, device: str, assisting: bool) -> Self:
        return cls(pickle.dumps((job, device, assisting)), job.store.log(job.run_spec), Path.cwd())


def run_in_child(
    packed: PackedJob, threads: int, listener: Listener, stopped: Callable[[], bool]
) -> Result | str:
    """The job's result, which the child has stored, or else why there is none."""
    try:
        return "it was stopped." if stopped() else _supervise(packed, threads, listener, stopped)
    except OSError as error:
        return cause(error)


def _supervise(
    packed: PackedJob, threads: int, listener: Listener, stopped: Callable[[], bool]
) -> Result | str:
    outcome: Result | str | None = None
    with packed.log.open("ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=packed.folder,
            env=job_environment(threads),
            start_new_session=True,
        )
    assert child.stdin
    # Leaving this block closes the child's input, at which its whole process group is killed.
    with suppress(BrokenPipeError), child:
        pickle.dump(packed.pickled, child.stdin)
        child.stdin.flush()
        for event, value in _events(child, stopped):
            if event == "result":
                outcome = Result.model_validate(value)
            elif event == "error":
                outcome = value
            else:
                getattr(listener, event)(value)
    return outcome or _death(child.returncode)


def _events(
    child: subprocess.Popen[bytes], stopped: Callable[[], bool]
) -> Iterator[tuple[str, Any]]:
    """The child's events until it ends. A process that it forked may hold the pipe open longer."""
    assert child.stdout
    pending = b""
    while not stopped():
        ended = child.poll() is not None
        if select.select([child.stdout], [], [], 0.2)[0]:
            if not (data := os.read(child.stdout.fileno(), 1 << 16)):
                with suppress(subprocess.TimeoutExpired):
                    child.wait(5)
                return
            *lines, pending = (pending + data).split(b"\n")
            yield from map(json.loads, lines)
        elif ended:
            return


def _death(status: int) -> str:
    if status == -signal.SIGKILL:
        return (
            "the job was killed (SIGKILL), most likely for lack of memory. Run it again with fewer "
            "--jobs or more memory; it goes on from its last epoch."
        )
    if status < 0:
        return f"the job died of signal {-status} ({signal.strsignal(-status)})."
    return f"the job ended early, with exit status {status}."
