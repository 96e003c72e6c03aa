"""Listing systems, and trying one out."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.api.arguments import Device, Name, Names, Seconds, Settings, names
from harness.api.checking import checked
from harness.errors import UsageError
from harness.recipes.listing import describe_systems
from harness.workdir.variants import Variant
from ud_treebanks.conditions import Input, Scoring

if TYPE_CHECKING:
    from harness.inference.check.trial import Finding


@checked
def list_systems(
    systems: Names = (), *, settings: Settings | None = None, quick: bool = False
) -> list[dict[str, Any]]:
    """The installed systems, or those that are named with all their settings."""
    shared = dict(settings or {})
    variants = [Variant.parse(system) for system in names(systems)]
    if any(variant.conditions for variant in variants):
        raise UsageError(
            "Only settings, as STAGE.KEY=VALUE, can stand in a system's brackets here."
        )
    if not any(variant.settings for variant in variants):
        return describe_systems([variant.system for variant in variants], shared, quick)
    return [
        record
        for variant in variants
        for record in describe_systems(
            [variant.system], shared | {**(variant.settings or {})}, quick
        )
    ]


@checked
def check_system(
    system: Name,
    *,
    input: Input | None = None,
    scoring: Scoring | None = None,
    settings: Settings | None = None,
    device: Device = "cpu",
    timeout: Seconds = 45,
    log: Name = os.devnull,
    on_finding: Callable[[Any], None] | None = None,
    quiet: bool = False,
) -> list["Finding"]:
    """Try a system on the demo release. It has passed if no finding's `level` is "error".

    Its tracebacks, and all that it prints, go to the file `log`. Unless `quiet`, `on_finding` is
    given each finding as it is made.
    """
    # Listing the systems need not wait for these.
    from harness.inference.check import supervision
    from harness.training.experiment import Experiment

    if system == "all":
        raise UsageError("Name one system, by its name or its recipe's path.")
    findings = []

    def record(finding: "Finding") -> None:
        findings.append(finding)
        if on_finding and not quiet:
            on_finding(finding)

    experiment = Experiment(names(system), input=input, scoring=scoring, settings=settings or {})
    supervision.check_system(experiment, device, timeout, Path(log), record)
    return findings
