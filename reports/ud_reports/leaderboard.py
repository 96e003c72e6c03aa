"""Our systems among the published ones, or a task's teams, all averaged over the same treebanks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from ud_reports import published
from ud_reports.identity import CONDITIONS, Record, with_names
from ud_reports.published.rivals import Rivals
from ud_reports.runs import (
    by_conditions,
    caveats,
    conditions,
    groups,
    headline,
    mismatches,
    on,
    published_signature,
    signature,
    source,
    summarise,
    unrivalled,
    variants,
)
from ud_reports.significance import Contrast, Test, limits, p_value, seed_commands
from ud_reports.tables import SIGNIFICANT, Mark, Row, Score, Table, frame_of, with_best
from ud_treebanks.conditions import HEADLINE, INPUTS

#: A row of a leaderboard is a system with its overrides and its input.
ENTRY = ["label", "input"]
AHEAD = Mark(SIGNIFICANT, "significant", "differs significantly from the next row.")


def leaderboard(
    results: pd.DataFrame,
    metrics: Sequence[str] = (),
    treebanks: Collection[str] | None = None,
    release: str | None = None,
    input: str | None = None,
    test: Test | None = None,
) -> list[Table]:
    """A table for each metric, by default the main ones, under each set of conditions.

    Results that no published figure applies to, such as quick ones, are ranked among themselves.
    If all are such, the published systems of `release` (default: 2018's) and `input` first stand
    alone on `treebanks` (default: all). On a user's task, `test` sets each row against the next.
    """
    boards = _boards(with_names(results))
    if not any(board.rivals or board.is_task for board in boards):
        boards = _published_only(release, input, treebanks) + boards
    return [table for board in boards for table in board.tables(metrics, test)]


def leaders(runs: pd.DataFrame, metric: str) -> list["Leader"]:
    """The best systems in each column of the leaderboard of runs under one set of conditions."""
    return _boards(runs)[0].leaders(metric)


class Leader(NamedTuple):
    group: str
    #: How many treebanks of the group the score is averaged over.
    treebanks: int
    #: The name and source of each system that has the best score.
    systems: list[tuple[str, str]]
    score: Score


def _boards(runs: pd.DataFrame) -> list["_Board"]:
    """The sets of runs that may be ranked together, those with published rivals first."""
    parts = defaultdict(list)
    for same in by_conditions(runs):
        for own, part in same.groupby("own"):
            run = part.iloc[0]
            rivals = None if run["quick"] or run["lenient"] else published.beside(part)
            shared = [run[name] for name in CONDITIONS if name != "input"]
            parts[rivals and rivals.input, own, *shared].append(part)
    boards = [_Board.of(pd.concat(same).sort_index(), bool(key[0])) for key, same in parts.items()]
    return sorted(boards, key=lambda board: not board.rivals)


def _published_only(
    release: str | None, input: str | None, codes: Collection[str] | None
) -> list["_Board"]:
    release = release or published.shared_task().release
    boards = []
    for rivals in published.rivals():
        if rivals.release == release and input in (None, rivals.input, *rivals.also_beside):
            asked = rivals.treebanks if codes is None else codes
            boards.append(_Board(with_names(pd.DataFrame()), rivals, rivals.shared(asked)))
    return [board for board in boards if board.codes]


@dataclass
class _Line:
    """A row of a leaderboard."""

    system: str
    source: str
    #: A published system has none.
    runs: list[Record] = field(default_factory=list)
    ranked: bool = True
    #: By the heading of their column. The first is the overall score.
    scores: dict[str, Score] = field(default_factory=dict)

    @property
    def overall(self) -> Score:
        return next(iter(self.scores.values()))

    @property
    def row(self) -> Row:
        cells = {"system": self.system, "source": self.source, **self.scores}
        return {("", heading): cell for heading, cell in cells.items()}


@dataclass(frozen=True)
class _Board:
    """Runs that may be ranked together, and the treebanks that they are ranked on."""

    runs: pd.DataFrame
    rivals: Rivals | None
    codes: set[str]

    @classmethod
    def of(cls, runs: pd.DataFrame, rivalled: bool) -> "_Board":
        """The board on the largest set of treebanks that an entry and every rival have."""
        if runs["task_metrics"].iloc[0] and (runs["treebank"] == runs["code"]).all():
            runs = _with_missing(runs)
        sets = [set(entry["treebank"]) for _, entry in runs.groupby(ENTRY)]
        codes = max(sets, key=lambda each: (len(each), sets.count(each), sorted(each)))
        rivals = published.beside(runs) if rivalled else None
        shared = rivals.shared(codes) if rivals else set()
        return cls(runs, rivals if shared else None, shared or codes)

    @property
    def is_task(self) -> bool:
        return any(self.runs["task_metrics"])

    @property
    def teams(self) -> Rivals | None:
        """The rivals, if their ranking is official and so closed to others."""
        return self.rivals if self.rivals and self.rivals.groups else None

    def tables(self, asked: Sequence[str], test: Test | None) -> list[Table]:
        if self.runs.empty and self.rivals:
            known = [name for name in self.rivals.metrics if self.rivals.cells(name, self.codes)]
            metrics = [metric for metric in asked or HEADLINE["conll18"] if metric in known]
        else:
            metrics = headline(self.runs, asked)
        whole, others = self._entries()
        tables = [self._table(whole, metric, test if self.is_task else None) for metric in metrics]
        return [*tables, self._others(others, metrics)] if others and tables else tables

    def leaders(self, metric: str) -> list[Leader]:
        entries, _ = self._entries()
        runs = self._runs_of(entries)
        lines = self._lines(entries, runs, metric)
        # Published systems alone say nothing of these runs, and one system alone leads nobody.
        if not any(line.runs and line.ranked for line in lines) or len(lines) == 1:
            return []
        found = []
        for group, codes in self._groups(runs).items():
            ranked = [line for line in lines if line.ranked]
            scores = with_best(
                dict(enumerate(line.scores[_heading(group, codes)] for line in ranked))
            )
            if best := [at for at, score in scores.items() if score.best]:
                systems = [(ranked[at].system, ranked[at].source) for at in best]
                score = replace(scores[best[0]], rank=None, best=False)
                found.append(Leader(group, len(codes), systems, score))
        return found

    def _entries(self) -> tuple[list[list[Record]], list[list[Record]]]:
        """The runs of each entry that has all the board's treebanks, and of each other entry."""
        entries = [entry.to_dict("records") for _, entry in self.runs.groupby(ENTRY, sort=False)]
        whole = [there for entry in entries if (there := on(entry, self.codes))]
        return whole, [entry for entry in entries if not on(entry, self.codes)]

    def _runs_of(self, entries: list[list[Record]]) -> pd.DataFrame:
        return pd.DataFrame([run for entry in entries for run in entry], columns=self.runs.columns)

    def _lines(self, entries: list[list[Record]], runs: pd.DataFrame, metric: str) -> list[_Line]:
        """A line for each entry and each published system, the best first."""
        theirs = list(self.rivals.standings(metric, self.codes).index) if self.rivals else []
        # An imported output that gave the published figures needs no second row.
        imported = {entry[0]["label"] for entry in entries if self._is_published(entry)}
        lines = [_Line(system, "published") for system in theirs if system not in imported]
        lines += map(self._line, entries)
        for group, codes in self._groups(runs).items():
            self._score(lines, _heading(group, codes), metric, codes)
        # Published scores tie with ours at their two decimals.
        decimals = 2 if self.rivals else 10
        lines.sort(key=lambda line: (not line.ranked, -round(line.overall.value or 0, decimals)))
        return lines

    def _table(self, entries: list[list[Record]], metric: str, test: Test | None) -> Table:
        runs = self._runs_of(entries)
        lines = self._lines(entries, runs, metric)
        ranked = [line for line in lines if line.ranked]
        notes = caveats(runs)
        if len(ranked) < len(lines):
            notes.append("Gold input is listed apart, and is not ranked.")
        notes += self._notes()
        commands = []
        if test and len(ranked) > 1:
            contrasts = [Contrast(a.runs, b.runs, metric) for a, b in pairwise(ranked)]
            notes += _test_neighbours(ranked, contrasts, test)
            commands = seed_commands(contrasts)
        return Table(
            f"Leaderboard, {metric}: {self._title()}",
            frame_of([line.row for line in lines]),
            notes,
            signature(runs) if entries else self._signature(),
            commands,
            rules=[len(ranked)] if ranked else [],
            highlights=[at for at, line in enumerate(lines) if self.rivals and line.runs],
        )

    def _score(self, lines: list[_Line], heading: str, metric: str, codes: set[str]) -> None:
        """Give each line its score on those treebanks, and its rank."""
        cells = self.rivals.cells(metric, codes) if self.rivals else {}
        for line in lines:
            own = on(line.runs, codes)
            line.scores[heading] = summarise(own, metric) if own else cells[line.system]
        ranked = [line for line in lines if line.ranked]
        among = cells.values() if self.teams else [line.scores[heading] for line in ranked]
        values = [score.value or 0 for score in among]
        for line in ranked:
            line.scores[heading] = _placed(line.scores[heading], values)

    def _groups(self, runs: pd.DataFrame) -> dict[str, set[str]]:
        if self.teams:
            every = {name: self.codes & {*self.teams.members(name)} for name in published.GROUPS}
        else:
            every = groups(runs)
        parts = {name: codes for name, codes in every.items() if codes and codes != self.codes}
        return {"all": self.codes} | parts

    def _line(self, entry: list[Record]) -> _Line:
        """An entry is not ranked if it was given gold annotation that others were not."""
        label, input = entry[0]["label"], entry[0]["input"]
        least = self.rivals.input if self.rivals else min(self.runs["input"], key=INPUTS.index)
        return _Line(
            label if input == "raw" else f"{label}, {input}",
            "imported, as published" if self._is_published(entry) else source(entry),
            entry,
            ranked=input == least or not input.startswith("gold"),
        )

    def _is_published(self, entry: list[Record]) -> bool:
        if not (self.rivals and entry[0]["imported"] and entry[0]["input"] == self.rivals.input):
            return False
        return self.rivals.is_reproduced(entry[0]["label"], [run["treebank"] for run in entry])

    def _title(self) -> str:
        if not self.rivals:
            own = "treebanks of your own, " if self.runs["own"].all() else ""
            return own + conditions(self.runs)
        count, rivals = len(self.codes), self.rivals
        if self.teams:
            return f"{count} of the {len(rivals.groups)} treebanks of {rivals.name}"
        return f"{count} of the treebanks of {rivals.name}, {rivals.input} input"

    def _signature(self) -> str:
        assert self.rivals, "A board has runs or rivals."
        return published_signature(self.rivals.release, self.rivals.input, "conll18", self.codes)

    def _notes(self) -> list[str]:
        if self.teams:
            notes = [
                f"In brackets: a team's rank among the {len(self.teams.systems)}, or the rank that"
                f" a measured score would have had among them. {self.teams.credit}"
            ]
        elif self.rivals:
            notes = [f"In brackets: the rank among these systems. {self.rivals.credit}"]
            notes += self.rivals.notes(self.codes)
            ran = set(self.runs["treebank"])
            if lacking := ran - self.rivals.shared(ran):
                notes.append(f"Left out, as a rival has no figure: {', '.join(sorted(lacking))}.")
        else:
            notes = ["In brackets: the rank among these systems. No published figure applies."]
            notes += unrivalled(self.runs)
        if not self.teams or len(self.codes) < len(self.teams.groups):
            codes = ", ".join(sorted(self.codes))
            notes.append(f"Every row is averaged over the same treebanks: {codes}.")
        return notes

    def _others(self, entries: list[list[Record]], metrics: Sequence[str]) -> Table:
        """Scores on different treebanks must not be set side by side, so only ranks are given."""
        rows = []
        for entry in entries:
            codes = sorted({run["treebank"] for run in entry})
            line = self._line(entry)
            where = ", ".join(codes) if len(codes) <= 2 else f"{len(codes)} treebanks"
            row = line.row | {("", "treebanks"): where}
            for metric in metrics if self.teams else ():
                score = summarise(entry, metric)
                if self.teams and line.ranked:
                    score = _placed(score, self.teams.standings(metric, codes))
                instead = score.instead or ("" if score.rank else "unranked")
                row["rank", metric] = Score(
                    score.rank, marks=score.marks, instead=instead, decimals=0
                )
            rows.append(row)
        runs = pd.DataFrame([run for entry in entries for run in entry])
        notes = mismatches(runs) + variants(runs)
        if self.teams:
            teams = len(self.teams.systems)
            notes.append(f"A rank is among the {teams} teams, on that row's own treebanks.")
        notes.append("To put a system on the board, name its treebanks with --treebank.")
        title = "Leaderboard: systems that did not run on all of those treebanks"
        return Table(title, frame_of(rows), notes, signature(runs))


def _heading(group: str, codes: Collection[str]) -> str:
    return f"{group} ({len(codes)})"


def _with_missing(runs: pd.DataFrame) -> pd.DataFrame:
    """A task's runs, and a failure wherever an entry has no output for one of its treebanks."""
    group_of = dict(zip(runs["treebank"], runs["group"], strict=True))
    failure = {"status": "failed", "error": "there is no output", "notes": (), "sentences": 0}
    failure |= {"broken_sentences": 0, "parent": "", "sources": ()}
    missing = [
        entry.iloc[0].to_dict() | failure | {"treebank": code, "code": code, "group": group}
        for _, entry in runs.groupby(ENTRY)
        for code, group in group_of.items()
        if code not in set(entry["treebank"])
    ]
    return pd.DataFrame([*runs.to_dict("records"), *missing])


def _test_neighbours(lines: list[_Line], contrasts: list[Contrast], test: Test) -> list[str]:
    """Mark each line that differs from the next, and return the notes on how that was found."""
    verdicts = test(contrasts)
    each = zip(lines[:-1], contrasts, verdicts.p, verdicts.significant, strict=True)
    for line, contrast, p, significant in each:
        if not contrast.decidable:
            continue
        if significant:
            line.scores[next(iter(line.scores))] = line.overall.marked(AHEAD)
        line.scores["p against next"] = p_value(p)
    return [verdicts.method, *limits(contrasts)]


def _placed(score: Score, among: Collection[float]) -> Score:
    return score if score.instead else replace(score, rank=published.rank(score.value or 0, among))
