"""How work in progress tells of itself and of its failures."""

import errno
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import HarnessError
from ud_treebanks.errors import DataError


class Listener:
    """Hears from one job. This one ignores all."""

    def status(self, text: str) -> None:
        """What the job is doing now."""

    def note(self, text: str) -> None:
        """Something worth a line in a log, such as a finished epoch."""

    def warn(self, text: str) -> None:
        """Something that the user must see."""

    def done(self, fraction: float) -> None:
        """How much of the current epoch is done."""


@contextmanager
def blame(activity: str) -> Iterator[None]:
    """Turn any failure, a plug-in's included, into a message that says what was being done."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise HarnessError(f"{activity}: {cause(error)}") from error


def cause(error: BaseException) -> str:
    """A failure in one line."""
    if isinstance(error, HarnessError | DataError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory. Run it again with fewer --jobs, or on a larger machine."
    # Libraries written in Rust or C++ give the system's words, under exceptions of their own.
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(
        error
    ):
        return "the disk is full. Free some space (see `harness clean`) and run it again."
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
