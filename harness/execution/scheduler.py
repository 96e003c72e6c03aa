"""Carrying out a plan: reusing the stored results, and handing the other jobs to an executor."""

import logging
from collections.abc import Sequence

from harness.errors import HarnessError
from harness.execution.compute import Compute
from harness.execution.executors import executor_for
from harness.execution.progress import Display, label
from harness.files import digest
from harness.training.job import Job
from harness.training.plan import Plan, spec_of
from harness.workdir.origins import remember
from harness.workdir.results import Result
from harness.workdir.variants import Variant
from harness.workdir.versions import make_current, outdate_others, possible_versions

log = logging.getLogger(__name__)


def execute(plan: Plan, compute: Compute) -> list[Result]:
    """Run what the work directory lacks, and return the result of each of the plan's runs."""
    store, executor = plan.store, executor_for(compute, plan.systems)
    store.create()
    results: dict[str, Result] = {}
    pending = []
    with store.in_use():
        _refuse_names_of_imports(plan)
        _report([run for run in plan.runs if isinstance(run, Result)], plan)
        _remember_paths(plan)
        versions = possible_versions(store, [spec_of(run) for run in plan.runs])
        for run in plan.runs:
            if isinstance(run, Result):
                results[run.identity] = store.add_failure(run)
            elif stored := run.stored():
                results[run.run_spec.identity] = make_current(store, stored, versions)
            else:
                store.reserve(run.run_spec, [spec.key for spec in run.specs.values()])
                pending.append(run)

        def finish(job: Job, outcome: Result | str) -> None:
            if isinstance(outcome, str):
                outcome = store.add_failure(Result.failure(job.run_spec, outcome, job.key))
            results[job.run_spec.identity] = outcome
            display.finished(outcome, store.log(outcome))

        try:
            if pending:
                with Display(len(pending), compute.quiet) as display:
                    executor.run(pending, display, finish)
        finally:
            outdate_others(store, list(results.values()))
    return [results[spec_of(run).identity] for run in plan.runs]


def train_only(plan: Plan, job: Job, compute: Compute) -> None:
    """Run a job that is not `scored`, and store no result: it is no run, even if it fails."""
    keys = [spec.key for spec in job.specs.values()]
    run = None if job.parts[1:] else plan.runs[0]
    # Models that no result will name stay reserved, so that `clean` spares them.
    is_shared = isinstance(run, Job) and keys == [spec.key for spec in run.specs.values()]
    changes = {} if is_shared else {"treebank_id": digest(keys)}
    plan.store.reserve(job.run_spec.model_copy(update=changes), keys)
    outcomes: list[Result | str] = []
    with Display(1, compute.quiet) as display:
        executor = executor_for(compute, plan.systems)
        executor.run([job], display, lambda _, outcome: outcomes.append(outcome))
    if isinstance(outcomes[0], str):
        raise HarnessError(f"{outcomes[0]}\n  Its log is {plan.store.log(job.run_spec)}")


def _remember_paths(plan: Plan) -> None:
    """Record where each run's data is, so that `rescore` can tell if it changes."""
    known, asked = plan.treebanks.known(), plan.asked
    runs = [run.run_spec for run in plan.runs if isinstance(run, Job)]
    read = {
        run.identity: [known[code] for code in (run.treebank, *run.training_files, *run.sources)]
        for run in runs
    }
    systems = [Variant.parse(system).system for system in asked.systems]
    remember(plan.store, plan.task, plan.treebanks.targets, asked.sources, read, systems)


def _refuse_names_of_imports(plan: Plan) -> None:
    for stored in plan.store.results([system.recipe.name for system in plan.systems]):
        if stored.imported:
            raise HarnessError(
                f"{stored.system} has an imported result on {stored.treebank}. A run would replace "
                "it or be averaged with it. Choose another --workdir, or rename the recipe."
            )


def _report(failures: Sequence[Result], plan: Plan) -> None:
    """Say why some runs cannot start, each cause once."""
    if len(failures) == len(plan.runs) and len(plan.treebanks.targets) > 1:
        # Most likely there is no network, and that is no result of any system's.
        raise HarnessError(f"No run can start. {label(failures[0])}: {failures[0].error}")
    for error, failure in {failure.error: failure for failure in failures}.items():
        log.warning("%s cannot run: %s", failure.treebank, error)
