"""The tables by name."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from harness.errors import HarnessError, UsageError, choices
from harness.reporting import breakdowns, papers, sentence
from harness.reporting.frames import runs_of
from harness.reporting.options import ERRORS, RANKING, SCORES, Options
from harness.reporting.outputs import Outputs
from harness.reporting.request import Missing, Request
from harness.reporting.selection import Side
from harness.reporting.significance import Bootstrap
from harness.workdir.query import Query
from ud_reports import cost, experiments, plotted, published
from ud_reports.breakdowns import heading
from ud_reports.comparison import comparison
from ud_reports.identity import CONDITIONS
from ud_reports.leaderboard import leaderboard
from ud_reports.papers import TABLES as PAPERS
from ud_reports.runs import headline, ranking_metric
from ud_reports.side_by_side import display_names, side_by_side
from ud_reports.tables import Table
from ud_treebanks.patterns import names
from ud_treebanks.task_definitions import DEFAULT_RELEASE, task_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableKind:
    make: Callable[[Request], list[Table]]
    description: str
    options: Options = field(default_factory=lambda: Options(SCORES))
    missing: Callable[[Request], Missing] = lambda request: Missing()


def _of_results(
    make: Callable[[pd.DataFrame, list[str]], list[Table]], request: Request
) -> list[Table]:
    return make(request.frame(), request.asked_metrics)


def _leaderboard(request: Request) -> list[Table]:
    release = request.release_or(DEFAULT_RELEASE)
    codes = _published_treebanks(request, release)
    runs = request.frame()
    if request.resamples and not any(runs["task_metrics"]):
        raise UsageError(
            "--resamples is for tests, which only a task of your own has on its board."
        )
    boards = partial(leaderboard, runs, request.asked_metrics, codes, release, request.query.input)
    if not request.bundled:
        try:
            return boards(Bootstrap(Outputs(request.store), request.resamples))
        except HarnessError as error:
            if request.resamples:
                raise
            log.warning("The leaderboard has no tests of significance. %s", error)
    return boards()


def _published_treebanks(request: Request, release: str) -> set[str]:
    """Where the published systems stand alone, if no result stands beside them."""
    query = request.query
    other_task = query.task not in (None, task_name(release))
    other_split = query.split not in (None, "test", "all")
    if other_task or other_split or query.quick or query.scoring == "attachment":
        return set()
    for pattern in query.treebanks:
        if not request.selection.where(treebanks=[pattern]):
            request.find_treebanks(release, [pattern])  # It says what is wrong with a misspelt one.
    return {
        code
        for rivals in published.rivals()
        for code in rivals.treebanks
        for pattern in query.treebanks or ["all"]
        if rivals.release == release and names(pattern, release, code, rivals.groups.get(code, ""))
    }


def _side_by_side(request: Request) -> list[Table]:
    if request.resamples and not request.baseline:
        raise UsageError("--resamples is for the tests against a --baseline.")
    runs = request.frame()
    try:
        shown_as = display_names(runs, request.rename or {}) if len(runs) else {}
    except ValueError as error:
        raise UsageError(f"--rename: {error}") from None
    baseline = _baseline(runs, request.baseline, shown_as) if request.baseline else runs.iloc[:0]
    test = Bootstrap(Outputs(request.store), request.resamples)
    tables = []
    # A lenient score may stand beside an official one, which it equals on a valid file.
    for _, same in runs.groupby([name for name in CONDITIONS if name != "lenient"], sort=False):
        here = baseline[baseline.index.isin(same.index)]
        # The baseline's official score is the one to test against, if it has both.
        against = None if here.empty else (here[here["lenient"] == here["lenient"].min()], test)
        metrics = headline(same, request.asked_metrics or [ranking_metric(same)])
        if metrics and (against or not request.baseline):
            label = request.label or ""
            tables.append(side_by_side(same, metrics, request.rows, against, shown_as, label))
    return tables


def _baseline(runs: pd.DataFrame, given: str, shown_as: Mapping[str, str]) -> pd.DataFrame:
    """The runs of a label such as "biaffine [1]", a name in the table, or a system or variant."""
    for labels in (runs["label"], runs["label"].map(shown_as)):
        if (labels == given).any():
            return runs[labels == given]
    try:
        return runs_of(runs, Side(given), Query(split="all"))
    except HarnessError:
        hint = choices(given, set(runs["label"].map(shown_as)))
        raise HarnessError(f"--baseline {given} is no column of this table. {hint}") from None


def _las_by(by: str) -> TableKind:
    return TableKind(
        partial(breakdowns.las_by, by),
        f"Precision, recall and F1 by {heading(by)}",
        Options(ERRORS, ["LAS"]),
    )


_COST = TableKind(
    lambda request: cost.tables(request.frame()),
    "LAS beside training time, speed, memory and size",
    Options(SCORES, [RANKING]),
)
TABLES = {
    "comparison": TableKind(
        partial(_of_results, comparison), "Every result beside the published figures"
    ),
    "leaderboard": TableKind(
        _leaderboard,
        "Our systems among the published ones, or a task's teams",
        Options({*SCORES, "resamples", "sources"}, published=True),
    ),
    "table": TableKind(
        _side_by_side,
        "Systems side by side for a paper, tested against --baseline",
        Options({*SCORES, "baseline", "rows", "rename", "label", "resamples"}),
    ),
    "training-size": TableKind(
        partial(_of_results, experiments.learning_curve), "Scores against training words"
    ),
    "transfer": TableKind(
        partial(_of_results, experiments.transfer_matrix), "Each treebank's models on each treebank"
    ),
    "breakdown": TableKind(
        breakdowns.breakdown,
        "A score in each slice of the attribute that --by names",
        Options({*ERRORS, "by", "train"}),
    ),
    "relations": _las_by("deprel"),
    "arc-length": _las_by("arc_length"),
    "sentence-length": _las_by("sentence_length"),
    "confusions": TableKind(
        breakdowns.confusion_tables, "The labels that are confused", Options(ERRORS - {"metrics"})
    ),
    **{
        name: TableKind(
            partial(papers.table, paper),
            paper.description,
            papers.OPTIONS[name],
            partial(papers.missing, paper),
        )
        for name, paper in PAPERS.items()
    },
    "chorowski2016-figure3": TableKind(
        sentence.probability_table,
        "The pointer parser's head probabilities for a sentence",
        sentence.OPTIONS,
        sentence.missing_model,
    ),
    "heat-map": TableKind(
        lambda request: plotted.heat_map(request.frame()),
        "LAS by system and treebank",
        Options(SCORES, [RANKING]),
    ),
    "cost": _COST,
    "cpu-time": replace(_COST, description="Another name for cost"),
    "learning-curves": TableKind(
        lambda request: plotted.learning_curves(request.frame()),
        "The parser's held-out score by epoch",
        Options(SCORES - {"metrics"}),
    ),
}
