"""The errors that are shown to the user as a message, without a traceback."""

import difflib
from collections.abc import Iterable

from ud_treebanks.errors import DataError

__all__ = ["ArgumentError", "DataError", "HarnessError", "UsageError", "choices"]


class HarnessError(Exception):
    """Something the user can fix. The message names the bad value, its source and the way out."""


class UsageError(HarnessError):
    """Arguments that are wrong whatever the data. The command line exits with status 2."""


class ArgumentError(UsageError):
    """One wrong argument of the API, which the command line reports as its option."""

    def __init__(self, message: str, argument: str = "") -> None:
        super().__init__(message)
        self.argument = argument


def choices(wrong: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = sorted(names)
    near = difflib.get_close_matches(wrong, names, n=1)
    hint = f"Did you mean {near[0]}? " if near else ""
    return f"{hint}The choices are: {', '.join(names) or 'none'}."
