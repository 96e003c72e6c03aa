"""A trained system's stages and files: the same record for a stored run and an exported folder.

An exported folder holds:

README.md                the card in words
model.json               the card
training-sentences.txt   a digest of each sentence that was trained or stopped on
stages/NAME/             what each stage stored
parts/NAME/              a folder that a setting named, such as a local encoder
"""

import json
import re
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError

from harness.contract import Stage
from harness.errors import HarnessError
from harness.files import checksum
from harness.recipes.key_names import import_path
from harness.recipes.plugins import stage_class
from harness.recipes.reading import CARD_FILE, StageEntry
from harness.workdir.model_specs import unset_later
from harness.workdir.records import ModelRecord
from harness.workdir.results import VERSION, Result

FORMAT = 1
README, STAGES, PARTS = "README.md", "stages", "parts"
TRAINING_SENTENCES = "training-sentences.txt"
LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db")

_FOLDERS = re.compile(r"""(?<![^\s='"])~?/[^\s'"]*/""")


class CardStage(BaseModel):
    #: In an export, its `stage` has a plug-in's file too, and no path in it has its folders.
    record: ModelRecord
    #: The digest of a plug-in's or command's code, and the names of its files.
    code: str = ""
    code_files: list[str] = []
    #: The settings whose folders are copied into `parts`.
    bundled: list[str] = Field(default=[], alias="copied")
    #: The settings whose folders could not be, and which the user must give.
    user_supplied: list[str] = Field(default=[], alias="wanted")
    #: The settings that named a file to train on, such as a corpus.
    training_only: list[str] = Field(default=[], alias="spent")
    #: The settings that name something to download, such as an encoder on a hub.
    from_hub: list[str] = Field(default=[], alias="fetched")


class TrainingSource(BaseModel):
    """A treebank that was trained on."""

    treebank: str
    language: str
    #: Empty for a treebank of the user's own.
    release: str
    licence: str
    #: What was used of it.
    use: str


class CardScores(BaseModel):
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


class ModelCard(BaseModel):
    ud_harness_model: int = FORMAT
    version: str = VERSION
    system: str
    description: str = ""
    seed: int
    quick: bool
    overrides: dict[str, Any]
    outside_resources: bool = False
    #: After joint training, the treebank whose annotation `parse` follows unless told another.
    treebank: str = ""
    data: list[TrainingSource] = []
    evaluation: CardScores | None = None
    #: In the recipe's order.
    stages: dict[str, CardStage] = {}
    #: The SHA-256 of every file but this one and the README, which its owner may edit.
    files: dict[str, str] = {}
    #: A digest of the rest of this file and of the README, which shows whether they were edited.
    written: str = ""

    @property
    def joint_treebanks(self) -> list[str]:
        """The treebanks that its models were trained on jointly, if they were."""
        records = [stage.record for stage in self.stages.values()]
        return sorted({code for record in records for code in record.data.get("treebanks", [])})

    @classmethod
    def of_run(cls, run: Result) -> Self:
        """The card of a run's models. The work directory keeps the checksums of their files."""
        stages = {name: CardStage(record=record) for name, record in run.stages.items()}
        return cls(
            system=run.system, seed=run.seed, quick=run.quick, overrides=run.settings, stages=stages
        )


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD_FILE
    if not path.is_file():
        state = f"has no {CARD_FILE}" if folder.is_dir() else "is not a folder"
        raise HarnessError(f"{folder} {state}. Name the whole folder that `harness train` wrote.")
    try:
        content = json.loads(path.read_bytes())
        if (found := content["ud_harness_model"]) > FORMAT:
            raise HarnessError(
                f"{folder} is a model of format {found}, and this version reads up to {FORMAT}. "
                "Upgrade ud-harness."
            )
        return ModelCard.model_validate(content)
    except (ValueError, ValidationError, LookupError, TypeError):
        raise _damaged(folder, f"{CARD_FILE} is cut short, or is not a model card") from None


def check_files(folder: Path, card: ModelCard) -> None:
    found = model_files(folder)
    for name, expected in card.files.items():
        if name not in found:
            raise _damaged(folder, f"{name} is missing")
        if checksum(found[name]) != expected:
            raise _damaged(folder, f"{name} is cut short or altered")
    # A stage may read any file in its folder. An archive from a Mac adds those named "._*".
    for name in sorted(found.keys() - card.files.keys()):
        harmless = found[name].name.startswith((*LEFT_BY_FILE_MANAGERS, "._"))
        if name.startswith((f"{STAGES}/", f"{PARTS}/")) and not harmless:
            raise _damaged(folder, f"{name} has been added")


def model_files(folder: Path) -> dict[str, Path]:
    """The files of a model folder by their names in it, less the card and the README."""
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    files = {name: path for name, path in found.items() if path.is_file()}
    return {name: path for name, path in files.items() if name not in (CARD_FILE, README)}


def folder_name(name: str) -> str:
    """The name of a stage or setting as that of a folder, which cannot lead out of the model."""
    return quote(name, safe="").replace(".", "%2E")


def part_folder(model: Path, stage: str, setting: str) -> Path:
    return model / PARTS / folder_name(f"{stage}-{setting}")


def is_built_in(target: str) -> bool:
    """Whether a stage is our own code through and through: no plug-in, and it runs no command."""
    target = import_path(target)
    if not re.fullmatch(r"ud_systems(\.(?!py:)\w+)+:\w+", target):
        return False
    return stage_class(StageEntry(target, Path()), []).code_files is Stage.code_files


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
