"""The options that every function which trains shares."""

from dataclasses import fields
from typing import Any, TypedDict

from harness.api.arguments import Count, Device, Name, Names, Release, Settings, SomeSeeds
from harness.execution.compute import Compute
from harness.training.experiment import Experiment
from harness.workdir.workdir import usual_workdir
from ud_treebanks.conditions import Input, Scoring


class TrainingOptions(TypedDict, total=False):
    """Each is the field of the same name in `Experiment` or in `Compute`."""

    task: Name | None
    release: Release | None
    input: Input | None
    scoring: Scoring | None
    sources: Names
    workdir: Name | None
    settings: Settings | None
    seeds: SomeSeeds
    quick: bool
    language: str | None
    jobs: Count | None
    device: Device
    scheduler: str | None
    quiet: bool


def read_experiment(**arguments: object) -> tuple[Experiment, Compute]:
    """What to run and where, from checked arguments. One that is None takes its default."""
    given: dict[str, Any] = {name: value for name, value in arguments.items() if value is not None}
    given["workdir"] = usual_workdir(given.get("workdir"))
    where = {field.name: given.pop(field.name) for field in fields(Compute) if field.name in given}
    return Experiment(**given), Compute(**where)
