"""Where jobs run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Compute:
    """The options that say where jobs run."""

    jobs: int | None = None
    device: str = "cpu"
    scheduler: str | None = None
    quiet: bool = False
