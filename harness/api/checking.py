"""Checking the arguments of the API's functions, which the command line relies on too."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    ParamSpec,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from harness.errors import ArgumentError, HarnessError, UsageError, choices

if TYPE_CHECKING:
    from pydantic import ValidationError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Have pydantic read each argument by its annotation. A keyword that is None is left out.

    Unlike pydantic's `validate_call`, this builds validators only for the arguments that are given,
    and never imports the return type, so no call waits for what it does not use.
    """
    signature = _with_options_spelled_out(inspect.signature(function))

    @wraps(function)
    def call(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        for name in keywords:
            if name not in signature.parameters:
                hint = choices(name, signature.parameters)
                raise ArgumentError(f"{function.__name__} has no argument {name}. {hint}", name)
        given = {name: value for name, value in keywords.items() if value is not None}
        try:
            bound = signature.bind(*positional, **given)
        except TypeError as error:
            raise UsageError(f"{function.__name__}: {error}.") from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                bound.arguments[name] = [_read(parameter, item) for item in value]
            else:
                bound.arguments[name] = _read(parameter, value)
        return function(*bound.args, **bound.kwargs)

    vars(call)["__signature__"] = signature  # For `help`, and a notebook's completion.
    return call


def _with_options_spelled_out(signature: inspect.Signature) -> inspect.Signature:
    """The signature with a keyword for each key of its `**options: Unpack[...]`."""
    parameters = []
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            [options] = get_args(parameter.annotation)
            parameters += [
                inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=annotation)
                for name, annotation in get_type_hints(options, include_extras=True).items()
            ]
        else:
            parameters.append(parameter)
    return signature.replace(parameters=parameters)


def _read(parameter: inspect.Parameter, value: Any) -> Any:
    if _is_exactly(value, parameter.annotation):
        return value
    if _is_ours(kind := parameter.annotation):
        message = f"{parameter.name} should be {kind.__name__}, not {value!r:.60}."
        raise ArgumentError(message, parameter.name)
    # Importing pydantic takes longer than scoring a small treebank, which never comes this far.
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(parameter.annotation).validate_python(value)
    except ValidationError as error:
        raise ArgumentError(_explain(parameter.name, error), parameter.name) from None
    except HarnessError as error:
        raise ArgumentError(str(error), parameter.name) from None


def _is_exactly(value: Any, annotation: Any) -> bool:
    """Whether a value is of a plain type, which leaves pydantic nothing to convert or refuse."""
    if get_origin(annotation) is Literal:
        return isinstance(value, str) and value in get_args(annotation)
    if isinstance(annotation, UnionType):
        return any(_is_exactly(value, member) for member in get_args(annotation))
    return (annotation in (bool, str, Path) or _is_ours(annotation)) and isinstance(
        value, annotation
    )


def _is_ours(annotation: Any) -> bool:
    """Whether it is a class of the harness, which pydantic cannot read."""
    return inspect.isclass(annotation) and annotation.__module__.startswith("harness.")


def _explain(name: str, error: "ValidationError") -> str:
    fault = error.errors()[0]
    value, context = fault["input"], fault.get("ctx", {})
    match fault["type"]:
        case "literal_error":
            known = re.findall(r"'(.*?)'", context["expected"])
            return f"Unknown {name} {value!r}. {choices(str(value), known)}"
        case "greater_than_equal":
            return f"{name} must be at least {context['ge']}, not {value}."
        case "less_than_equal":
            return f"{name} must be at most {context['le']}, not {value}."
        case "too_short":
            return f"Give at least one {name.removesuffix('s')}: {name} is empty."
    return f"{name} {fault['msg'].removeprefix('Input ')}, not {value!r}."
