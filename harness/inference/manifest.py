"""What a model folder says of itself in model.json, and whether its files bear that out.

README.md      the card, for people
model.json     the manifest
stages/NAME/   what each stage stored
parts/NAME/    a folder that a setting named, such as a local encoder
"""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from harness.contract import Stage
from harness.errors import HarnessError
from harness.files import checksum
from harness.recipes.plugins import stage_class
from harness.recipes.reading import ALIASES, Entry
from harness.training.model_specs import unset_later
from harness.workdir.records import ModelRecord
from harness.workdir.results import VERSION

FORMAT = 1
MANIFEST, CARD, STAGES, PARTS = "model.json", "README.md", "stages", "parts"
LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db")

_FOLDERS = re.compile(r"""(?<![^\s='"])~?/[^\s'"]*/""")


class ExportedStage(BaseModel):
    #: Its `stage` is spelled as in the recipe. No path in it has its folders.
    record: ModelRecord
    #: The digest of a plug-in's or command's code, and the names of its files.
    code: str = ""
    code_files: list[str] = []
    #: The settings whose folders are copied into `parts`.
    copied: list[str] = []
    #: The settings whose folders could not be, and which the user must give.
    wanted: list[str] = []
    #: The settings that named a file to train on, such as a corpus.
    spent: list[str] = []
    #: The settings that name something to download, such as an encoder on a hub.
    fetched: list[str] = []


class Source(BaseModel):
    """A treebank that was trained on."""

    treebank: str
    language: str
    #: Empty for a treebank of the user's own.
    release: str
    licence: str
    #: What was used of it.
    use: str


class Evaluation(BaseModel):
    #: If False, the scores are of other models of the same recipe, which had less of the data.
    of_this_model: bool
    treebank: str
    trained_on: str | None
    split: str
    folds: int | None
    input: str
    scoring: str
    scores: dict[str, float]
    notes: list[str]


class Manifest(BaseModel):
    ud_harness_model: int = FORMAT
    version: str = VERSION
    system: str
    description: str
    seed: int
    quick: bool
    overrides: dict[str, Any]
    data: list[Source]
    evaluation: Evaluation | None
    #: In the recipe's order.
    stages: dict[str, ExportedStage] = {}
    #: The SHA-256 of every file but this one and the card, which its owner may edit.
    files: dict[str, str] = {}
    #: A digest of the rest of this file and of the card, which shows whether they were edited.
    written: str = ""


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        state = f"has no {MANIFEST}" if folder.is_dir() else "is not a folder"
        raise HarnessError(f"{folder} {state}. Name the whole folder that `harness train` wrote.")
    try:
        content = json.loads(path.read_bytes())
        if (found := content["ud_harness_model"]) > FORMAT:
            raise HarnessError(
                f"{folder} is a model of format {found}, and this version reads up to {FORMAT}. "
                "Upgrade ud-harness."
            )
        return Manifest.model_validate(content)
    except (ValueError, ValidationError, LookupError, TypeError):
        raise _damaged(folder, f"{MANIFEST} is cut short, or is not a manifest") from None


def check_files(folder: Path, manifest: Manifest) -> None:
    found = own_files(folder)
    for name, expected in manifest.files.items():
        if name not in found:
            raise _damaged(folder, f"{name} is missing")
        if checksum(found[name]) != expected:
            raise _damaged(folder, f"{name} is cut short or altered")
    # A stage may read any file in its folder. An archive from a Mac adds those named "._*".
    for name in sorted(found.keys() - manifest.files.keys()):
        harmless = found[name].name.startswith((*LEFT_BY_FILE_MANAGERS, "._"))
        if name.startswith((f"{STAGES}/", f"{PARTS}/")) and not harmless:
            raise _damaged(folder, f"{name} has been added")


def own_files(folder: Path) -> dict[str, Path]:
    """The files of a model folder by their names in it, less the manifest and the card."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {name: it for name, it in found.items() if it.is_file() and name not in (MANIFEST, CARD)}


def folder_name(name: str) -> str:
    """The name of a stage or setting as that of a folder, which cannot lead out of the model."""
    return quote(name, safe="").replace(".", "%2E")


def part_folder(model: Path, stage: str, setting: str) -> Path:
    return model / PARTS / folder_name(f"{stage}-{setting}")


def is_built_in(target: str) -> bool:
    """Whether a stage is our own code through and through: no plug-in, and it runs no command."""
    place = target.rpartition(":")[0]
    if not re.fullmatch(r"ud_systems(\.(?!py$)\w+)+", ALIASES.get(place, place)):
        return False
    return stage_class(Entry(target, Path()), []).code_files is Stage.code_files


def portable_settings(stage: Stage) -> dict[str, Any]:
    settings: dict[str, Any] = pathless(stage.model_dump(mode="json", exclude=unset_later(stage)))
    return settings


def pathless(value: Any) -> Any:
    """Settings with each absolute path cut down to its last name."""
    if isinstance(value, dict):
        return {key: pathless(item) for key, item in value.items()}
    if isinstance(value, list):
        return [pathless(item) for item in value]
    if not isinstance(value, str):
        return value
    option, equals, rest = value.partition("=") if value.startswith("-") else ("", "", value)
    if rest.startswith(("/", "~/")):
        return option + equals + (Path(rest).name or rest)
    return _FOLDERS.sub("", value)


def _damaged(folder: Path, fault: str) -> HarnessError:
    return HarnessError(f"The model {folder} is damaged: {fault}. Copy or download it again.")
