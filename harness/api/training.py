"""Training one model to hand on."""

import logging
from pathlib import Path
from typing import Unpack

from harness import hardware
from harness.api.arguments import Folds, Name, Names, Parents, Seed
from harness.api.card_contents import describe
from harness.api.checking import checked
from harness.api.experiments import TrainingOptions, read_experiment
from harness.errors import UsageError
from harness.execution.compute import Compute
from harness.execution.scheduler import execute, train_only
from harness.inference.exporting import check_destination, export
from harness.inference.model_card import ModelCard
from harness.training.job import Job
from harness.training.plan import Plan
from harness.workdir.results import Result

log = logging.getLogger(__name__)


@checked
def train(
    system: Name,
    treebank: Name | None = None,
    output: Name | None = None,
    *,
    all_data: bool = False,
    scores: bool = True,
    overwrite: bool = False,
    seed: Seed = 1,
    parents: Parents | None = None,
    train_on: Names = (),
    folds: Folds | None = None,
    **options: Unpack[TrainingOptions],
) -> ModelCard:
    """Write one self-contained model, training what the work directory lacks, and return its card.

    The card's scores are those of the run that `run-all` makes with the same options. Without
    `scores` that run is not made, and they are given only if it is stored.

    With `train_on`, `treebank` is the one to score on and to annotate like. If it is None, the
    scores are on the first of them.
    """
    if not (treebank or train_on):
        raise UsageError("Give the --treebank to train on, or several as --train-on.")
    if output is None:
        raise UsageError("Name the folder to write as `output`.")
    options.setdefault("seeds", [seed])
    experiment, compute = read_experiment(
        systems=[system],
        treebanks=[treebank] if treebank else [],
        parents=parents,
        train_on=train_on,
        folds=folds,
        **options,
    )
    hardware.require_posix()
    plan = Plan(experiment, every_system=True)
    if not treebank:
        plan.treebanks.targets = plan.treebanks.targets[:1]
    if (
        len(plan.systems) != 1
        or len(plan.treebanks.targets) != 1
        or len(set(experiment.seeds)) != 1
    ):
        raise UsageError("A model is of one system, one treebank and one seed. Name just those.")
    folder = Path(output).expanduser().resolve()
    check_destination(folder, plan.store, overwrite)
    job = plan.training(all_data)
    plan.store.create()
    with plan.store.in_use():
        if job.missing():
            train_only(plan, job, compute)
        card = describe(plan, job, _result(plan, compute, scores), all_data)
        return export(card, job.system, job.specs.values(), plan.store, folder, overwrite)


def _result(plan: Plan, compute: Compute, run: bool) -> Result | None:
    """The result for the card, from a new run if `run`. None if there is none.

    A model that has been trained is worth having even if it cannot be scored.
    """
    [job] = plan.runs
    if not run:
        return job.stored() if isinstance(job, Job) else None
    if isinstance(job, Job):
        [job] = execute(plan, compute)
    if job.status != "ok":
        log.warning("The card has no scores, since scoring failed: %s", job.error)
        return None
    return job
