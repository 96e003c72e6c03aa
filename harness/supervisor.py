"""Running a job in a child process, so that any failure comes back as a value."""

import json
import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from threading import Event
from typing import Any

from harness.events import Listener, cause
from harness.job import Job
from harness.results import Result


def run_in_child(job: Job, device: str, threads: int, listener: Listener, stop: Event) -> Result:
    """The job's result, which is stored whether it is a success or, unless stopped, a failure."""
    try:
        outcome = _supervise(job, device, threads, listener, stop)
    except OSError as error:
        outcome = cause(error)
    if isinstance(outcome, Result):
        return outcome
    failure = job.draft.failed(outcome, job.key)
    if not stop.is_set():
        job.store.add_failure(failure)
    return failure


def _supervise(
    job: Job, device: str, threads: int, listener: Listener, stop: Event
) -> Result | str:
    environment = os.environ | {
        "OMP_NUM_THREADS": str(threads),
        "MKL_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": str(threads),
        "PYTHONHASHSEED": "0",  # A stage that walks a set must resume as it would have gone on.
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
    }
    outcome: Result | str | None = None
    with job.store.log(job.draft).open("ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "harness.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    assert child.stdin
    # Leaving this block closes the child's input, at which its whole process group is killed.
    with suppress(BrokenPipeError), child:
        pickle.dump((sys.path, pickle.dumps((job, device))), child.stdin)
        child.stdin.flush()
        for event, value in _events(child, stop):
            if event == "result":
                outcome = Result.model_validate(value)
            elif event == "error":
                outcome = value
            else:
                getattr(listener, event)(value)
    return outcome or _death(child.returncode)


def _events(child: subprocess.Popen[bytes], stop: Event) -> Iterator[tuple[str, Any]]:
    """The child's events until it ends. A process that it forked may hold the pipe open longer."""
    assert child.stdout
    pending = b""
    while not stop.is_set():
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
