"""Paired tests for tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import HarnessError
from harness.evaluation.statistics import ALPHA, Comparison, holm, resamples_for
from harness.reporting.outputs import ByTreebank, Outputs
from harness.workdir.results import Result
from ud_reports.identity import Record
from ud_reports.significance import Contrast, Verdicts


@dataclass(frozen=True)
class Bootstrap:
    """The test behind every mark and every p, so that all tables agree."""

    outputs: Outputs
    #: By default, as many as the number of tests calls for.
    resamples: int | None = None

    def compare(self, contrasts: Sequence[Contrast]) -> list[Comparison]:
        sides = [(_side(each.a), _side(each.b), each.metric) for each in contrasts]
        return self.outputs.compare(sides, self.resamples or resamples_for(len(contrasts)))

    def correct(self, tests: Sequence[Comparison]) -> Verdicts:
        resamples = self.resamples or resamples_for(len(tests))
        if 2 * len(tests) / (resamples + 1) >= ALPHA:
            raise HarnessError(
                f"With --resamples {resamples}, none of these {len(tests)} tests could be "
                f"significant after correction. Leave it out, or use {resamples_for(len(tests))}."
            )
        ps = holm([test.p for test in tests])
        counted = "1 test" if len(tests) == 1 else f"{len(tests)} tests"
        method = (
            f"Paired bootstrap, {resamples:,} resamples of the gold sentences; two-sided p <"
            f" {ALPHA} after Holm's correction for {counted}."
        )
        return Verdicts(ps, [p < ALPHA for p in ps], method)

    def __call__(self, contrasts: Sequence[Contrast]) -> Verdicts:
        return self.correct(self.compare(contrasts))


def _side(runs: list[Record]) -> ByTreebank:
    side: dict[str, dict[int, Result | None]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run["seed"]):
        side[run["treebank"]][run["seed"]] = run["result"] if run["status"] == "ok" else None
    return side
