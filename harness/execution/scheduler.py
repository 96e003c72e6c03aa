"""Running a plan's jobs side by side, largest first."""

import logging
from collections.abc import Callable, Mapping, Sequence
from threading import Event

from harness import hardware
from harness.errors import HarnessError
from harness.execution.compute import Compute
from harness.execution.estimates import Estimator
from harness.execution.progress import Display, label
from harness.execution.supervisor import PackedJob, run_in_child
from harness.training.job import Job
from harness.training.plan import Plan, draft_of
from harness.training.protocol import FOLDS, fold_names
from harness.workdir.identity import TRAINING_SPLITS
from harness.workdir.migration import adopt_results, carry_models
from harness.workdir.origins import remember
from harness.workdir.results import Result
from harness.workdir.retirement import retire_wrong_models
from harness.workdir.versions import make_current, outdate_others

log = logging.getLogger(__name__)

#: More bytes than any GPU has.
WHOLE_GPU = 2**60

#: A job, and whether this is only an assistant that takes some of its folds.
Task = tuple[Job, bool]
#: Takes what came of a job: its result, or why it failed.
Finish = Callable[[Job, Result | str], None]


def execute(plan: Plan, compute: Compute) -> list[Result]:
    """Run what the store lacks, and return the result of each of the plan's runs."""
    store, devices = plan.store, usable_devices(plan, compute)
    store.create()
    _keep_imports(plan)
    results: dict[str, Result] = {}
    pending = []
    with store.in_use():
        _report([run for run in plan.runs if isinstance(run, Result)], plan)
        migrate(plan)
        _remember(plan)
        earlier = store.all_results()
        for run in plan.runs:
            if isinstance(run, Result):
                store.add_failure(results.setdefault(run.identity, run))
            elif stored := run.stored():
                results[run.draft.identity] = make_current(store, stored, earlier)
            else:
                store.reserve(run.draft, [spec.key for spec in run.specs.values()])
                pending.append(run)

        def finish(job: Job, outcome: Result | str) -> None:
            if isinstance(outcome, str):
                outcome = job.draft.failed(outcome, job.key)
                store.add_failure(outcome)
            results[job.draft.identity] = outcome
            display.finished(outcome, store.log(outcome))

        try:
            with Display(len(pending), compute.quiet) as display:
                dispatch(pending, compute, devices, display, finish)
        finally:
            outdate_others(store, list(results.values()))
    return [results[draft_of(run).identity] for run in plan.runs]


def dispatch(
    jobs: list[Job],
    compute: Compute,
    devices: Mapping[str, float],
    display: Display,
    finish: Finish,
) -> None:
    """Run jobs on the cluster or on this machine's `devices`, and pass on what comes of each."""
    if jobs and compute.scheduler:
        from harness.execution.cluster import run_on_cluster

        run_on_cluster(_tasks(jobs, FOLDS), compute.scheduler, compute.device, finish)
    elif jobs:
        _run_here(jobs, compute.jobs, devices, display, finish)


def _remember(plan: Plan) -> None:
    """Record what each run reads and where that is, so that `rescore` can tell if it changes."""
    known, read = plan.known(), {}
    for job in (run for run in plan.runs if isinstance(run, Job)):
        run = job.draft
        trained_on = {data.treebank for part in job.parts for data in part.data.values()}
        run.training_files = {
            code: [
                file.sha1
                for split in TRAINING_SPLITS
                for file in plan.library.files(known[code], split)
            ]
            for code in sorted(trained_on)
        }
        codes = [run.treebank, *trained_on, *run.sources]
        read[run.identity] = [known[code] for code in codes]
    remember(plan.store, plan.task, plan.treebanks, plan.asked.sources, read, plan.asked.systems)


def _keep_imports(plan: Plan) -> None:
    names = {draft_of(run).system for run in plan.runs}
    for stored in plan.store.all_results():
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


def migrate(plan: Plan) -> None:
    """Bring what earlier releases stored of the plan's systems up to date."""
    results = plan.store.all_results()
    old = [result for result in results if not result.system_id]
    for job in [run for run in plan.runs if isinstance(run, Job)]:
        carry_models(plan.store, job.specs.values(), job.draft.seed)
        retire_wrong_models(plan.store, job.specs.values(), job.draft.seed, results)
        if old:
            adopt_results(plan.store, old, job.draft, job.system, plan.own_files(job.draft))


def usable_devices(plan: Plan, compute: Compute) -> dict[str, float]:
    """The free bytes of each device. One that PyTorch cannot use is refused before any training."""
    hardware.check_device(device := compute.device)
    if compute.scheduler:  # The devices are the workers'.
        return {}
    stages = [stage for system in plan.systems for stage in system.stages.values()]
    devices = hardware.devices(device)
    # An outside program may reach a GPU that our PyTorch cannot.
    if device != "cpu" and any(stage.precision("cpu") for stage in stages):
        return {name: hardware.try_device(name) for name in devices}
    return dict.fromkeys(devices, 0)


def _gpu_memory(job: Job) -> float:
    needs = [spec.stage.gpu_memory() for spec in job.specs.values()]
    return max(WHOLE_GPU if need is None else need for need in needs)


def _tasks(jobs: Sequence[Job], workers: int) -> list[Task]:
    """The jobs in the order to start them, then assistants for the workers that fall idle."""
    # A job on a parent's models comes last, when they are likely to be ready.
    ordered = sorted(jobs, key=lambda job: (job.on_parent, -job.words))
    folded = [job for job in ordered if not job.on_parent and _has_folds(job)]
    assistants = folded * (min(workers, FOLDS) - 1)
    return [(job, False) for job in ordered] + [(job, True) for job in assistants]


def _has_folds(job: Job) -> bool:
    return bool(job.parts[1:]) or any(map(fold_names, job.specs.values()))


def _run_here(
    pending: list[Job],
    jobs: int | None,
    devices: Mapping[str, float],
    display: Display,
    finish: Finish,
) -> None:
    import joblib

    machine = hardware.Machine(devices, hardware.free_memory())
    workers = jobs or max(1, hardware.cores() // hardware.threads())
    tasks = _tasks(pending, workers)
    estimator = Estimator(pending[0].store.all_results())
    over = {job.draft.identity: Event() for job in pending}

    def run(job: Job, assisting: bool) -> None:
        stop = over[job.draft.identity]
        if assisting and not job.has_folds_left():
            return
        # With --jobs, the user has said how many may share a GPU.
        on_device = 0 if jobs or "cpu" in devices else _gpu_memory(job)
        with (
            machine.place(estimator.memory(job), on_device) as place,
            display.job(job.draft) as listener,
        ):
            outcome = run_in_child(
                PackedJob.of(job, place, assisting), hardware.threads(), listener, stop.is_set
            )
        if not (assisting or stop.is_set()):
            stop.set()
            finish(job, outcome)

    try:
        # Threads suffice, since each only watches the process that does the work.
        parallel = joblib.Parallel(min(workers, len(tasks)), backend="threading", batch_size=1)
        parallel(joblib.delayed(run)(*task) for task in tasks)
    finally:
        for stop in over.values():
            stop.set()
