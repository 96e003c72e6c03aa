"""`RunSpec`: what a run is, and what it reads. All of it is known before the run starts."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from harness.files import digest
from harness.recipes.overrides import print_overrides
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.task_definitions import task_name

Split = Literal["test", "dev", "cross-validation"]

#: The fields that every name is made of, in the order by which results are listed.
MAIN_FIELDS = ("system", "overrides", "release", "treebank", "input", "scoring", "seed", "quick")
#: The other fields that tell runs apart.
OTHER_FIELDS = (
    "system_id",
    "settings",
    "parent",
    "parent_id",
    "train_limit",
    "language",
    "task",
    "treebank_id",
    "split",
    "folds",
    "lenient",
)
# `overrides` only prints other fields.
_IDENTITY = {*MAIN_FIELDS, *OTHER_FIELDS} - {"overrides"}


class RunSpec(BaseModel):
    """A system on a treebank, under all the conditions that its score depends on."""

    model_config = ConfigDict(frozen=True, protected_namespaces=())

    system: str
    #: A digest of the resolved recipe and its code, for the stages that the run uses. Versions of
    #: a system differ in it. It is empty where the code is not known, as for an import.
    system_id: str = ""
    #: The parsed `--set` values that apply, by STAGE.KEY.
    settings: dict[str, Any] = {}
    #: The treebank that `--parent` or `--train-on` chose, or the `joint_name` of several.
    parent: str = ""
    #: A digest of their training files, if any is a custom treebank.
    parent_id: str = ""
    #: `--train-words`: the size of the sample that it trained on.
    train_limit: int | None = None
    #: `--language`, for a custom treebank.
    language: str = ""
    #: `settings`, `parent`, `train_limit` and `language`, in print.
    overrides: str = ""
    task: str = ""
    release: str
    treebank: str
    #: A digest of the files of a custom treebank.
    treebank_id: str = ""
    split: Split = "test"
    #: The number of folds, under cross-validation.
    folds: int | None = None
    #: `--limit`: only so many sentences were scored, from the start of the test set.
    limit: int | None = None
    input: Input = "raw"
    scoring: Scoring = "conll18"
    #: Whether broken sentences were counted as wrong, where the official rules refuse the file.
    lenient: bool = False
    seed: int = 1
    quick: bool = False

    # The fields below follow from those above, and are no part of the identity.

    #: The codes that `parent` stands for.
    train_on: list[str] = []
    model_treebank: str | None = None
    #: The source treebanks, under multi-source training.
    sources: list[str] = []
    group: str | None = None
    train_words: int | None = None
    outside_resources: bool = False
    unverified_data: bool = False
    imported: bool = False
    #: Whether the recipe is the user's, under the name of a built-in system.
    own_recipe: bool = False
    #: The metrics of a custom task. The first one ranks.
    task_metrics: list[str] = []
    #: What must be said under a table that shows the score.
    notes: list[str] = []
    #: The git blob ids of the "test" file, and of the "input" file if that is another. Where
    #: "test" is held-out folds or a `limit`, "source" is the file that it came from. An import
    #: has the file that was "submitted", which is also "output" if it was refused or repaired.
    data: dict[str, str] = {}
    #: By treebank, the blob ids of the training and dev files, before any sampling or cleaning.
    training_files: dict[str, list[str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _fill_derived_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = given | {"task": given.get("task") or task_name(str(given.get("release")))}
        treebank, parent = str(given.get("treebank", "")), given.get("parent", "")
        if parent and not given.get("train_on"):
            fields["train_on"] = [parent]
        if "overrides" not in given:
            options = {"train_words": given.get("train_limit"), "language": given.get("language")}
            shown = given.get("settings", {}) | {k: v for k, v in options.items() if v}
            if len(fields.get("train_on", ())) > 1:
                shown, parent = shown | {"train_on": parent}, ""
            fields["overrides"] = print_overrides(shown, treebank, parent)
        return fields

    @property
    def identity(self) -> str:
        """Equal for two records exactly if they are of the same run."""
        # `limit` counts only when it is set, so that earlier runs keep their identity.
        return digest(self.model_dump(include=_IDENTITY | ({"limit"} if self.limit else set())))

    @property
    def name(self) -> str:
        """A readable name for the run's files. Versions of a system or treebank share it."""
        # A field joins the name only when it is set, so that adding one renames no file.
        fields = self.model_dump(include=set(MAIN_FIELDS))
        fields |= self.model_dump(
            include={"split", "folds", "limit", "lenient"}, exclude_defaults=True
        )
        if self.task != task_name(self.release):
            fields["task"] = self.task
        return f"{in_file_name(self.system)}--{in_file_name(self.treebank)}--{digest(fields)[:10]}"

    @property
    def is_own(self) -> bool:
        """Whether the treebank is a custom one, and none of the release's."""
        return self.group == "own" or bool(self.treebank_id)

    @property
    def gold_source(self) -> str | None:
        """The blob id of the treebank's file that the scored sentences come from."""
        return self.data.get("source") or self.data.get("test")


def joint_name(codes: Iterable[str]) -> str:
    """What the treebanks of one model are called together: "en_gum+en_lines"."""
    return "+".join(sorted(codes))


def in_file_name(name: str) -> str:
    """A system's name or a treebank's code, as the names of files spell it."""
    return re.sub(r"[^\w-]+", "_", name[:50])
