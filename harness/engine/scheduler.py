"""Running a plan's jobs side by side, largest first."""

import logging
from collections.abc import Callable, Sequence
from threading import Event

from harness import hardware
from harness.engine.estimates import Estimator
from harness.engine.job import Job
from harness.engine.plan import Plan
from harness.engine.progress import Display, label
from harness.engine.supervisor import PackedJob, run_in_child
from harness.errors import HarnessError
from harness.runs.results import Result
from harness.training.protocol import FOLDS, fold_names

log = logging.getLogger(__name__)

#: A job, and whether this is only an assistant that takes some of its folds.
Task = tuple[Job, bool]
#: Takes what came of a job: its result, or why it failed.
Finish = Callable[[Job, Result | str], None]


def execute(
    plan: Plan,
    jobs: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
    scheduler: str | None = None,
) -> list[Result]:
    """Run what the store lacks, and return the result of each of the plan's runs."""
    store = plan.store
    hardware.check_device(device)
    store.create()
    _keep_imports(plan)
    results: dict[str, Result] = {}
    pending = []
    with store.in_use():
        _report([run for run in plan.runs if isinstance(run, Result)], plan)
        for run in plan.runs:
            if isinstance(run, Result):
                store.add_failure(results.setdefault(run.name, run))
            elif stored := run.stored():
                results[stored.name] = stored
            else:
                _warn_if_replacing(run)
                store.reserve(run.draft, [spec.key for spec in run.specs.values()])
                pending.append(run)

        def finish(job: Job, outcome: Result | str) -> None:
            if isinstance(outcome, str):
                outcome = job.draft.failed(outcome, job.key)
                store.add_failure(outcome)
            results[outcome.name] = outcome
            display.finished(outcome, store.log(outcome))

        with Display(len(pending), quiet) as display:
            if pending and scheduler:
                from harness.engine.cluster import run_on_cluster

                run_on_cluster(_tasks(pending, FOLDS), scheduler, device, finish)
            elif pending:
                _run_here(plan, pending, jobs, device, display, finish)
    return [results[(run if isinstance(run, Result) else run.draft).name] for run in plan.runs]


def _keep_imports(plan: Plan) -> None:
    names = {(run if isinstance(run, Result) else run.draft).system for run in plan.runs}
    for stored in plan.store.results():
        if stored.imported and stored.system in names:
            raise HarnessError(
                f"{stored.system} has an imported result on {stored.treebank}. A run would replace "
                "it or be averaged with it. Choose another --workdir, or rename the recipe."
            )


def _report(failures: list[Result], plan: Plan) -> None:
    """Say why some runs cannot start, each cause once."""
    if len(failures) == len(plan.runs) and len(plan.treebanks) > 1:
        # Most likely there is no network, and that is no result of any system's.
        raise HarnessError(f"No run can start. {label(failures[0])}: {failures[0].error}")
    for error, failure in {failure.error: failure for failure in failures}.items():
        log.warning("%s cannot run: %s", failure.treebank, error)


def _warn_if_replacing(job: Job) -> None:
    """A user's folders go by their names, so exp2/data would silently replace exp1/data."""
    old = job.store.result(job.draft)
    if old and old.status == "ok" and old.data["test"] != job.test.sha1:
        log.warning(
            "%s was scored on another test file, and that result will be replaced. To keep both, "
            "stop now and give the folder another name.",
            label(old),
        )


def _tasks(jobs: Sequence[Job], workers: int) -> list[Task]:
    """The jobs in the order to start them, then assistants for the workers that fall idle."""
    # A job on a parent's models comes last, when they are likely to be ready.
    ordered = sorted(jobs, key=lambda job: (job.on_parent, -job.words))
    folded = [job for job in ordered if not job.on_parent and _has_folds(job)]
    assistants = folded * (min(workers, FOLDS) - 1)
    return [(job, False) for job in ordered] + [(job, True) for job in assistants]


def _has_folds(job: Job) -> bool:
    return any(map(fold_names, job.specs.values()))


def _run_here(
    plan: Plan, pending: list[Job], jobs: int | None, device: str, display: Display, finish: Finish
) -> None:
    import joblib

    devices = hardware.devices(device)
    if jobs is None:
        jobs = len(devices) if device != "cpu" or hardware.stated_threads() else hardware.cores()
    # The thread count can change a sum's last bits, so it must not depend on what is left to do.
    whole = _tasks([run for run in plan.runs if isinstance(run, Job)], jobs)
    workers = min(jobs, len(whole))
    threads = hardware.threads_each(workers)
    machine = hardware.Machine(devices, hardware.free_memory())
    estimator = Estimator(plan.store.results())
    over = {job.draft.name: Event() for job in pending}

    def run(job: Job, assisting: bool) -> None:
        stop = over[job.draft.name]
        if assisting and not job.has_folds_left():
            return
        with machine.place(estimator.memory(job)) as place, display.job(job.draft) as listener:
            outcome = run_in_child(
                PackedJob.of(job, place, assisting), threads, listener, stop.is_set
            )
        if not (assisting or stop.is_set()):
            stop.set()
            finish(job, outcome)

    try:
        # Threads suffice, since each only watches the process that does the work.
        parallel = joblib.Parallel(workers, backend="threading", batch_size=1)
        parallel(joblib.delayed(run)(*task) for task in _tasks(pending, workers))
    finally:
        for stop in over.values():
            stop.set()
