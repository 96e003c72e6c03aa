"""What a task file may say, and the message for each mistake in one."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from ud_treebanks.conditions import ENHANCED, INPUTS, METRICS_OF, SCORINGS, TASK_METRICS
from ud_treebanks.errors import DataError
from ud_treebanks.releases import DEFAULT_RELEASE, check_release

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
#: A single name may stand without brackets.
_Names = Annotated[
    tuple[_Name, ...],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
_LIST = 'must be a list of one or more names in quotes, as in ["a", "b"]'


def default_scoring(release: str) -> str:
    return "attachment" if release.startswith("1.") else "conll18"


class TaskFile(BaseModel):
    """A field's description completes the message for a value of the wrong type."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field(description="must be in quotes")
    release: str = Field(
        DEFAULT_RELEASE,
        description='is a number, which loses its 0; put the release in quotes, as in "2.10"',
    )
    treebanks: _Names = Field(description=_LIST)
    input: str | None = Field(None, description=f"must be one of {', '.join(INPUTS)}")
    scoring: str = Field("", description=f"must be one of {', '.join(SCORINGS)}")
    metrics: _Names = Field((), description=_LIST)
    groups: dict[str, _Names] = Field({}, description=_LIST)
    languages: dict[str, str] = Field({}, description="must be a language in quotes")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            return cls.model_validate({"name": path.stem} | content)
        except UnicodeDecodeError:
            raise DataError(f"{path}: not UTF-8; save the file as UTF-8") from None
        except ValidationError as error:
            raise DataError(f"{path}: {cls._explain(error)}") from None
        except (tomllib.TOMLDecodeError, DataError) as error:
            raise DataError(f"{path}: {error}") from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        # A misspelt key is the cause of the missing one, so it comes first.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = str(fault["loc"][0])
        if key not in cls.model_fields:
            return f"unknown key {key!r}; choose from {', '.join(cls.model_fields)}"
        place = ".".join(part for part in fault["loc"] if isinstance(part, str))
        return f"{place} {cls.model_fields[key].description}"

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[^/\\\x00-\x1f]*", name):
            raise DataError(f"name must be one that starts with a letter, with no slash: {name!r}")
        return name

    @model_validator(mode="before")
    @classmethod
    def _check_tables(cls, given: dict[str, Any]) -> dict[str, Any]:
        for key in ("groups", "languages"):
            if not isinstance(table := given.get(key, {}), dict):
                raise DataError(f"{key} must be a table, under the line [{key}]")
            for name in table:
                if name in cls.model_fields:
                    raise DataError(
                        f"{name} stands below [{key}], and so is part of it; move it above"
                    )
                if name.lower() in ("all", "own", "panel", ""):
                    raise DataError(
                        f"{name!r} has a meaning of its own, and cannot stand in [{key}]"
                    )
        return given

    @model_validator(mode="after")
    def _resolve_choices(self) -> Self:
        check_release(self.release)
        self.scoring = _one_of("scoring", self.scoring or default_scoring(self.release), SCORINGS)
        if self.input is not None:
            self.input = _one_of("input", self.input, INPUTS)
            if self.scoring == "attachment" and not self.input.startswith("gold"):
                raise DataError(
                    f"attachment scoring compares gold words, so input cannot be {self.input}"
                )
        known = [*METRICS_OF[self.scoring], *ENHANCED]
        named = self.metrics or TASK_METRICS[self.scoring]
        metrics = [_one_of("metric", metric, known) for metric in named]
        self.metrics = tuple(dict.fromkeys(metrics))
        return self


def _one_of(what: str, value: str, choices: Iterable[str]) -> str:
    """The choice that a value spells, in any case."""
    for choice in choices:
        if value.lower() == choice.lower():
            return choice
    raise DataError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
