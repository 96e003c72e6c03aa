"""The types of the API's arguments: what a caller may give, and what pydantic makes of it."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema

from harness.errors import HarnessError
from ud_reports.formats import ImageFormat, TextFormat


def names(given: "Names") -> list[str]:
    """One name or several as a list of text."""
    return [os.fspath(name) for name in _several(given)]


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _path_as_text(given: Any) -> Any:
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _as_typed(value: Any) -> str:
    """A value as it is written after `--set`, so that both ways name the same run."""
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    try:
        return json.dumps(value, default=lambda number: number.tolist())  # NumPy's types.
    except AttributeError:
        raise HarnessError(
            f"A setting is text, a number, a list or a dict, not {value!r}."
        ) from None


def _latex_label(label: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9:._-]+", label):
        raise ValueError("a label has only ASCII letters, digits and the signs : . _ -")
    return label


def _known_device(device: str) -> str:
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        raise HarnessError(f"The device {device!r} is not cpu, cuda, cuda:N or mps.")
    return device


def _read_as(annotation: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(annotation))


def _one_or_more(item: Any, least: int = 0) -> GetPydanticSchema:
    """A list of items, for which a single item may stand."""
    return _read_as(Annotated[list[item], Field(min_length=least), BeforeValidator(_several)])


#: A name or a path. The function receives it as text.
Name = Annotated[str | os.PathLike[str], _read_as(Annotated[str, BeforeValidator(_path_as_text)])]
Names = Annotated[Name | Iterable[Name], _one_or_more(Name)]
#: Where leaving the argument out means all, an empty list is more likely a slip.
SomeNames = Annotated[Name | Iterable[Name], _one_or_more(Name, least=1)]

Count = Annotated[int, Field(ge=1)]
Sizes = Annotated[int | Iterable[int], _one_or_more(Count)]
Seed = Annotated[int, Field(ge=0, le=2**31 - 1)]
Seeds = Annotated[int | Iterable[int], _one_or_more(Seed)]
SomeSeeds = Annotated[int | Iterable[int], _one_or_more(Seed, least=1)]
Folds = Annotated[int, Field(ge=2, le=100)]
Resamples = Annotated[int, Field(ge=100, le=1_000_000)]
Seconds = Annotated[float, Field(gt=0, le=1_000_000)]

Release = Annotated[str, BeforeValidator(str)]
Device = Annotated[str, AfterValidator(_known_device)]
LatexLabel = Annotated[str, AfterValidator(_latex_label)]
TableFormat = Literal[TextFormat, "frame"]
ReportFormat = Literal[TableFormat, ImageFormat]

_Value = Annotated[Any, BeforeValidator(_as_typed)]
#: Values by STAGE.KEY.
Settings = Mapping[str, _Value]
Grid = Mapping[str, Annotated[Iterable[Any], _one_or_more(_Value)]]
#: The treebank whose models parse each treebank.
Parents = Annotated[Mapping[str, Name], _read_as(dict[Name, Name])]
