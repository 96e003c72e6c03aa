"""The systems as `harness systems` lists them."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from harness.contract import operational_settings
from harness.errors import HarnessError
from harness.recipes.reading import Recipe, expand, installed, load_recipe
from harness.recipes.system import System, check_settings

log = logging.getLogger(__name__)


def describe_systems(
    names: Sequence[str], settings: Mapping[str, Any], quick: bool
) -> list[dict[str, Any]]:
    """A record for each named system with all its settings, or a brief one for each installed."""
    if names:
        systems = [System(load_recipe(name), settings, quick) for name in expand(names)]
        check_settings(settings, systems)
        return list(map(_in_full, systems))
    records = []
    for name in installed():
        try:
            records.append(_in_brief(load_recipe(name)))
        except HarnessError as error:
            log.warning("%s", error)
    return records


def _in_brief(recipe: Recipe) -> dict[str, Any]:
    return {
        "name": recipe.name,
        "description": recipe.description,
        "outside_resources": recipe.outside_resources,
        "stages": {name: {"stage": entry.target} for name, entry in recipe.stages.items()},
    }


def _in_full(system: System) -> dict[str, Any]:
    record = _in_brief(system.recipe)
    for name, stage in system.stages.items():
        record["stages"][name] |= stage.model_dump(mode="json")
        record["stages"][name] |= {key: getattr(stage, key) for key in operational_settings(stage)}
    for name, stage in system.if_borrowing.items():
        keys = {*system.recipe.stages[name].if_borrowing}
        record["stages"][name]["if_borrowing"] = stage.model_dump(mode="json", include=keys)
    return record | {"multi_source": system.multi_source and system.multi_source.model_dump()}
