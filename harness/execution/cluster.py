"""Running jobs on dask.distributed, over a filesystem that all the machines share.

This uses dask's client and not joblib's backend for it, which hangs when dask gives up on a job.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from harness import hardware
from harness.errors import HarnessError
from harness.events import Listener
from harness.execution.supervisor import PackedJob, run_in_child
from harness.training.job import Job
from harness.workdir.results import Result

try:
    from distributed import Client, KilledWorker, as_completed, get_worker
except ImportError as error:
    raise HarnessError("--scheduler needs dask: pip install '.[cluster]' in the clone") from error

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10


def run_on_cluster(
    tasks: Sequence[tuple[Job, bool]],
    address: str,
    device: str,
    finish: Callable[[Job, Result | str], None],
) -> None:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarnessError(f"Cannot reach a dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet. The jobs start when some join.")
        jobs, assistants = {}, defaultdict(list)
        for place, (job, assisting) in enumerate(tasks):
            packed = PackedJob.of(job, device, assisting)
            future = client.submit(_work, packed, pure=False, priority=-place)
            if assisting:
                assistants[job.run_spec.identity].append(future)
            else:
                jobs[future] = job
        for future in as_completed(jobs, loop=client.loop):
            finish(jobs[future], _outcome(future))
            client.cancel(assistants[jobs[future].run_spec.identity])


def _outcome(future: Any) -> Result | str:
    try:
        outcome: Result | str = future.result()
    except KilledWorker as error:
        return (
            f"its worker died {error.allowed_failures + 1} times, perhaps for lack of memory or "
            "time. A rerun goes on from its last epoch."
        )
    except (Exception, CancelledError) as error:
        return f"the cluster lost the job: {type(error).__name__}: {error}"
    return outcome


def _work(packed: PackedJob) -> Result | str:
    """Runs on a worker."""
    worker = get_worker()
    if not packed.log.parent.is_dir():
        return f"the worker {worker.address} cannot see {packed.log.parent}; it must be shared."
    # Dask cannot stop a running task. It only marks one whose client has cancelled it, or gone.
    task = worker.state.tasks[worker.get_current_task()]
    return run_in_child(packed, hardware.threads(), Listener(), lambda: task.state == "cancelled")
