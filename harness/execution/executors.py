"""Where jobs run: in processes on this machine, in this very process, or on a cluster."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from harness import hardware
from harness.events import Listener, cause
from harness.execution.compute import Compute
from harness.execution.estimates import Estimator
from harness.execution.progress import Display
from harness.execution.supervisor import PackedJob, run_in_child
from harness.recipes.system import System
from harness.training.job import Job
from harness.training.protocol import FOLDS, fold_names
from harness.workdir.results import Result

#: More bytes than any GPU has.
WHOLE_GPU = 2**60

#: Takes what came of a job: its result, or why it failed.
Finish = Callable[[Job, Result | str], None]
#: Runs a job with so many threads, until it ends or is told to stop.
Launch = Callable[[PackedJob, int, Listener, Callable[[], bool]], Result | str]


class Executor(Protocol):
    def run(self, jobs: Sequence[Job], display: Display, finish: Finish) -> None:
        """Return when `finish` has been called for each job."""


@dataclass(frozen=True)
class LocalExecutor:
    """A process for each job, as many at once as the cores and the memory allow."""

    #: The free bytes of each device.
    devices: Mapping[str, float]
    #: `--jobs`.
    jobs: int | None = None
    cores: int = field(default_factory=hardware.cores)
    memory: int = field(default_factory=hardware.free_memory)
    launch: Launch = run_in_child

    def run(self, jobs: Sequence[Job], display: Display, finish: Finish) -> None:
        import joblib

        machine = hardware.Machine(self.devices, self.memory)
        workers = self.jobs or max(1, self.cores // hardware.threads())
        queue = _with_assistants(jobs, workers)
        estimator = Estimator(jobs[0].store.results())
        ended = {job.run_spec.identity: Event() for job in jobs}

        def run_one(job: Job, assisting: bool) -> None:
            stop = ended[job.run_spec.identity]
            if assisting and not job.has_folds_left():
                return
            # With --jobs, the user has said how many may share a GPU.
            on_device = 0 if self.jobs or "cpu" in self.devices else _gpu_memory(job)
            with (
                machine.place(estimator.memory(job), on_device) as device,
                display.job(job.run_spec) as listener,
            ):
                packed = PackedJob.of(job, device, assisting)
                outcome = self.launch(packed, hardware.threads(), listener, stop.is_set)
            if not (assisting or stop.is_set()):
                stop.set()
                finish(job, outcome)

        try:
            # Threads suffice, since each only watches the process that does the work.
            parallel = joblib.Parallel(min(workers, len(queue)), backend="threading", batch_size=1)
            parallel(joblib.delayed(run_one)(job, assisting) for job, assisting in queue)
        finally:
            for stop in ended.values():
                stop.set()


@dataclass(frozen=True)
class ClusterExecutor:
    address: str
    device: str

    def run(self, jobs: Sequence[Job], display: Display, finish: Finish) -> None:
        from harness.execution.cluster import run_on_cluster  # It needs dask.

        run_on_cluster(_with_assistants(jobs, FOLDS), self.address, self.device, finish)


class InProcessExecutor:
    """One job after another on the CPU, for tests and debuggers. A crash ends the caller too."""

    def run(self, jobs: Sequence[Job], display: Display, finish: Finish) -> None:
        for job in _largest_first(jobs):
            outcome: Result | str
            with display.job(job.run_spec) as listener:
                try:
                    # A copy makes its stages anew, as another process would.
                    outcome = pickle.loads(pickle.dumps(job)).run("cpu", listener)
                except Exception as error:
                    outcome = cause(error)
            finish(job, outcome)


_chosen: ContextVar[Executor | None] = ContextVar("executor", default=None)


@contextmanager
def using(executor: Executor) -> Iterator[None]:
    """Within this block, every command runs its jobs with this executor."""
    token = _chosen.set(executor)
    try:
        yield
    finally:
        _chosen.reset(token)


def executor_for(compute: Compute, systems: Sequence[System]) -> Executor:
    """The executor that the options ask for. A device that PyTorch cannot use is refused."""
    if chosen := _chosen.get():
        return chosen
    if compute.scheduler:
        return ClusterExecutor(compute.scheduler, compute.device)
    stages = [stage for system in systems for stage in system.stages.values()]
    devices = hardware.devices(compute.device)
    # An outside program may reach a GPU that our PyTorch cannot.
    if compute.device != "cpu" and any(stage.precision("cpu") for stage in stages):
        return LocalExecutor({name: hardware.try_device(name) for name in devices}, compute.jobs)
    return LocalExecutor(dict.fromkeys(devices, 0), compute.jobs)


def _largest_first(jobs: Sequence[Job]) -> list[Job]:
    """Largest first. A job on a parent's models comes last, when they are likely to be ready."""
    return sorted(jobs, key=lambda job: (job.on_parent, -job.words))


def _with_assistants(jobs: Sequence[Job], workers: int) -> list[tuple[Job, bool]]:
    """The jobs, then assistants that take some of their folds for the workers that fall idle."""
    ordered = _largest_first(jobs)
    with_folds = [job for job in ordered if not job.on_parent and _has_folds(job)]
    assistants = with_folds * (min(workers, FOLDS) - 1)
    return [(job, False) for job in ordered] + [(job, True) for job in assistants]


def _has_folds(job: Job) -> bool:
    return len(job.parts) > 1 or any(map(fold_names, job.specs.values()))


def _gpu_memory(job: Job) -> float:
    needs = [spec.stage.gpu_memory() for spec in job.specs.values()]
    return max(WHOLE_GPU if need is None else need for need in needs)
