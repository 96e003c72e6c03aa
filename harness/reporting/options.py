"""The options that a report can honour. Any other is refused, and never passed over."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields

from harness.errors import UsageError
from harness.reporting.request import Request
from ud_reports.tables import listed
from ud_treebanks.task_definitions import DEFAULT_RELEASE, task_name

# Sets of the fields of `Request` and `Query`. "no_examples" is the opposite of "examples".
DATA = {"treebanks", "task", "release"}
FILTERS = {*DATA, "systems", "split", "input", "scoring", "seeds", "quick"}
#: Those of any report that is made from scores alone.
SCORES = {*FILTERS, "bundled", "metrics", "no_examples"}
#: Those of any report that reads the predictions.
ERRORS = SCORES - {"bundled"}
TRAINING = {"run", "sources", "device"}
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
    #: Whether it parses a sentence, and so uses the --device even when it trains nothing.
    parses: bool = False
    #: Whether it shows published figures on a treebank that no result is on.
    published: bool = False


def check(request: Request, options: Options, subject: str) -> None:
    """Refuse a request that the report, which `subject` names, cannot honour."""
    if objection := next(objections(request, options), None):
        raise UsageError(f"{subject} {objection}")
    given = _given(request)
    if request.bundled and request.run:
        raise UsageError("--run trains in the work directory, so it cannot go with --bundled.")
    for name in ("baseline", "resamples", "examples"):
        if request.bundled and name in given:
            raise UsageError(f"{_flag(name)} needs the predictions, which --bundled lacks.")
    if "device" in given and not (request.run or options.parses):
        raise UsageError("--device is for the training that --run does.")
    if options.of_paper or request.run:
        return  # A paper's table shows what is missing.
    if not options.published:
        request.selection.check_treebanks()
    request.selection.check_seeds()
    request.selection.check_metrics(request.metrics)


def objections(request: Request, options: Options) -> Iterator[str]:
    """Why a report cannot honour the request, each as a sentence without its subject."""
    query = request.query
    for name in _given(request):
        if name not in options.honoured:
            taken = listed(sorted(map(_flag, options.honoured)) or ["only --format and --output"])
            yield f"cannot honour {_flag(name)}. It takes {taken}."
    if options.metrics is not None and request.metrics:
        shown = list(options.metrics)
        if shown == [RANKING]:
            results = request.selection.results
            shown = sorted({next(iter(result.task_metrics), "LAS") for result in results})
        if shown and not set(request.asked_metrics) <= set(shown):
            yield (
                f"shows only {listed(shown)}, so it cannot honour --metric. For other metrics, "
                "see the tables comparison, table, training-size and transfer."
            )
    if options.one_seed and len(set(query.seeds)) > 1:
        yield "is of one run of a system, so it takes one --seed."
    if options.of_paper:
        if query.split not in (None, "test"):
            yield "holds test scores only, so it cannot honour --split. See the report comparison."
        if query.task not in (None, task_name(request.release_or(DEFAULT_RELEASE))):
            yield f"follows its paper, so it cannot honour --task {query.task}."


def _given(request: Request) -> list[str]:
    """The options that differ from their defaults. Every report takes --workdir."""
    given = ["bundled"] if request.bundled else []
    for record in (request.query, request):
        for field in fields(record):
            value = getattr(record, field.name)
            if field.name != "selection" and value not in (field.default, [], {}):
                given.append(f"no_{field.name}" if value is False else field.name)
    return given


def _flag(name: str) -> str:
    repeatable = ("systems", "treebanks", "seeds", "metrics", "sources")
    return "--" + (name.removesuffix("s") if name in repeatable else name.replace("_", "-"))
