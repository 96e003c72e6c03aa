"""What a run is: the one record that tells one result from another."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from harness.evaluation.counts import Scoring
from harness.files import digest
from harness.recipes.overrides import parse_overrides, print_overrides
from ud_treebanks.task_definitions import task_name

Input = Literal["raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags"]
Split = Literal["test", "dev", "cross-validation"]

#: What format 1 knew of a run. File names are made of these, and of later fields only if set.
FIRST_FIELDS = ("system", "overrides", "release", "treebank", "input", "scoring", "seed", "quick")
_LATER_FIELDS = {"split", "folds", "lenient"}


class RunSpec(BaseModel):
    """A system on a treebank, under all the conditions that its score depends on."""

    model_config = ConfigDict(frozen=True, protected_namespaces=())

    system: str
    #: A digest of the resolved recipe and its code, for the stages that the run uses. Systems that
    #: share only a name differ in it. It is empty for an import, and in results of format 1.
    system_id: str = ""
    #: The parsed `--set` values that apply, by STAGE.KEY.
    settings: dict[str, Any] = {}
    #: The treebank that `--parent` chose.
    parent: str = ""
    #: A digest of that treebank's training files, if it is the user's own.
    parent_id: str = ""
    #: `--train-words`: the size of the sample that it trained on.
    train_limit: int | None = None
    #: `--language`, for a treebank of the user's own.
    language: str = ""
    #: `settings`, `parent`, `train_limit` and `language`, in print.
    overrides: str = ""
    task: str = ""
    release: str
    treebank: str
    #: A digest of the files of a treebank of the user's own, likewise.
    treebank_id: str = ""
    split: Split = "test"
    #: The number of folds, under cross-validation.
    folds: int | None = None
    input: Input = "raw"
    scoring: Scoring = "conll18"
    #: Whether broken sentences were counted as wrong, where the official rules refuse the file.
    lenient: bool = False
    seed: int = 1
    quick: bool = False

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields, treebank = dict(given), str(given.get("treebank", ""))
        fields["task"] = given.get("task") or task_name(str(given.get("release")))
        if "overrides" not in given:
            options = {"train_words": given.get("train_limit"), "language": given.get("language")}
            shown = given.get("settings", {}) | {k: v for k, v in options.items() if v}
            fields["overrides"] = print_overrides(shown, treebank, given.get("parent", ""))
        elif "settings" not in given:  # Format 1 kept only the print.
            fields["settings"], fields["parent"] = parse_overrides(
                str(given["overrides"]), treebank
            )
        return fields

    @property
    def identity(self) -> str:
        """Equal for two records exactly if they are of the same run."""
        return digest(self.model_dump(include={*RunSpec.model_fields} - {"overrides"}))

    @property
    def prefix(self) -> str:
        return re.sub(r"[^\w-]+", "_", f"{self.system[:50]}--{self.treebank[:50]}")

    @property
    def name(self) -> str:
        """A readable name for the run's files. Namesakes share it."""
        fields = self.model_dump(include=set(FIRST_FIELDS))
        fields |= self.model_dump(include=_LATER_FIELDS, exclude_defaults=True)
        fields |= {} if self.task == task_name(self.release) else {"task": self.task}
        return f"{self.prefix}--{digest(fields)[:10]}"
