"""Which runs fill a cell of a paper's table, and which command fills one that is missing."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pandas as pd

from ud_reports import published
from ud_reports.runs import (
    GOLD,
    mismatches,
    published_signature,
    remarks,
    signature,
    split_overrides,
    summarise,
)
from ud_reports.tables import MISSING, Row, Score, Table, frame_of

PUBLISHED = "published"
#: From the nearest to raw text to the furthest.
INPUTS = ["raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags"]
#: A command that would name more treebanks than this repeats the user's own choice instead.
MOST_NAMED = 8


class Size(NamedTuple):
    """A treebank's train, dev and test sets together."""

    words: int
    sentences: int
    verified: bool


@dataclass(frozen=True)
class Scope:
    """What the user asked a table to be made of."""

    release: str
    #: The `--treebank` value of each treebank, by its code.
    treebanks: Mapping[str, str]
    train_words: Mapping[str, int] = field(default_factory=dict)
    #: Fewer `--treebank` values that name them all, if there are such.
    patterns: Sequence[str] = ()
    quick: bool = False
    #: The only input to accept in place of the paper's raw text.
    input: str | None = None
    seeds: Sequence[int] = ()
    #: Options that every command must repeat, such as `--workdir`.
    options: Sequence[str] = ()
    #: A treebank's size by its code, or None if its data is not at hand.
    size: Callable[[str], Size | None] = lambda code: None


@dataclass(frozen=True)
class Need:
    """A run that a cell calls for, apart from its treebank."""

    system: str
    input: str = "raw"
    scoring: str = "conll18"
    settings: tuple[tuple[str, str], ...] = ()


@dataclass
class Cells:
    """Fills a table's cells from `runs`, and remembers what it used and what it lacked."""

    runs: pd.DataFrame
    scope: Scope
    #: The release of the paper's own experiments.
    release: str
    missing: dict[Need, list[str]] = field(default_factory=dict)
    _used: list[pd.DataFrame] = field(default_factory=list)

    @property
    def used(self) -> pd.DataFrame:
        return pd.concat(self._used) if self._used else self.runs.iloc[:0]

    def as_published(self, treebank: str, among: Sequence[str]) -> bool:
        """Whether the paper's figures for `among` include this very treebank."""
        return self.scope.release == self.release and treebank in among

    def candidates(self, treebank: str, scoring: str) -> pd.DataFrame:
        runs, scope = self.runs, self.scope
        same = (runs["release"] == scope.release) & (runs["quick"] == scope.quick)
        return runs[same & (runs["treebank"] == treebank) & (runs["scoring"] == scoring)]

    def find(
        self,
        need: Need,
        treebank: str,
        fits: Callable[[dict[str, str]], bool] | None = None,
    ) -> pd.DataFrame:
        """The seeds of the run nearest to `need`, among those whose `--set` values fit.

        Their `overrides` keep only what `need` does not ask for, and `as_needed` says whether they
        had all that it does.
        """
        inputs = [need.input]
        if need.input == "raw":
            inputs = [self.scope.input] if self.scope.input else INPUTS
        runs = self.candidates(treebank, need.scoring)
        runs = runs[(runs["system"] == need.system) & runs["input"].isin(inputs)]
        listed = published.parents().get(treebank)
        found = []
        for (input, overrides), same in runs.groupby(["input", "overrides"]):
            settings, parent = split_overrides(str(overrides), treebank)
            if parent in ("", listed) and (fits is None or fits(settings)):
                extra = [f"{k}={v}" for k, v in settings.items() if (k, v) not in need.settings]
                lacking = set(need.settings) - set(settings.items())
                distance = (
                    (same["status"] != "ok").all(),
                    str(input).startswith("gold"),
                    len(extra),
                    len(lacking),
                    INPUTS.index(str(input)),
                )
                nearest = same.assign(
                    overrides=" ".join(extra), as_needed=not lacking, label=need.system
                )
                found.append((distance, nearest))
        chosen = min(found, key=lambda pair: pair[0])[1] if found else runs.iloc[:0]
        if chosen.empty or (chosen["status"] != "ok").any():
            # A plain run, if it will do, also fills cells of other tables.
            plain = fits is not None and fits({})
            wanted = replace(need, input=inputs[0], settings=() if plain else need.settings)
            self.missing.setdefault(wanted, []).append(treebank)
        if not chosen.empty:
            self._used.append(chosen)
        return chosen

    def table(self, title: str, rows: Sequence[Row], notes: Sequence[str], keys: int = 1) -> Table:
        """The table of the cells found so far."""
        scope, used = self.scope, self.used
        if len(used):
            as_stored = self.runs.loc[used.index]
            notes = [*mismatches(as_stored), *_departures(used), *remarks(used), *notes]
            signed = signature(used)
        else:
            need = list(self.missing)[-1]
            signed = published_signature(scope.release, need.input, need.scoring, scope.treebanks)
        if scope.release != self.release:
            notes = [*notes, f"The paper used UD {self.release}, so its figures are left out."]
        return Table(title, frame_of(rows), notes, signed, self._commands(), keys)

    def command(self, name: str, options: Sequence[str], treebanks: Sequence[str]) -> str:
        scope = self.scope
        named = [scope.treebanks[code] for code in treebanks]
        if len(named) > MOST_NAMED and scope.patterns:
            named = list(scope.patterns)
        words = ["harness", name, *options]
        words += ["--release", scope.release] * (scope.release != "2.2")
        words += [word for treebank in named for word in ("--treebank", treebank)]
        return shlex.join([*words, *scope.options])

    def batches(self) -> list[tuple[Need, list[str], list[str]]]:
        """What is missing, as conditions with the systems and treebanks to run under them."""
        systems = defaultdict(list)
        for need, treebanks in self.missing.items():
            systems[replace(need, system=""), tuple(treebanks)].append(need.system)
        return [(need, names, list(codes)) for (need, codes), names in systems.items()]

    def _commands(self) -> list[str]:
        commands = []
        for need, names, codes in self.batches():
            options = [word for name in names for word in ("--system", name)]
            options += ["--input", need.input] * (need.input != "raw")
            if need.scoring == "attachment" or self.scope.release.startswith("1."):
                options += ["--scoring", need.scoring]
            options += [word for pair in need.settings for word in ("--set", "=".join(pair))]
            options += [word for seed in self.scope.seeds for word in ("--seed", str(seed))]
            options += ["--quick"] * (self.scope.quick and self.scope.release != "demo")
            commands.append(self.command("run-all", options, codes))
        return commands


def score(runs: pd.DataFrame, metric: str) -> Score:
    """The cell for what `Cells.find` gave."""
    if runs.empty:
        return MISSING
    cell = summarise(runs, metric)
    if runs["scoring"].iloc[0] == "attachment":  # Gold input is then the paper's own condition.
        return replace(cell, marks=tuple(mark for mark in cell.marks if mark != GOLD))
    return cell


def _departures(used: pd.DataFrame) -> list[str]:
    """Notes that say which input or settings each mark stands for."""
    other_input = used[(used["input"] != "raw") & (used["scoring"] == "conll18")]
    changed = used[used["overrides"] != ""]
    return [
        f"{system} ran with {option} {value} on {', '.join(same['treebank'].unique())}."
        for option, name, runs in [
            ("--input", "input", other_input),
            ("--set", "overrides", changed),
        ]
        for (system, value), same in runs.groupby(["system", name], sort=False)
    ]
