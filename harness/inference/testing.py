"""Opening an exported folder as a system of `run-all`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.files import digest
from harness.inference.exported import load_export
from harness.inference.model_card import TRAINING_SENTENCES
from harness.recipes.reading import installed, system_name
from harness.training.finished import FinishedModel


def open_for_testing(given: str, recipe: str | None, settings: Mapping[str, Any]) -> FinishedModel:
    folder = Path(given).expanduser().absolute()
    models = load_export(folder, recipe, settings, "cpu", shared_settings=True)
    card, system, name = models.card, models.system, system_name(given)
    stages = card.stages.values()
    # The card of an earlier release does not say so, but shows a pretrained model.
    is_pretrained = any(stage.from_hub or stage.bundled or stage.user_supplied for stage in stages)
    system.recipe = replace(
        system.recipe,
        name=name,
        outside_resources=card.outside_resources or is_pretrained,
        shadows_installed=name in installed(),
    )
    # What a plug-in was trained with is part of the model, and no change of the user's.
    system.settings = {key: value for key, value in system.settings.items() if key in settings}
    shaping = {"stage", "version", "settings", "data"}
    content = digest([card.files, [stage.record.model_dump(include=shaping) for stage in stages]])
    has_digests = TRAINING_SENTENCES in card.files
    return FinishedModel(
        system=system,
        folder=folder,
        checksums=card.files,
        seed=card.seed,
        records={
            name: stage.record.model_copy(update={"key": digest([content, name])})
            for name, stage in card.stages.items()
        },
        stage_folders={name: models.store.model(name) for name in card.stages},
        releases={source.treebank: source.release for source in card.data},
        whole={source.treebank for source in card.data if source.use.startswith("all of it")},
        sentences=folder / TRAINING_SENTENCES if has_digests else None,
    )
