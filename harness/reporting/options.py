"""The options that each report can honour. Any other is refused, and never passed over."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import MISSING, dataclass, fields

from harness.errors import HarnessError
from harness.evaluation.counts import METRICS_OF
from harness.recipes.reading import choices
from harness.reporting.request import BadRequest, Request
from harness.workdir.results import Result
from harness.workdir.selection import Selection
from ud_reports.tables import listed
from ud_treebanks.task_definitions import DEFAULT_RELEASE, task_name

# Sets of the fields of `Request`. "examples" is --examples, and "no_examples" its opposite.
_DATA = {"treebanks", "task", "release"}
_FILTERS = {*_DATA, "systems", "split", "input", "scoring", "seeds"}
_SCORES = {*_FILTERS, "quick", "bundled", "metrics", "no_examples"}
_ERRORS = _SCORES - {"bundled"}
_TRAINING = {"run", "sources", "jobs", "scheduler", "device"}
_PAPER = {*_DATA, *_TRAINING, "split", "seeds", "quick", "bundled", "metrics", "no_examples"}
_SENTENCE = {*_FILTERS, *_TRAINING, "quick", "sentence", "file"} - {"scoring"}
#: Stands for the metric that ranks the results: LAS, or the first of their task.
RANKING = "the ranking metric"


@dataclass(frozen=True)
class Options:
    honoured: Collection[str]
    #: The only metrics that it shows, if --metric cannot choose others.
    metrics: Collection[str] | None = None
    one_seed: bool = False
    #: Whether it follows a paper, and so holds only test scores on a release's own task.
    of_paper: bool = False


_OF_LAS_ERRORS = Options(_ERRORS, ["LAS"], one_seed=True)
_OF_SCORE_FIGURE = Options(_SCORES, [RANKING])
_OF_KIRNAP = Options({*_PAPER, "input"}, ["LAS"], of_paper=True)
_OF_SENTENCE = Options(_SENTENCE, one_seed=True, of_paper=True)
_OF_BOTH: dict[str | None, Options] = {
    "relations": _OF_LAS_ERRORS,
    "arc-length": _OF_LAS_ERRORS,
    "sentence-length": _OF_LAS_ERRORS,
    "confusions": Options(_ERRORS - {"metrics"}, one_seed=True),
}
#: By name. None is the report that has them all.
OF_TABLE: dict[str | None, Options] = {
    None: Options({*_SCORES, *_TRAINING, "resamples"}),
    "comparison": Options(_SCORES),
    "leaderboard": Options({*_SCORES, "resamples", "sources"}),
    "table": Options({*_SCORES, "baseline", "rows", "resamples"}),
    "training-size": Options(_SCORES),
    "transfer": Options(_SCORES),
    **_OF_BOTH,
    "kirnap2018-table2": _OF_KIRNAP,
    "kirnap2018-table3": _OF_KIRNAP,
    "kirnap2018-table4": _OF_KIRNAP,
    "kirnap2018-table5": Options({*_PAPER, "input"}, ["LAS", "MLAS", "BLEX"], of_paper=True),
    "chorowski2016-table1": Options(_PAPER - {"seeds", "quick", "metrics"}, of_paper=True),
    "chorowski2016-table2": Options(_PAPER, ["LA", "UAS", "LAS"], of_paper=True),
    "chorowski2016-table3": Options(_PAPER, ["UAS", "LAS"], of_paper=True),
}
OF_FIGURE: dict[str | None, Options] = {
    None: Options(_SCORES - {"metrics"}),
    "heat-map": _OF_SCORE_FIGURE,
    "transfer": _OF_SCORE_FIGURE,
    "training-size": _OF_SCORE_FIGURE,
    "cpu-time": _OF_SCORE_FIGURE,
    "learning-curves": Options(_SCORES - {"metrics"}),
    **_OF_BOTH,
    "differences": Options(_ERRORS - {"no_examples"}, ["LAS"], one_seed=True),
    "chorowski2016-figure1": _OF_SENTENCE,
    "chorowski2016-figure3": _OF_SENTENCE,
}
OF_PAGE = Options({*_SCORES, *_TRAINING, "examples"} - {"metrics"})
OF_COMPARE = Options({*_FILTERS, "quick", "metrics", "resamples"})
OF_LIST = Options(())


def check(request: Request, options: Options, subject: str) -> None:
    """Refuse a request that the report, which `subject` names, cannot honour."""
    if objection := next(objections(request, options), None):
        raise BadRequest(f"{subject} {objection}")
    given = _given(request)
    if request.bundled and "run" in given:
        raise BadRequest("--run trains in the work directory, so it cannot go with --bundled.")
    for name in ("baseline", "resamples", "examples"):
        if request.bundled and name in given:
            raise BadRequest(f"{_flag(name)} needs the predictions, which --bundled lacks.")
    # A figure of one sentence parses it on the --device, whether or not it trains.
    for name in (
        ("jobs", "scheduler") if options is _OF_SENTENCE else ("jobs", "scheduler", "device")
    ):
        if name in given and not request.run:
            raise BadRequest(f"{_flag(name)} is for the training that --run does.")
    if request.rows not in (None, "treebanks", "groups"):
        raise BadRequest(f"--rows is treebanks or groups, not {request.rows}.")


def objections(request: Request, options: Options) -> Iterator[str]:
    """Why a report cannot honour the request, each as a sentence without its subject."""
    for name in _given(request):
        if name not in options.honoured:
            taken = listed(sorted(map(_flag, options.honoured)) or ["only --format and --output"])
            yield f"cannot honour {_flag(name)}. It takes {taken}."
    if options.metrics is not None and request.metrics:
        shown = list(options.metrics)
        if shown == [RANKING]:
            shown = sorted({next(iter(run.task_metrics), "LAS") for run in request.selected})
        if shown and not set(request.asked_metrics) <= set(shown):
            yield (
                f"shows only {listed(shown)}, so it cannot honour --metric. For other metrics, "
                "see the tables comparison, table, training-size and transfer."
            )
    if options.one_seed and len(set(request.seeds)) > 1:
        yield "is of one run of a system, so it takes one --seed."
    if options.of_paper and request.split not in (None, "test"):
        yield "holds test scores only, so it cannot honour --split. See the report comparison."
    if options.of_paper and request.task not in (
        None,
        task_name(request.release_or(DEFAULT_RELEASE)),
    ):
        yield f"follows its paper, so it cannot honour --task {request.task}."


def check_found(request: Request, treebanks: bool = True) -> None:
    """Refuse a --seed, a --metric or (with `treebanks`) a --treebank that no result has."""
    if not request.stored:
        return
    for pattern in request.treebanks if treebanks else ():
        if not Selection(treebanks=[pattern], split="all").of(request.stored):
            raise HarnessError(f"--treebank {pattern}: no stored result is on such a treebank.")
    selected = request.selection.of(request.stored)
    for seed in request.seeds:
        if all(run.seed != seed for run in selected):
            raise HarnessError(f"--seed {seed}: none of these results has that seed.")
    known = _metrics_of(selected)
    for metric in request.named_metrics:
        if known and metric not in known:
            scorings = " or ".join(sorted({run.scoring for run in selected}))
            hint = choices(metric, known)
            raise HarnessError(f"--metric {metric} is not in {scorings} scoring. {hint}")


def _metrics_of(results: Sequence[Result]) -> set[str]:
    return {
        metric
        for run in results
        for metric in (*METRICS_OF[run.scoring], *run.task_metrics, *run.counts)
    }


def _given(request: Request) -> list[str]:
    """The options that differ from their defaults. Every report takes --workdir."""
    given = []
    for field in fields(request):
        value = getattr(request, field.name)
        if not field.init or field.default is MISSING or value in (field.default, []):
            continue
        given.append("no_examples" if field.name == "examples" and not value else field.name)
    return given


def _flag(name: str) -> str:
    repeatable = ("systems", "treebanks", "seeds", "metrics", "sources")
    return "--" + (name.removesuffix("s") if name in repeatable else name.replace("_", "-"))
