"""Loading the systems that an experiment names, each with its settings."""

import logging
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, UsageError
from harness.recipes.multi_source import MULTI_SOURCE
from harness.recipes.reading import expand
from harness.recipes.system import System, check_settings
from harness.training.experiment import DEFAULT_SYSTEMS, Experiment
from harness.workdir.variants import Variant
from ud_treebanks.conditions import Input, Scoring

log = logging.getLogger(__name__)

#: Gives the system of a name, with these settings.
Load = Callable[[str, Mapping[str, Any]], System]


def load_systems(
    asked: Experiment, load: Load, input: Input, scoring: Scoring, every: bool
) -> tuple[list[System], list[str]]:
    """A system for each name and point of the grid, and why any others cannot be loaded.

    With `every`, one that cannot be loaded is an error.
    """
    # In a transfer matrix, a source's models must have seen that source alone.
    shared = {f"{MULTI_SOURCE}.below": 0} if asked.transfer else {}
    grid = [dict(zip(asked.grid, point, strict=True)) for point in product(*asked.grid.values())]
    systems: list[System] = []
    errors: list[str] = []
    for variant in map(_variant, asked.systems or DEFAULT_SYSTEMS):
        settings = {**shared, **asked.settings, **(variant.settings or {})}
        loaded = []
        for name, point in product(expand([variant.system]), grid):
            try:
                system = load(str(name), settings | point)
                used = system.used(input, scoring)
                if missing := _missing(system, used):
                    if variant.system != "all":
                        raise HarnessError(missing)
                    log.warning("A system is left out. %s", missing)
                    continue
                for stage in used:
                    system.code(stage)
                loaded.append(system)
            except HarnessError as error:
                errors.append(str(error))
        if loaded:
            check_settings(variant.settings or {}, loaded)
        systems += loaded
    if not systems or (every and errors):
        raise HarnessError("\n".join(dict.fromkeys(errors)))
    for message in errors:
        log.warning("A system is left out. %s", message)
    try:
        check_settings([*asked.settings, *asked.grid], systems)
    except HarnessError as error:
        if not errors:
            raise
        log.warning("%s It is ignored, as it may be meant for a system that is left out.", error)
    return systems, errors


def _missing(system: System, used: list[str]) -> str:
    for name in used:
        if missing := system.stages[name].missing_input():
            return f"{system.recipe.name}, stage {name}: {missing}"
    return ""


def _variant(given: str | Path) -> Variant:
    variant = Variant.parse(given)
    for key in variant.conditions:
        raise UsageError(
            f"{given}: a system to run takes only STAGE.KEY settings in brackets. "
            f"Give --{key.replace('_', '-')} as an option, for all the systems."
        )
    return variant
