"""Writing stored models as one folder that needs no work directory."""

import hashlib
import logging
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from harness.errors import HarnessError
from harness.files import checksum, digest
from harness.inference import manifest as layout
from harness.inference.card import card
from harness.inference.manifest import ExportedStage, Manifest
from harness.overwriting import WouldOverwrite
from harness.recipes.system import System
from harness.training.model_specs import ModelSpec
from harness.workdir.models import Store
from ud_treebanks.files import atomic_write, remove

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
        manifest = layout.read_manifest(folder)
    except HarnessError:
        raise HarnessError(
            f"{folder} exists, and is not a model that can be replaced. Choose another -o."
        ) from None
    if not overwrite and (loss := _loss(folder, manifest, store)):
        raise WouldOverwrite(f"{loss}. Choose another -o, or add --overwrite to replace {folder}.")


def _loss(folder: Path, manifest: Manifest, store: Store) -> str | None:
    """What would be lost if the model in this folder were replaced."""
    for name, path in layout.own_files(folder).items():
        if name not in manifest.files and path.name not in layout.LEFT_BY_FILE_MANAGERS:
            return f"{path} is no part of the model there, and would be lost"
        if name in manifest.files and checksum(path) != manifest.files[name]:
            return f"{path} has been changed"
    card_path = folder / layout.CARD
    if card_path.is_file() and manifest.written != _written(manifest, card_path.read_bytes()):
        return f"{card_path} or {layout.MANIFEST} may have been edited"
    if not all(store.model_record(stage.record.key) for stage in manifest.stages.values()):
        return f"The model in {folder} is not in this work directory, and may be the only copy"
    return None


def _written(manifest: Manifest, card_content: bytes) -> str:
    described = manifest.model_dump_json(exclude={"written"}).encode()
    return hashlib.sha256(described + card_content).hexdigest()


def export(
    manifest: Manifest,
    system: System,
    specs: Iterable[ModelSpec],
    store: Store,
    folder: Path,
    overwrite: bool,
) -> Manifest:
    """Write these models under the `manifest`, and give it back with their stages and files."""
    by_name = {spec.name: spec for spec in specs}
    replaced = folder.with_name(f".{folder.name}.replaced")
    with store.hold(f"export-{digest(str(folder))}"):
        with atomic_write(folder, locked=True) as draft:
            draft.mkdir()
            stages = {
                name: _write_stage(by_name[name], entry.target, store, draft)
                for name, entry in system.recipe.stages.items()
                if name in by_name
            }
            files = {name: checksum(it) for name, it in layout.own_files(draft).items()}
            manifest = manifest.model_copy(update={"stages": stages, "files": files})
            card_content = card(manifest, system).encode()
            manifest.written = _written(manifest, card_content)
            (draft / layout.MANIFEST).write_bytes(manifest.model_dump_json(indent=1).encode())
            (draft / layout.CARD).write_bytes(card_content)
            check_destination(folder, store, overwrite)
            # Deleting it in place would leave half a model to a kill.
            if folder.exists():
                remove(replaced)
                folder.rename(replaced)
        remove(replaced)
    return manifest


def _write_stage(spec: ModelSpec, target: str, store: Store, folder: Path) -> ExportedStage:
    if not (record := store.model_record(spec.key)):
        raise HarnessError(f"The stored {spec.name} is gone. Repeat the command.")
    spec.check_unchanged()
    # A model holds data, so nothing in it stays executable.
    own = folder / layout.STAGES / layout.folder_name(spec.name)
    shutil.copytree(store.model(spec.key), own, copy_function=shutil.copyfile)
    record.stage, record.settings = layout.pathless(target), layout.portable_settings(spec.stage)
    record.code = spec.code_digest
    stage = ExportedStage(record=record)
    if not layout.is_built_in(target):
        stage.code = spec.code_digest
        stage.code_files = sorted({path.name for path in (*spec.code.held, *spec.code.watched)})
        return stage
    for setting in spec.stage.path_settings:
        if not (value := getattr(spec.stage, setting)):
            continue
        if not (path := Path(value).expanduser()).exists():
            stage.fetched.append(setting)
            continue
        record.settings[setting] = path.resolve().name
        if path.is_file():
            stage.spent.append(setting)
        elif _copy_part(path, layout.part_folder(folder, spec.name, setting)):
            stage.copied.append(setting)
        else:
            stage.wanted.append(setting)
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
