"""Training one model to hand on."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from harness import hardware
from harness.api.arguments import Folds, Name, Parents, Seed
from harness.api.checking import checked
from harness.api.experiments import TrainingOptions, read_experiment
from harness.errors import HarnessError
from harness.execution.compute import Compute
from harness.execution.scheduler import execute, train_only
from harness.inference.exporting import check_destination, export
from harness.inference.model_card import CardScores, ModelCard, TrainingSource, pathless
from harness.training.job import Job
from harness.training.plan import Plan
from harness.workdir.results import Result

log = logging.getLogger(__name__)


@checked
def train(
    system: Name,
    treebank: Name,
    output: Name,
    *,
    all_data: bool = False,
    scores: bool = True,
    overwrite: bool = False,
    seed: Seed = 1,
    parents: Parents | None = None,
    folds: Folds | None = None,
    **options: Unpack[TrainingOptions],
) -> ModelCard:
    """Write one self-contained model, training what the work directory lacks, and return its card.

    The card's scores are those of the run that `run-all` makes with the same options. Without
    `scores` that run is not made, and they are given only if it is stored.
    """
    options.setdefault("seeds", [seed])
    experiment, compute = read_experiment(
        systems=[system], treebanks=[treebank], parents=parents, folds=folds, **options
    )
    hardware.require_posix()
    plan = Plan(experiment, every_system=True)
    if len(plan.systems) != 1 or len(plan.treebanks) != 1 or len(set(experiment.seeds)) != 1:
        raise HarnessError("A model is of one system, one treebank and one seed. Name just those.")
    folder = Path(output).expanduser().resolve()
    check_destination(folder, plan.store, overwrite)
    job = plan.training(all_data)
    plan.store.create()
    with plan.store.in_use():
        if job.missing():
            train_only(plan, job, compute)
        result = _result(plan, compute, scores)
        manifest = ModelCard(
            system=job.run_spec.system,
            description=job.system.recipe.description,
            seed=job.run_spec.seed,
            quick=job.run_spec.quick,
            overrides=pathless(job.run_spec.settings),
            data=list(_sources(plan, job, all_data)),
            evaluation=_evaluation(result, job) if result else None,
        )
        return export(manifest, job.system, job.specs.values(), plan.store, folder, overwrite)


def _result(plan: Plan, compute: Compute, run: bool) -> Result | None:
    """A model that has been trained is worth having even if it cannot be scored."""
    [job] = plan.runs
    if not run:
        return job.stored() if isinstance(job, Job) else None
    if isinstance(job, Job):
        [job] = execute(plan, compute)
    if job.status != "ok":
        log.warning("The card has no scores, since scoring failed: %s", job.error)
        return None
    return job


def _evaluation(result: Result, job: Job) -> CardScores | None:
    seen = {sha1 for it in result.stages.values() for ids in it.data.values() for sha1 in ids}
    if result.data["test"] in seen:
        log.warning("The card has no scores, since the test file is also a training or dev file.")
        return None
    scored = {name: record.key for name, record in result.stages.items()}
    return CardScores(
        of_this_model=scored == {name: spec.key for name, spec in job.specs.items()},
        treebank=result.treebank,
        trained_on=result.model_treebank,
        split=result.split,
        folds=result.folds,
        input=result.input,
        scoring=result.scoring,
        scores={metric: counts.f1 for metric, counts in result.counts.items()},
        notes=pathless(result.notes),
    )


def _sources(plan: Plan, job: Job, all_data: bool) -> Iterator[TrainingSource]:
    """Each treebank that a stage trained on, the model's own first."""
    known, [part] = plan.known(), job.parts
    uses: dict[str, list[str]] = {}
    owner = job.run_spec.parent or job.run_spec.treebank
    for data in sorted(part.data.values(), key=lambda data: data.treebank != owner):
        if data.train:
            whole = data.treebank == owner and (all_data or known[owner].unsplit)
            size = (data.words - sum(it.words for it in data.borrowed)) // data.repeat
            use = f"{'all of it' if whole else 'training set'}, {size:,} words"
            uses.setdefault(data.treebank, []).append(use + "; dev set to stop on" * bool(data.dev))
    for sample in (it for data in part.data.values() for it in data.borrowed):
        uses.setdefault(sample.treebank, []).append(f"lent about {sample.words:,} words")
    for code, own in uses.items():
        treebank = known[code]
        yield TrainingSource(
            treebank=code,
            language=treebank.language,
            release="" if treebank.path else treebank.release,
            licence=treebank.licence,
            use="; ".join(dict.fromkeys(own)),
        )
