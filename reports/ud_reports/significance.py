"""The paired tests that a table needs, and the notes on what they can show."""

import math
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ud_reports.identity import Record
from ud_reports.tables import Score

#: With fewer gold sentences than this, the bootstrap finds too many differences that are chance.
FEW_SENTENCES = 30


class RunCommand(NamedTuple):
    """The command that repeats a run, without its `--treebank` and `--seed`."""

    words: tuple[str, ...]
    treebank: str


class Contrast(NamedTuple):
    """The runs of two systems on the same treebanks, whose averages are to be compared."""

    a: list[Record]
    b: list[Record]
    metric: str

    @property
    def single_seeds(self) -> list[Record]:
        """The runs that depend on their seed, and have no second seed beside them.

        A test of one such model cannot tell a better method from a lucky training run.
        """
        finished = defaultdict(list)
        for side, runs in enumerate((self.a, self.b)):
            for run in runs:
                if run["status"] == "ok":
                    finished[side, run["treebank"]].append(run)
        return [runs[0] for runs in finished.values() if len(runs) == 1 and runs[0]["uses_seed"]]

    @property
    def too_small(self) -> bool:
        """Whether its test sets are too small. In an average, the smallest count for the most."""
        finished = [run for run in (*self.a, *self.b) if run["status"] == "ok"]
        by_treebank = {run["treebank"]: run["gold_sentences"] for run in finished}
        if not (sizes := [size for size in by_treebank.values() if size]):
            return False
        # Satterthwaite's effective size. For one treebank, it is the number of sentences.
        effective = sum(1 / size for size in sizes) ** 2 / sum(1 / size**3 for size in sizes)
        return round(effective) < FEW_SENTENCES

    @property
    def decidable(self) -> bool:
        """Whether a test may call the difference significant. Every verdict must ask this."""
        return not (self.single_seeds or self.too_small)

    def verdict(self, difference: float, significant: bool) -> str:
        """Which side is better, given A minus B and the outcome of the test."""
        if not self.decidable:
            return "undecided"
        if not significant:
            return "neither"
        return "A" if difference > 0 else "B"


class Verdicts(NamedTuple):
    #: For each contrast, corrected for their number.
    p: list[float]
    significant: list[bool]
    #: A sentence that states the test.
    method: str


#: Tests all the contrasts of one table. It needs the stored outputs, which we do not have here.
Test = Callable[[Sequence[Contrast]], Verdicts]


def p_value(p: float) -> Score:
    return Score(p, decimals=max(3, -math.floor(math.log10(p))))


def limits(contrasts: Sequence[Contrast], advise: bool = True) -> list[str]:
    """Sentences on what the tests cover, and on why some have no verdict.

    With `advise`, they also say how to add a missing seed.
    """
    notes = []
    sides = [side for contrast in contrasts for side in (contrast.a, contrast.b)]
    if any(len(side) > len({run["treebank"] for run in side}) for side in sides):
        notes.append("Where a system has several seeds, the test includes their variation.")
    if single := [run for contrast in contrasts for run in contrast.single_seeds]:
        labels = "; ".join(dict.fromkeys(run["label"] for run in single))
        notes.append(
            f"No verdict is given where a system has one seed, which may have been lucky: {labels}."
        )
        if advise:
            options = _seed_options(single[0]["seed"])
            notes[-1] += f" To add a seed, repeat harness run-all with {options}."
    if any(contrast.too_small for contrast in contrasts):
        notes.append(f"No verdict is given where it would rest on under {FEW_SENTENCES} sentences.")
    return notes


def seed_commands(contrasts: Iterable[Contrast]) -> list[str]:
    """The commands that add a second seed wherever a verdict needs one."""
    treebanks = defaultdict(set)
    for run in (run for contrast in contrasts for run in contrast.single_seeds):
        if command := run["command"]:
            treebanks[command.words, run["seed"]].add(command.treebank)
    commands = []
    for (words, seed), names in treebanks.items():
        options = [word for name in sorted(names) for word in ("--treebank", name)]
        commands.append(f"{shlex.join([*words, *options])} {_seed_options(seed)}")
    return commands


def _seed_options(present: int) -> str:
    first, second = sorted([present, 2 if present == 1 else 1])
    return f"--seed {first} --seed {second}"
