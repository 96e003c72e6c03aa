"""The values of `--set` and `--parent`: read once, and printed one way."""

import json
import re
from collections.abc import Mapping
from typing import Any

from harness.files import plain

_NEXT_KEY = re.compile(r" [^\s=]+=")


def parse_value(typed: Any) -> Any:
    """A value as it is typed after `--set`: JSON if it can be, and otherwise text."""
    try:
        return plain(json.loads(typed, parse_constant=str) if isinstance(typed, str) else typed)
    except json.JSONDecodeError:
        return typed


def print_value(value: Any) -> str:
    """The text that `parse_value` reads as this value."""
    bare = isinstance(value, str) and parse_value(value) == value and not _NEXT_KEY.search(value)
    return value if bare else json.dumps(value, ensure_ascii=False, sort_keys=True)


def print_overrides(settings: Mapping[str, Any], treebank: str = "", parent: str = "") -> str:
    pairs = [f"{key}={print_value(value)}" for key, value in settings.items()]
    return " ".join(sorted([*pairs, f"{treebank}={parent}"] if parent else pairs))


def parse_overrides(text: str, treebank: str) -> tuple[dict[str, Any], str]:
    """The settings by STAGE.KEY, and the parent that was given to `treebank`, if any."""
    key = rf"(?:{re.escape(treebank)}|[^\s=]+)"  # The name of a user's folder may hold spaces.
    pairs = dict(re.findall(rf'({key})=("(?:[^"\\]|\\.)*"|.*?)(?= {key}=|$)', text, re.DOTALL))
    parent = pairs.pop(treebank, "")
    return {name: parse_value(value) for name, value in pairs.items()}, parent
