"""What `import harness` offers. Each argument is the command-line option of the same name."""

import io
import json
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from conllu import TokenList

from harness.engine.plan import Experiment, Plan
from harness.engine.scheduler import execute
from harness.errors import HarnessError
from harness.parsing.pipeline import Pipeline
from harness.parsing.stored import StoredSystem
from harness.recipes.reading import choices
from harness.runs.results import Result, read_results
from harness.runs.run import Input
from harness.runs.workdir import Workdir
from harness.scoring import Counts, Scores, score_files
from harness.scoring.counts import Scoring
from ud_treebanks.sentences import check_limits, from_forms
from ud_treebanks.text import passages

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Counts", "Scores", "TrainedSystem", "load_results", "load_system", "run", "score"]

Name = str | os.PathLike[str]


def score(gold: Name, system: Name, *, scoring: Scoring = "conll18") -> Scores:
    """Score two CoNLL-U files. `score(gold, system)["LAS"].f1` is in percent."""
    _check_choice("scoring", scoring, Scoring)
    return score_files(gold, system, scoring)


def run(
    systems: Name | Iterable[Name],
    treebanks: Name | Iterable[Name] = "all",
    *,
    release: str = "2.2",
    input: Input | None = None,
    scoring: Scoring | None = None,
    sources: Name | Iterable[Name] = (),
    workdir: Name | None = None,
    parents: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] = 1,
    quick: bool = False,
    jobs: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    quiet: bool = False,
) -> "DataFrame":
    """Do what `harness run-all` does, and return a row for each run.

    A run that fails has the `status` "failed" and an `error`. A system that cannot start raises.
    """
    _check_choice("input", input or "raw", Input)
    _check_choice("scoring", scoring or "conll18", Scoring)
    experiment = Experiment(
        systems=_names(systems),
        treebanks=_names(treebanks),
        release=str(release),
        input=input,
        scoring=scoring,
        sources=_names(sources),
        workdir=_workdir(workdir),
        parents=parents or {},
        settings=_as_typed(settings),
        seeds=[seeds] if isinstance(seeds, int) else list(seeds),
        quick=quick,
    )
    # The command line takes none to mean all, but here an empty list is more likely a slip.
    if not (experiment.systems and experiment.treebanks and experiment.seeds):
        raise HarnessError("Give at least one system, one treebank and one seed.")
    if jobs is not None and jobs < 1:
        raise HarnessError(f"jobs must be at least 1, not {jobs}.")
    plan = Plan(experiment)
    if plan.errors:
        raise HarnessError("\n".join(plan.errors))
    results = execute(plan, jobs, device, quiet, scheduler)
    return _frame([plan.store.flat(result) for result in results])


def load_results(workdir: Name | None = None, *, bundled: bool = False) -> "DataFrame":
    """A row for each stored run, or with `bundled` for each that ships with the project."""
    from ud_reports import RECORDED

    if bundled:
        return _frame([result.flat() for result in read_results(RECORDED)])
    store = Workdir(_workdir(workdir))
    if not store.folder.is_dir():
        raise HarnessError(f"There is no work directory {store.folder}.")
    return _frame([store.flat(result) for result in store.results()])


class TrainedSystem:
    """A system with its models, as `load_system` gives it. They are read at their first use."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def parse(self, text: str) -> list[TokenList]:
        """Split raw text into sentences and words, and annotate them."""
        pieces = passages(io.BytesIO(text.encode(errors="surrogatepass")), "the text")
        return list(self._pipeline.parse_text(pieces))

    def parse_words(self, sentences: Iterable[Iterable[str]]) -> list[TokenList]:
        """Annotate sentences that are already split into words."""
        given = []
        for number, forms in enumerate(sentences, 1):
            if isinstance(forms, str):
                raise HarnessError(f"Sentence {number} is a string. Give a list of words for each.")
            given.append(from_forms(forms))
            if not given[-1] or not all(word["form"].strip() for word in given[-1]):
                raise HarnessError(f"Sentence {number} is empty, or has an empty word.")
        check_limits(given, "the input")
        return list(self._pipeline.parse_sentences(given))


def load_system(
    system: Name,
    treebank: Name,
    *,
    release: str = "2.2",
    workdir: Name | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    quick: bool = False,
    device: str = "cpu",
) -> TrainedSystem:
    """The system that `run` or `harness run-all` trained with the same options."""
    return TrainedSystem(
        Pipeline(
            StoredSystem(
                os.fspath(system),
                os.fspath(treebank),
                release=str(release),
                workdir=_workdir(workdir),
                settings=_as_typed(settings),
                seed=seed,
                quick=quick,
                device=device,
            )
        )
    )


def _check_choice(argument: str, value: str, kind: object) -> None:
    if value not in get_args(kind):
        raise HarnessError(f"Unknown {argument} {value!r}. {choices(value, get_args(kind))}")


def _names(given: Name | Iterable[Name]) -> list[str]:
    several = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(name) for name in several]


def _workdir(given: Name | None) -> Path:
    return Path(given or os.environ.get("HARNESS_WORKDIR") or Experiment.workdir)


def _as_typed(settings: Mapping[str, Any] | None) -> dict[str, str]:
    """Values as they are written after `--set`, so that both ways name the same run."""
    dump = partial(json.dumps, default=lambda value: value.tolist())  # A sweep gives NumPy's types.
    return {
        key: os.fspath(value) if isinstance(value, str | os.PathLike) else dump(value)
        for key, value in (settings or {}).items()
    }


def _frame(records: list[dict[str, Any]]) -> "DataFrame":
    import pandas as pd  # Scoring and parsing need not wait for it.

    if not records:
        return pd.DataFrame(columns=list(Result(system="", release="", treebank="").flat()))
    return pd.DataFrame(records)
