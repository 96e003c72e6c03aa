"""What the card of a newly trained model says of its data and its scores."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from harness.inference.model_card import CardScores, ModelCard, TrainingSource, pathless
from harness.training.job import Job
from harness.training.plan import Plan
from harness.workdir.results import Result

log = logging.getLogger(__name__)


def describe(plan: Plan, job: Job, result: Result | None, all_data: bool) -> ModelCard:
    """`result` is that of the run with the same options, if there is one."""
    run, is_named = job.run_spec, bool(plan.asked.treebanks)
    return ModelCard(
        system=run.system,
        description=job.system.recipe.description,
        seed=run.seed,
        quick=run.quick,
        overrides=pathless(run.settings),
        outside_resources=run.outside_resources,
        treebank=run.treebank if is_named and run.treebank in run.train_on else "",
        data=list(_sources(plan, job, all_data)),
        evaluation=_scores(result, job) if result else None,
    )


def _scores(result: Result, job: Job) -> CardScores | None:
    stages = result.stages.values()
    seen = {sha1 for stage in stages for hashes in stage.data.values() for sha1 in hashes}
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
    """Each treebank that a stage trained on, starting with the one that the model is for."""
    known, [part] = plan.treebanks.known(), job.parts
    chosen = job.run_spec.train_on or [job.run_spec.treebank]
    uses: dict[str, list[str]] = defaultdict(list)
    main = [source for data in part.data.values() for source in data.main if source.train]
    for source in sorted(main, key=lambda source: source.treebank not in chosen):
        whole = source.treebank in chosen and (all_data or known[source.treebank].unsplit)
        words = round(source.words / source.weight)
        use = f"{'all of it' if whole else 'training set'}, {words:,} words"
        uses[source.treebank].append(f"{use}; dev set to stop on" if source.dev else use)
    for data in part.data.values():
        for sample in data.borrowed:
            uses[sample.treebank].append(f"a sample of about {sample.words:,} words")
    for code, phrases in uses.items():
        treebank = known[code]
        yield TrainingSource(
            treebank=code,
            language=treebank.language,
            release="" if treebank.path else treebank.release,
            licence=treebank.licence,
            use="; ".join(dict.fromkeys(phrases)),
        )
