"""Running jobs side by side, largest first."""

import logging
import os
from collections.abc import Sequence
from threading import Event

import joblib

from harness.experiment import Plan
from harness.job import Job
from harness.progress import Display, label
from harness.results import Result
from harness.supervisor import run_in_child

log = logging.getLogger(__name__)


def execute(plan: Plan, jobs: int = 1, device: str = "cpu", quiet: bool = False) -> list[Result]:
    """Run what the store lacks, and return the result of each of the plan's runs."""
    plan.store.create()
    results: dict[int, Result] = {}
    pending: dict[int, Job] = {}
    for index, run in enumerate(plan.runs):
        if isinstance(run, Result):
            plan.store.add_failure(run)
            log.warning("%s cannot run: %s", label(run), run.error)
            results[index] = run
        elif stored := run.stored():
            results[index] = stored
        else:
            pending[index] = run
    if pending:
        order = sorted(pending, key=lambda index: _priority(pending[index]))
        with Display(len(order), quiet) as display:
            done = _run_jobs([pending[index] for index in order], jobs, device, display)
        results.update(zip(order, done, strict=True))
    return [results[index] for index in sorted(results)]


def _priority(job: Job) -> tuple[bool, int]:
    # A job on a parent's models comes last, when they are likely to be ready.
    return job.draft.model_treebank != job.draft.treebank, -(job.draft.train_words or 0)


def _run_jobs(jobs: Sequence[Job], workers: int, device: str, display: Display) -> list[Result]:
    """The result of each job, in order."""
    workers = min(workers, len(jobs))
    threads = int(os.environ.get("OMP_NUM_THREADS") or max(1, joblib.cpu_count() // workers))
    stop = Event()

    def run(job: Job) -> Result:
        with display.job(job.draft) as listener:
            result = run_in_child(job, device, threads, listener, stop)
        if not stop.is_set():
            display.finished(result, job.store.log(result))
        return result

    try:
        # Threads suffice, since each only watches the process that does the work.
        parallel = joblib.Parallel(workers, backend="threading", batch_size=1)
        return list(parallel(joblib.delayed(run)(job) for job in jobs))
    finally:
        stop.set()
