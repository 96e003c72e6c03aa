"""Which runs fill a cell of a paper's table, and which command fills one that is missing."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from ud_reports import published
from ud_reports.identity import print_settings
from ud_reports.runs import GOLD, mismatches, published_signature, remarks, signature, summarise
from ud_reports.tables import MISSING, Row, Score, Table, frame_of
from ud_treebanks.conditions import INPUTS

PUBLISHED = "published"
#: A command that would name more treebanks than this repeats the user's own choice instead.
MOST_NAMED = 8
#: Says whether a run's `--set` values suit a cell. None accepts any.
Fits = Callable[[dict[str, Any]], bool] | None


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
    #: The options that choose a release, if any are needed.
    release_options: Callable[[str], Sequence[str]] = lambda release: ()
    #: Options that every command must repeat, such as `--workdir`.
    options: Sequence[str] = ()
    #: A treebank's size by its code, or None if its data is not at hand.
    size: Callable[[str], Size | None] = lambda code: None


@dataclass(frozen=True)
class Need:
    """The system and conditions of the run that a cell needs."""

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

    @cached_property
    def eligible(self) -> pd.DataFrame:
        """The runs that may fill a cell, latest first: our systems, on the official terms."""
        runs = self.runs.sort_values("finished", ascending=False, kind="stable")
        apart = runs[["own_recipe", "imported", "lenient", "train_limit"]].astype(bool).any(axis=1)
        apart |= runs["task_metrics"].map(bool).astype(bool) | (runs["limit"] > 0)
        return runs[(runs["split"] == "test") & (runs["quick"] == self.scope.quick) & ~apart]

    def candidates(self, treebank: str, scoring: str) -> pd.DataFrame:
        runs = self.eligible
        same = (runs["release"] == self.scope.release) & (runs["scoring"] == scoring)
        return runs[same & (runs["code"] == treebank)]

    def find(
        self, need: Need, treebank: str, fits: Fits = None, any_parent: bool = False
    ) -> pd.DataFrame:
        """The seeds of the run nearest to `need`, among those whose `--set` values fit.

        Of several versions, it is the latest. Their `settings` and `parent` keep only what departs
        from `need` and the paper, and `as_needed` says whether they had all that it asks for.
        With `any_parent`, a treebank with no training set may have another parent than the paper's.
        """
        return self._take(self._ranked(need, treebank, fits, any_parent)[0], need, treebank, fits)

    def find_pair(self, needs: Sequence[tuple[Need, Fits]], treebank: str) -> list[pd.DataFrame]:
        """As `find`, for cells to compare: the nearest runs that are `comparable`, if any are."""
        pairs = list(product(*(self._ranked(need, treebank, fits) for need, fits in needs)))
        nearest = next((pair for pair in pairs if comparable(pair)), pairs[0])
        chosen = zip(nearest, needs, strict=True)
        return [self._take(runs, need, treebank, fits) for runs, (need, fits) in chosen]

    def _inputs(self, need: Need) -> list[str]:
        if need.input != "raw":
            return [need.input]
        return [self.scope.input] if self.scope.input else list(INPUTS)

    def _ranked(
        self, need: Need, treebank: str, fits: Fits, any_parent: bool = False
    ) -> list[pd.DataFrame]:
        """The runs that would do, nearest first, and then an empty frame."""
        runs = self.candidates(treebank, need.scoring)
        runs = runs[(runs["system"] == need.system) & runs["input"].isin(self._inputs(need))]
        found = []
        versions = ["task", "input", "label", "treebank"]
        for _, same in runs.groupby(versions, sort=False) if len(runs) else ():
            run = same.iloc[0]
            settings = run["settings"]
            parent = "" if run["parent"] == published.parents().get(treebank) else run["parent"]
            allowed = not parent or (any_parent and not run["train_words"])
            if allowed and (fits is None or fits(settings)):
                extra = {k: v for k, v in settings.items() if (k, v) not in need.settings}
                lacking = [key for key, value in need.settings if settings.get(key) != value]
                distance = (
                    (same["status"] != "ok").all(),
                    run["other_test_file"],
                    run["input"].startswith("gold"),
                    bool(parent),
                    len(extra),
                    len(lacking),
                    INPUTS.index(run["input"]),
                )
                nearest = same.assign(
                    settings=pd.Series([extra] * len(same), same.index),
                    variant=print_settings(extra),
                    parent=parent,
                    as_needed=not lacking,
                    label=need.system,
                )
                found.append((distance, nearest))
        return [*(same for _, same in sorted(found, key=lambda pair: pair[0])), runs.iloc[:0]]

    def _take(self, chosen: pd.DataFrame, need: Need, treebank: str, fits: Fits) -> pd.DataFrame:
        if chosen.empty or (chosen["status"] != "ok").any():
            # A plain run, if it will do, also fills cells of other tables.
            plain = fits is not None and fits({})
            settings = () if plain else need.settings
            wanted = replace(need, input=self._inputs(need)[0], settings=settings)
            self.missing.setdefault(wanted, []).append(treebank)
        if not chosen.empty:
            self._used.append(chosen)
        return chosen

    def table(self, title: str, rows: Sequence[Row], notes: Sequence[str], keys: int = 1) -> Table:
        """The table of the cells found so far."""
        scope, used = self.scope, self.used
        if len(used):
            notes = [
                *_versions(self.runs.loc[used.index]),
                *_departures(used),
                *remarks(used),
                *notes,
            ]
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
        words += scope.release_options(scope.release)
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
            if need.input != "raw":
                options += ["--input", need.input]
            if need.scoring == "attachment" or self.scope.release.startswith("1."):
                options += ["--scoring", need.scoring]
            options += [word for pair in need.settings for word in ("--set", "=".join(pair))]
            options += [word for seed in self.scope.seeds for word in ("--seed", str(seed))]
            if self.scope.quick and self.scope.release != "demo":
                options.append("--quick")
            commands.append(self.command("run-all", options, codes))
        return commands


def comparable(found: Sequence[pd.DataFrame]) -> bool:
    """Whether these cells' runs all finished, with the same files, input and further settings."""
    if any(runs.empty for runs in found):
        return False
    runs = pd.concat(found)
    alike = all(runs[name].nunique() == 1 for name in ("treebank", "input", "variant"))
    return alike and bool((runs["status"] == "ok").all())


def score(runs: pd.DataFrame, metric: str) -> Score:
    """The cell for what `Cells.find` gave."""
    if runs.empty:
        return MISSING
    cell = summarise(runs, metric)
    if runs["scoring"].iloc[0] == "attachment":  # Gold input is then the paper's own condition.
        return replace(cell, marks=tuple(mark for mark in cell.marks if mark != GOLD))
    return cell


def _versions(used: pd.DataFrame) -> list[str]:
    """Notes on the cells that had several versions of a system to choose from."""
    chosen = used[used["name"] != used["system"]].groupby("name")["treebank"].unique()
    shown = [f"{name} is shown on {', '.join(codes)}." for name, codes in chosen.items()]
    return mismatches(used) + shown


def _departures(used: pd.DataFrame) -> list[str]:
    """Notes that say which input or settings each mark stands for."""
    other_input = used[(used["input"] != "raw") & (used["scoring"] == "conll18")]
    changed = used[used["variant"] != ""]
    return [
        f"{system} ran with {option} {value} on {', '.join(same['treebank'].unique())}."
        for option, name, runs in [
            ("--input", "input", other_input),
            ("--set", "variant", changed),
            ("--parent", "parent", used[used["parent"] != ""]),
        ]
        for (system, value), same in runs.groupby(["system", name], sort=False)
    ]
