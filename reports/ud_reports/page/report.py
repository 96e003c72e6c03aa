"""The HTML report: every table, figure and comparison, in one file that needs no other."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from ud_reports.experiments import learning_curve, transfer_matrix
from ud_reports.figures import scores
from ud_reports.identity import with_names
from ud_reports.ordering import most_runs_first
from ud_reports.page.errors import errors_data
from ud_reports.page.figures import inline_svg
from ud_reports.page.packing import pack
from ud_reports.page.pairs import pairs
from ud_reports.page.scores import ranked_comparison
from ud_reports.page.summary import Summary
from ud_reports.page.systems import Evidence, Systems
from ud_reports.render.html import TEMPLATES, known
from ud_reports.runs import conditions
from ud_reports.tables import Table


def html_report(
    results: pd.DataFrame,
    study: Callable[[pd.DataFrame], Evidence],
    boards: Sequence[Table],
    papers: Sequence[Table],
    languages: Mapping[str, str],
) -> str:
    """`languages` has the name of a language by the code that its treebanks start with."""
    parts, sets = [], []
    data: dict[str, Any] = {}
    reveals = False
    for number, runs in enumerate(most_runs_first(results)):
        evidence = study(runs)
        systems = Systems(runs, evidence.test)
        summary = Summary(systems)
        best_published = systems.published_scores(summary.metric, summary.codes)
        parts.append(
            {
                "name": f"{conditions(runs)} ({len(runs)} {'runs' if len(runs) > 1 else 'run'})",
                "summary": summary,
                "tables": [summary.table(evidence.method), *_tables(systems)],
                "figures": [
                    inline_svg(figure) for draw in scores.FIGURES.values() if (figure := draw(runs))
                ],
            }
        )
        ids = {code: f"errors-{number}-{place}" for place, code in enumerate(evidence.errors)}
        data |= {
            ids[code]: errors_data(systems, code, errors)
            for code, errors in evidence.errors.items()
        }
        reveals |= any(errors.sentences for errors in evidence.errors.values())
        sets.append(
            {
                "conditions": conditions(runs),
                "systems": summary.order,
                "published": list(dict.fromkeys([*best_published, *systems.published])),
                "metrics": systems.metrics,
                "errors": list(ids.items()),
                "pairs": pack(pairs(systems, evidence.method)),
            }
        )
    every = with_names(results)
    groups = every["group"].mask(every["own"].astype(bool), "own")
    shared = {"leaderboard": boards, "papers": papers}
    return TEMPLATES.get_template("report.html").render(
        parts=parts,
        shared={view: tables for view, tables in shared.items() if tables},
        data={"report": {"sets": sets, "reveals": reveals}, **data},
        reveals=reveals,
        known=known(every["label"], dict(zip(every["treebank"], groups, strict=True)), languages),
    )


def _tables(systems: Systems) -> list[Table]:
    runs = systems.runs
    curves = learning_curve(runs) if runs["train_limit"].any() else []
    transfer = transfer_matrix(runs) if runs["parent"].any() else []
    return [*ranked_comparison(systems), *curves, *transfer]
