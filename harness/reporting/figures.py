"""The figures by name. Matplotlib is imported only to draw one."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import pandas as pd

from harness.errors import HarnessError
from harness.evaluation import Evaluation
from harness.evaluation.examples import confusions, differences
from harness.evaluation.slices import Slices
from harness.reporting import sentence
from harness.reporting.breakdowns import measured
from harness.reporting.formats import Made
from harness.reporting.options import ERRORS, RANKING, SCORES, Options
from harness.reporting.request import Missing, Request
from harness.reporting.tables import TABLES
from ud_reports.breakdowns import Rates, by_system, mean_confusions, over_seeds
from ud_reports.runs import conditions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ud_reports.figures.errors import Errors

log = logging.getLogger(__name__)

#: How many sentences `differences` draws, and the most words that fit the width of a page.
SENTENCES, MAX_WORDS = 3, 20


@dataclass(frozen=True)
class FigureKind:
    options: Options
    missing: Callable[[Request], Missing] = lambda request: Missing()


_OF_SCORES = FigureKind(Options(SCORES, [RANKING]))
_OF_SENTENCE = partial(FigureKind, sentence.OPTIONS)
#: `ud_reports.figures` draws all but the last two, under the same names.
FIGURES = {
    "heat-map": _OF_SCORES,
    "transfer": _OF_SCORES,
    "training-size": _OF_SCORES,
    "cost": _OF_SCORES,
    "cpu-time": _OF_SCORES,
    "learning-curves": FigureKind(TABLES["learning-curves"].options),
    "relations": FigureKind(TABLES["relations"].options),
    "arc-length": FigureKind(TABLES["arc-length"].options),
    "sentence-length": FigureKind(TABLES["sentence-length"].options),
    "confusions": FigureKind(TABLES["confusions"].options),
    # It draws gold trees, so it cannot go without examples.
    "differences": FigureKind(Options(ERRORS - {"no_examples"}, ["LAS"], one_seed=True)),
    "chorowski2016-figure1": _OF_SENTENCE(sentence.missing_for_tree),
    "chorowski2016-figure3": _OF_SENTENCE(sentence.missing_model),
}


def descriptions() -> dict[str, str]:
    """What each figure shows, by its name."""
    from ud_reports.figures import errors, scores

    return {
        "chorowski2016-figure1": "A sentence's tree",
        "cpu-time": TABLES["cpu-time"].description,
        "chorowski2016-figure3": TABLES["chorowski2016-figure3"].description,
        **{name: drawing.description for name, drawing in scores.FIGURES.items()},
        **{name: drawing.description for name, drawing in errors.FIGURES.items()},
    }


def make(request: Request, name: str | None, format: str | None) -> Made:
    """The figures of one name, or with None all that the results allow, by their files' names."""
    from ud_reports.figures.style import save
    from ud_reports.page.figures import figure_page

    drawn = dict(_draw(request, name))
    if not drawn:
        raise HarnessError(
            f"The results hold nothing for {name or 'a figure'}. Errors need predictions; "
            "times and learning curves need systems that were trained here."
        )
    if format is None:
        return drawn
    if name and format == "html":
        numbers = TABLES[name].make(request) if name in TABLES else []
        return {f"{name}.html": figure_page(descriptions()[name], drawn.values(), numbers).encode()}
    return {f"{stem}.{format}": save(figure, format) for stem, figure in drawn.items()}


def _draw(request: Request, name: str | None) -> Iterator[tuple[str, "Figure"]]:
    from ud_reports.figures import scores
    from ud_reports.ordering import most_runs_first

    if name in sentence.FIGURES:
        yield name, sentence.FIGURES[name](request)
        return
    if not request.selection.results:
        raise request.no_results()
    runs, *others = most_runs_first(request.frame())
    if others:
        log.warning(
            "Drawing the runs on %s. Choose others with --task, --release, --split, --input, "
            "--scoring or --quick.",
            conditions(runs),
        )
    wanted = "cost" if name == "cpu-time" else name
    for kind, draw in scores.FIGURES.items():
        if wanted in (None, kind) and (figure := draw(runs)):
            yield name or kind, figure
    if wanted not in scores.FIGURES and not request.bundled:
        yield from _draw_errors(request, runs, name)


def _draw_errors(
    request: Request, runs: pd.DataFrame, name: str | None
) -> Iterator[tuple[str, "Figure"]]:
    """On each treebank that was named, or else on the one with the most systems."""
    from ud_reports.figures import errors
    from ud_reports.ordering import to_analyse

    kinds = [name] if name else list(errors.FIGURES)
    if request.examples is False and not name:
        kinds.remove("differences")
    treebanks = to_analyse(runs)
    for same in treebanks if request.query.treebanks else treebanks[:1]:
        if not (analysed := _analyse(request, same)):
            continue
        code = re.sub(r"[^\w-]", "_", same["treebank"].iloc[0])
        for kind in kinds:
            for number, figure in enumerate(errors.FIGURES[kind](analysed), start=1):
                yield f"{kind}-{code}-{number}" if number > 1 else f"{kind}-{code}", figure


def _analyse(request: Request, runs: pd.DataFrame) -> "Errors | None":
    """The errors of runs on one treebank. Any whose output is lost or changed is left out."""
    from ud_reports.figures.errors import Errors

    failed: list[Evaluation] = []
    runs, found = measured(request, runs, lambda evaluation: [evaluation], failed)
    if not found:
        return None
    seeds = by_system(runs, found)
    outputs = {system: list(chain(*own)) for system, own in seeds.items()}

    def rates(by: str) -> list[dict[str, Rates]]:
        return [
            over_seeds([Slices(run[0], by).totals("LAS") if run else {} for run in own])
            for own in seeds.values()
        ]

    first, *others = (own[0] for own in outputs.values())
    return Errors(
        runs,
        {by: rates(by) for by in ("deprel", "arc_length", "sentence_length")},
        [mean_confusions(list(map(confusions, own))) for own in outputs.values()],
        differences(first, others[0] if others else None, SENTENCES, MAX_WORDS),
    )
