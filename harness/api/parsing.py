"""Loading a trained system, to parse with it."""

import os
from pathlib import Path

from harness.api.arguments import Count, Device, Name, Names, Release, Seed, Settings, names
from harness.api.checking import checked
from harness.inference.exported import load_export
from harness.inference.pipeline import Pipeline
from harness.inference.stored import load_run
from harness.inference.trained import TrainedSystem
from harness.workdir.workdir import usual_workdir


@checked
def load_model(
    path: Name,
    *,
    system: Name | None = None,
    treebank: Name | None = None,
    settings: Settings | None = None,
    device: Device = "cpu",
) -> TrainedSystem:
    """The model that `train` wrote. `system` is the recipe that has its plug-ins, if it has any.

    A model of several treebanks annotates as `treebank` is annotated.
    """
    recipe = os.fspath(system) if system else None
    code = os.fspath(treebank) if treebank else None
    return TrainedSystem(Pipeline(load_export(Path(path), recipe, settings or {}, device, code)))


@checked
def load_system(
    system: Name,
    treebank: Name | None = None,
    *,
    train_on: Names = (),
    task: Name | None = None,
    release: Release | None = None,
    workdir: Name | None = None,
    settings: Settings | None = None,
    seed: Seed = 1,
    train_words: Count | None = None,
    quick: bool = False,
    device: Device = "cpu",
) -> TrainedSystem:
    """The system that `run` or `harness run-all` trained with the same options."""
    stored = load_run(
        os.fspath(system),
        os.fspath(treebank or ""),
        train_on=names(train_on),
        task=os.fspath(task) if task else None,
        release=release,
        workdir=usual_workdir(workdir),
        settings=settings,
        seed=seed,
        train_words=train_words,
        quick=quick,
        device=device,
    )
    return TrainedSystem(Pipeline(stored))
