"""Writing stored models as one folder that needs no work directory."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from harness.errors import HarnessError
from harness.files import checksum, digest
from harness.inference import model_card
from harness.inference.model_card import CardStage, ModelCard
from harness.inference.readme import readme
from harness.overwriting import WouldOverwrite
from harness.recipes.key_names import key_name
from harness.recipes.reading import CARD_FILE
from harness.recipes.system import System
from harness.training.overlap import seen_sentences
from harness.workdir.model_specs import ModelSpec
from harness.workdir.models import Store
from ud_treebanks.files import atomic_write

log = logging.getLogger(__name__)

#: Weights in these shapes may be pickles, or repeat the tensors for another library.
_OTHER_WEIGHTS = (".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".h5", ".msgpack", ".onnx")


def check_destination(folder: Path, store: Store, overwrite: bool) -> None:
    """Refuse a place that cannot be written, or that holds anything but an earlier model.

    Unless `overwrite`, that model must be unedited, and the work directory must still have it.
    """
    if store.folder.resolve().is_relative_to(folder):
        raise HarnessError(f"{folder} holds the work directory. Choose another -o.")
    above = next(place for place in folder.parents if place.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise HarnessError(f"Cannot make a folder in {above}. Choose another -o.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        card = model_card.read_card(folder)
    except HarnessError:
        raise HarnessError(
            f"{folder} exists, and is not a model that can be replaced. Choose another -o."
        ) from None
    if not overwrite and (loss := _loss(folder, card, store)):
        raise WouldOverwrite(f"{loss}. Choose another -o, or add --overwrite to replace {folder}.")


def _loss(folder: Path, card: ModelCard, store: Store) -> str | None:
    """What would be lost if the model in this folder were replaced."""
    for name, path in model_card.model_files(folder).items():
        if name not in card.files and path.name not in model_card.LEFT_BY_FILE_MANAGERS:
            return f"{path} is no part of the model there, and would be lost"
        if name in card.files and checksum(path) != card.files[name]:
            return f"{path} has been changed"
    readme_path = folder / model_card.README
    if readme_path.is_file() and card.written != _written(card, readme_path.read_bytes()):
        return f"{readme_path} or {CARD_FILE} may have been edited"
    if not all(store.model_record(stage.record.key) for stage in card.stages.values()):
        return f"The model in {folder} is not in this work directory, and may be the only copy"
    return None


def _written(card: ModelCard, readme_content: bytes) -> str:
    described = card.model_dump_json(exclude={"written"}, by_alias=True).encode()
    return hashlib.sha256(described + readme_content).hexdigest()


def export(
    card: ModelCard,
    system: System,
    specs: Iterable[ModelSpec],
    store: Store,
    folder: Path,
    overwrite: bool,
) -> ModelCard:
    """Write these models under the `card`, and give it back with their stages and files."""
    by_name = {spec.name: spec for spec in specs}
    with (
        store.hold(f"export-{digest(str(folder))}"),
        atomic_write(folder, locked=True) as temporary,
    ):
        temporary.mkdir()
        stages = {
            name: _write_stage(by_name[name], entry.target, store, temporary)
            for name, entry in system.recipe.stages.items()
            if name in by_name
        }
        _write_training_sentences(by_name.values(), card.seed, temporary)
        files = {name: checksum(path) for name, path in model_card.model_files(temporary).items()}
        card = card.model_copy(update={"stages": stages, "files": files})
        readme_content = readme(card, system).encode()
        card.written = _written(card, readme_content)
        (temporary / CARD_FILE).write_bytes(card.model_dump_json(indent=1, by_alias=True).encode())
        (temporary / model_card.README).write_bytes(readme_content)
        check_destination(folder, store, overwrite)
    return card


def _write_training_sentences(specs: Iterable[ModelSpec], seed: int, folder: Path) -> None:
    digests = seen_sentences([spec.data for spec in specs if spec.data], seed)
    lines = "".join(f"{line}\n" for line in sorted(digests))
    (folder / model_card.TRAINING_SENTENCES).write_bytes(lines.encode())


def _write_stage(spec: ModelSpec, target: str, store: Store, folder: Path) -> CardStage:
    if not (record := store.model_record(spec.key)):
        raise HarnessError(f"The stored {spec.name} is gone. Repeat the command.")
    spec.check_unchanged()
    # A model holds data, so nothing in it stays executable.
    copy = folder / model_card.STAGES / model_card.folder_name(spec.name)
    shutil.copytree(store.model(spec.key), copy, copy_function=shutil.copyfile)
    record.stage, record.settings = (
        model_card.pathless(key_name(target)),
        model_card.portable_settings(spec.stage),
    )
    record.code = spec.code_digest
    stage = CardStage(record=record)
    if not model_card.is_built_in(target):
        stage.code = spec.code_digest
        stage.code_files = sorted({path.name for path in (*spec.code.held, *spec.code.watched)})
        return stage
    for setting in spec.stage.path_settings:
        if not (value := getattr(spec.stage, setting)):
            continue
        if not (path := Path(value).expanduser()).exists():
            stage.from_hub.append(setting)
            continue
        record.settings[setting] = path.resolve().name
        if path.is_file():
            stage.training_only.append(setting)
        elif _copy_part(path, model_card.part_folder(folder, spec.name, setting)):
            stage.bundled.append(setting)
        else:
            stage.user_supplied.append(setting)
            log.warning(
                "%s has no weights in safetensors, and a model holds no pickle. Hand that folder "
                "on beside the model, to be named with --set %s.%s=FOLDER.",
                path,
                spec.name,
                setting,
            )
    return stage


def _copy_part(source: Path, part: Path) -> bool:
    """Copy a pretrained network's tensors, settings and vocabulary, if it has such tensors."""
    if not any(source.glob("*.safetensors")):
        return False
    part.mkdir(parents=True)
    for path in source.iterdir():
        if path.is_file() and path.suffix not in (*_OTHER_WEIGHTS, ".py"):
            shutil.copyfile(path, part / path.name)
    return True
