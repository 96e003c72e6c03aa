"""Find the stored results of two systems that may be compared, and their counts by sentence."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from conllu import TokenList

from harness.errors import HarnessError
from harness.recipes.reading import choices
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import Scores, score
from harness.scoring.counts import Ints
from ud_treebanks import conllu
from ud_treebanks.errors import DataError

#: Treebank -> the results of A and of B, one for each seed.
Pairs = dict[str, tuple[list[Result], list[Result]]]


@dataclass(frozen=True)
class Side:
    """Which runs stand for one of the two systems."""

    system: str
    overrides: str = ""
    input: str | None = None

    def select(self, results: Sequence[Result]) -> list[Result]:
        own = [result for result in results if result.system == self.system]
        if not own:
            names = {result.system for result in results}
            raise HarnessError(f"No result of {self.system} matches. {choices(self.system, names)}")
        chosen = [
            result
            for result in own
            if sorted(result.overrides.split()) == sorted(self.overrides.split())
            and self.input in (None, result.input)
        ]
        if not chosen:
            raise HarnessError(
                f"No result of {self.system} has the input and overrides that were asked for. "
                f"Choose with --input-a/-b and --overrides-a/-b. It has:\n{_listed(own)}"
            )
        return chosen


def pair(results: Sequence[Result], a: Side, b: Side) -> list[Pairs]:
    """The treebanks that both systems have, for each set of conditions that they share.

    The two inputs may differ only if both were named.
    """
    sides = a.select(results), b.select(results)
    groups: dict[tuple[object, ...], Pairs] = defaultdict(lambda: defaultdict(lambda: ([], [])))
    for side, own in enumerate(sides):
        for run in sorted(own, key=lambda run: (run.treebank, run.seed)):
            input = None if a.input and b.input else run.input
            groups[run.release, run.scoring, run.quick, input][run.treebank][side].append(run)
    shared = [
        {code: runs for code, runs in group.items() if all(runs)} for group in groups.values()
    ]
    if not any(shared):
        raise HarnessError(
            f"{a.system} and {b.system} share no treebank under the same conditions:\n"
            f"{_listed([*sides[0], *sides[1]])}\n"
            "To compare two different inputs on purpose, name them with --input-a and --input-b."
        )
    return [pairs for pairs in shared if pairs]


def _listed(results: Iterable[Result]) -> str:
    codes = defaultdict(set)
    for run in results:
        words = [f"release {run.release}", f"{run.input} input", f"{run.scoring} scoring"]
        words += ["quick"] * run.quick + [f"overrides {run.overrides!r}"] * bool(run.overrides)
        codes[f"{run.system}: {', '.join(words)}"].add(run.treebank)
    return "\n".join(f"  {line}, on {' '.join(sorted(own))}" for line, own in codes.items())


def rescore(run: Result, gold: list[TokenList], system: list[TokenList], metric: str) -> Scores:
    """Score a stored output again, and refuse one that has changed since it was recorded."""
    scores = score(gold, system, run.scoring)
    if scores[metric].f1 != run.counts[metric].f1:
        raise HarnessError(f"its {metric} is no longer the one that was recorded")
    return scores


def sentence_counts(store: Workdir, runs: Sequence[Result], metric: str) -> list[Ints]:
    """[gold sentences, 3] for each run on one treebank. A failed run has nothing right."""
    scored = [run for run in runs if run.status == "ok"]
    if not scored:
        return [np.zeros((1, 3), dtype=np.int64) for _ in runs]
    if len({run.data["test"] for run in scored}) > 1:
        raise HarnessError(
            f"The results on {scored[0].treebank} were scored against different test files. "
            "Run or import them all again with the same data."
        )
    counts = {}
    run = scored[0]
    try:
        gold = conllu.read(store.gold(run))
        for run in scored:
            scores = rescore(run, gold, conllu.read(store.prediction(run)), metric)
            counts[run.name] = scores.by_sentence[metric]
    except (FileNotFoundError, HarnessError, DataError) as error:
        raise HarnessError(
            f"The stored output of {run.system} on {run.treebank} is damaged: {error}. "
            f"Delete {store.prediction(run)}, and run or import it again."
        ) from error
    return [counts.get(run.name, np.zeros((len(gold), 3), dtype=np.int64)) for run in runs]
