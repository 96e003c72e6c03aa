"""The settings of training on several treebanks: a recipe's [multi_source], and --train-on's."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

#: The recipe's table, and the prefix of its keys after `--set`.
MULTI_SOURCE = "multi_source"
#: The prefix of joint training's keys after `--set`.
TRAIN_ON = "train_on"

# After --set, "a,b" is easier to type than a JSON list.
Names = Annotated[
    list[str],
    BeforeValidator(lambda v: [n.strip() for n in v.split(",")] if isinstance(v, str) else v),
    Field(min_length=1),
]


class JointTraining(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    #: A treebank's share of an epoch is proportional to its words raised to this power.
    smoothing: float = Field(default=0.5, ge=0, le=1)


class MultiSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    #: The stages that train on borrowed sentences.
    stages: Names = ["parser"]
    #: The source treebanks, as for --treebank; or a table of such lists by release.
    pool: Names | dict[str, Names] = ["all"]
    #: A treebank borrows if it has fewer training words than this.
    below: NonNegativeInt = 5000
    #: About how many words it borrows in all.
    cap: PositiveInt = 30000
    #: How many times its own sentences appear in an epoch.
    repeat: PositiveInt = 5

    def patterns(self, release: str) -> list[str]:
        return self.pool.get(release, ["all"]) if isinstance(self.pool, dict) else self.pool
