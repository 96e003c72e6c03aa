"""The view that the report opens on: who leads, by how much, and under what conditions."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

from ud_reports import published
from ud_reports.leaderboard import leaders
from ud_reports.page.systems import PUBLISHED, Codes, Interval, ScoreGap, Systems, where
from ud_reports.runs import (
    caveats,
    conditions,
    has_rank_in_task,
    mismatches,
    signature,
    source,
)
from ud_reports.significance import limits, p_value, seed_commands
from ud_reports.tables import MEASURED, MISSING, Row, Score, Table, frame_of, legend, show

#: How many of our systems, and of the published ones, fit the screen.
SHOWN, SHOWN_PUBLISHED = 8, 3


@dataclass(frozen=True)
class Standing:
    """A system's row in the summary."""

    label: str
    #: Its rank among the systems that have runs. A published system has none.
    place: int | None
    #: One for each metric. The first one ranks.
    scores: list[Score]
    interval: Interval | None
    #: How far the leader is ahead. The leader's own is None.
    behind: ScoreGap | None

    @property
    def value(self) -> float:
        return self.scores[0].value or 0


class Summary:
    """Ranks the systems on the largest set of treebanks that two of them share.

    A system that lacks one of those treebanks is not ranked.
    """

    def __init__(self, systems: Systems) -> None:
        self.systems = systems
        self.metrics = systems.metrics
        self.metric = systems.metrics[0]
        self.codes = _ranked_on(systems)
        parts = {group: self.codes & members for group, members in systems.groups.items()}
        self.groups = {
            group: codes for group, codes in parts.items() if Codes() < codes < self.codes
        }
        values = {
            label: self._value(label, self.codes)
            for label, treebanks in systems.treebanks.items()
            if treebanks >= self.codes
        }
        ranked = sorted(values, key=lambda label: -values[label])
        self.standings = [
            Standing(
                label,
                published.rank(values[label], values.values()),
                [systems.score(metric, label, self.codes) for metric in self.metrics],
                systems.interval(self.metric, label, self.codes),
                systems.gap(self.metric, ranked[0], label, self.codes) if place else None,
            )
            for place, label in enumerate(ranked)
        ]
        self.shown = self.standings[:SHOWN]
        #: The best published systems on the same treebanks.
        self.published = [
            Standing(
                label,
                None,
                [
                    systems.published_scores(metric, self.codes, True).get(label, MISSING)
                    for metric in self.metrics
                ],
                None,
                systems.gap(self.metric, ranked[0], label, self.codes),
            )
            for label in list(systems.published_scores(self.metric, self.codes))[:SHOWN_PUBLISHED]
        ]
        self.leaders = leaders(systems.runs, self.metric)
        self.unranked = [label for label in systems.treebanks if label not in values]
        #: Every system, the best first.
        self.order = ranked + self.unranked
        runs = systems.runs
        self.runs = runs[runs["label"].isin(ranked) & runs["treebank"].isin(self.codes)]
        self.signature = signature(self.runs)

    def headline(self) -> tuple[str, str]:
        """The finding, and how sure it is."""
        first, *others = self.standings
        if (self.runs["status"] != "ok").all():
            return "Every run failed", "The notes say where."
        score = f"{first.value:.2f} {self.metric}"
        if not (others and (gap := others[0].behind)):
            interval = f" (95% interval {first.interval})" if first.interval else ""
            rival = self._against_published() or "No other system ran there."
            return (
                f"{first.label} scores {score}",
                f"That is {where(self.codes)}{interval}. {rival}",
            )
        second, detail = others[0].label, f"scores {score} {where(self.codes)}"
        if others[0].place == 1:
            return (
                f"{first.label} and {second} are level",
                f"Each {detail}. {self._against_published()}",
            )
        if len(self.codes) > 1:
            each = (Codes([code]) for code in self.codes)
            wins = sum(self._value(first.label, one) > self._value(second, one) for one in each)
            detail += f", and is ahead on {'each' if wins == len(self.codes) else wins} of them"
        finding = f"{first.label} leads {second} by {gap.size:.2f} {self.metric}"
        return finding, f"It {detail}. {gap.significance()} {self._against_published()}"

    def warnings(self) -> list[str]:
        """What a reader must know before trusting the ranking."""
        found = mismatches(self.runs)
        if self.runs["quick"].any():
            found.append("These are quick runs: a trial, not a result.")
        if failed := int((self.runs["status"] != "ok").sum()):
            found.append(f"{failed} of the {len(self.runs)} runs failed, and a failure counts 0.")
        return found

    def facts(self) -> dict[str, str]:
        sizes = ", ".join(f"{len(codes)} {group}" for group, codes in self.groups.items())
        treebanks = f"{len(self.codes)}" + (sizes and f": {sizes}")
        if len(self.codes) <= 4:
            treebanks = ", ".join(sorted(self.codes))
        if (every := self.systems.runs["treebank"].nunique()) > len(self.codes):
            treebanks += f" (of {every} with results)"
        seeds = self.runs["seed"][~self.runs["imported"].astype(bool)]
        facts = {
            "Conditions": conditions(self.runs),
            "Treebanks": treebanks,
            "Seeds": ", ".join(map(str, sorted(set(seeds)))) or "unknown: imported outputs",
            "In 2018": self._among_the_teams(),
        }
        return {name: fact for name, fact in facts.items() if fact}

    def legend(self) -> list[str]:
        scores = [score for standing in self.shown + self.published for score in standing.scores]
        return legend([*scores, *(leader.score for leader in self.leaders)])

    def notes(self) -> list[str]:
        unranked = f"Not ranked, as they lack some of these treebanks: {'; '.join(self.unranked)}."
        said = mismatches(self.runs)
        notes = [note for note in caveats(self.systems.runs) if note not in said]
        if rivals := self.systems.rivals:
            notes += [rivals.credit, *rivals.notes(self.codes)]
        return [unranked, *notes] if self.unranked else notes

    def scale(self) -> Interval:
        """The range of scores that the picture of the standings spans."""
        shown = self.shown + self.published
        ends = [end for standing in shown for end in standing.interval or [standing.value]]
        margin = 0.05 * (max(ends) - min(ends)) or 1
        return Interval(min(ends) - margin, max(ends) + margin)

    def table(self, method: str) -> Table:
        """All the standings."""
        rows = []
        for standing in self.standings + self.published:
            row: Row = {("", "system"): standing.label, ("", "rank"): standing.place}
            scores = zip(self.metrics, standing.scores, strict=True)
            row |= {("", metric): score for metric, score in scores}
            if standing.interval:
                group = f"95% interval of {self.metric}"
                row |= {(group, end): value for end, value in standing.interval._asdict().items()}
            if gap := standing.behind:
                row["behind the leader", self.metric] = gap.size
                if gap.tested and gap.decidable:
                    row["behind the leader", "p"] = p_value(gap.tested.p)
            rows.append(row)
        gaps = [standing.behind for standing in self.standings]
        contrasts = [gap.contrast for gap in gaps if gap and gap.tested and gap.contrast]
        tested = any(standing.interval for standing in self.standings)
        test_notes = [method, *limits(contrasts)] if tested else []
        return Table(
            f"Standings {where(self.codes)}: {conditions(self.runs)}",
            frame_of(rows),
            [*mismatches(self.runs), *test_notes, *self.notes()],
            self.signature,
            seed_commands(contrasts),
            rules=[len(self.standings)],
        )

    def _value(self, label: str, codes: Codes) -> float:
        return self.systems.score(self.metric, label, codes).value or 0

    def _against_published(self) -> str:
        """A sentence on how the leader stands to the best published system, if there is one."""
        if not (self.published and (gap := self.published[0].behind)):
            return ""
        leader, best = self.standings[0].label, self.published[0].label.removesuffix(PUBLISHED)
        other = "other " if self.systems.rivals and self.systems.rivals.reproduced else ""
        stands = gap.in_words(self.metric)
        return f"{leader} is {stands} {best}, the best {other}published system there."

    def _among_the_teams(self) -> str:
        """The rank that the best system that was run here would have had in the shared task."""
        if self.metric not in published.shared_task().metrics:
            return ""
        for standing in self.standings:
            score, own = standing.scores[0], self.runs[self.runs["label"] == standing.label]
            if source(own) == MEASURED and has_rank_in_task(own):
                teams = published.standings(self.metric, self.codes)
                marks = show(score).marks and f" (but see {', '.join(show(score).marks)})"
                rank = published.rank(standing.value, teams)
                return (
                    f"{standing.label} would rank {rank} among the"
                    f" {len(teams)} teams on these treebanks{marks}"
                )
        return ""


def _ranked_on(systems: Systems) -> Codes:
    """The largest set of treebanks that two systems share, or else that one has."""
    sets = [systems.averaged(codes) for codes in systems.treebanks.values()]
    shared = Counter(a & b for a, b in combinations(sets, 2) if a & b) or Counter(sets)
    codes = max(shared, key=lambda codes: (len(codes), shared[codes], sorted(codes)))
    # As on the leaderboard, a treebank is left out if a published system has no score on it.
    return Codes((systems.rivals and systems.rivals.shared(codes)) or codes)
