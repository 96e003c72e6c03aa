"""What `import harness` offers. Each argument is the command-line option of the same name."""

import io
import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from conllu import TokenList

from harness.engine.compute import Compute
from harness.engine.experiment import Experiment
from harness.errors import HarnessError
from harness.parsing.pipeline import Pipeline
from harness.parsing.stored import StoredSystem
from harness.recipes.reading import choices
from harness.runs.results import flat_frame, read_results
from harness.runs.run import Input, Split
from harness.runs.selection import Selection
from harness.runs.workdir import Workdir
from harness.scoring import Counts, Scores, score_files
from harness.scoring.counts import Scoring
from ud_treebanks.sentences import check_limits, from_forms
from ud_treebanks.text import passages

if TYPE_CHECKING:
    from pandas import DataFrame

    from harness.experiments.sweeping import Sweep

__all__ = [
    "Counts",
    "Scores",
    "TrainedSystem",
    "load_results",
    "load_system",
    "run",
    "score",
    "sweep",
    "transfer",
]

Name = str | os.PathLike[str]
Names = Name | Iterable[Name]


def score(
    gold: Name,
    system: Name,
    *,
    scoring: Scoring = "conll18",
    enhanced: bool = False,
    lenient: bool = False,
) -> Scores:
    """Score two CoNLL-U files. `score(gold, system)["LAS"].f1` is in percent."""
    _check_choice("scoring", scoring, Scoring)
    return score_files(gold, system, scoring, enhanced, lenient)


def run(
    systems: Names,
    treebanks: Names = "all",
    *,
    task: Name | None = None,
    release: str | None = None,
    input: Input | None = None,
    scoring: Scoring | None = None,
    sources: Names = (),
    workdir: Name | None = None,
    parents: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] = 1,
    quick: bool = False,
    split: Literal["test", "dev"] = "test",
    train_words: int | Iterable[int] = (),
    folds: int | None = None,
    language: str | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    quiet: bool = False,
    dry_run: bool = False,
) -> "DataFrame":
    """Do what `harness run-all` does, and return a row for each run.

    A run that fails has the `status` "failed" and an `error`. A system that cannot start raises.
    With `dry_run`, the rows say what is left to do and what it will cost.
    """
    return _run(**locals())


def transfer(systems: Names, treebanks: Names, **options: Any) -> "DataFrame":
    """Parse each treebank with each one's models. The source of a row is its `model_treebank`.

    The options are those of `run`.
    """
    return _run(systems=systems, treebanks=treebanks, transfer=True, **options)


def sweep(
    system: Name,
    treebanks: Names,
    grid: Mapping[str, Iterable[Any]],
    *,
    metric: str | None = None,
    **options: Any,
) -> "Sweep":
    """Rank every combination of the grid's values on dev, and test the winner.

    The options are those of `run`.
    """
    from harness.experiments import sweeping

    typed = {key: [_as_typed(value) for value in _several(its)] for key, its in grid.items()}
    return sweeping.sweep(
        *_read(systems=system, treebanks=treebanks, grid=typed, **options), metric
    )


def load_results(
    workdir: Name | None = None, *, bundled: bool = False, split: str | None = None
) -> "DataFrame":
    """A row for each stored run, or with `bundled` for each that ships with the project.

    Runs on dev are listed only with `split` "dev" or "all".
    """
    from ud_reports import RECORDED

    _check_choice("split", split or "all", Literal[Split, "all"])
    chosen = Selection(split=split).of
    if bundled:
        return flat_frame(result.flat() for result in chosen(read_results(RECORDED)))
    store = Workdir(_workdir(workdir))
    if not store.folder.is_dir():
        raise HarnessError(f"There is no work directory {store.folder}.")
    return flat_frame(map(store.flat, chosen(store.results())))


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
    release: str | None = None,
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
                release=release and str(release),
                workdir=_workdir(workdir),
                **_tidied({"settings": settings}),
                seed=seed,
                quick=quick,
                device=device,
            )
        )
    )


def _check_choice(argument: str, value: str, kind: object) -> None:
    if value not in get_args(kind):
        raise HarnessError(f"Unknown {argument} {value!r}. {choices(value, get_args(kind))}")


def _run(dry_run: bool = False, **options: Any) -> "DataFrame":
    from harness.experiments import running

    experiment, compute = _read(**options)
    if dry_run:
        return running.dry_run(experiment, every_system=True).runs
    return running.run_all(experiment, compute, every_system=True).runs


def _read(**given: Any) -> tuple[Experiment, Compute]:
    """Arguments as the command line would give them, with the checks that it would make."""
    options = _tidied(
        {"workdir": None, "seeds": 1} | {k: v for k, v in given.items() if v is not None}
    )
    for name, kind in [("input", Input), ("scoring", Scoring), ("split", Literal["test", "dev"])]:
        if name in options:
            _check_choice(name, options[name], kind)
    for name, least in [("jobs", 1), ("train_words", 1), ("folds", 2), ("seeds", 0)]:
        if any(value < least for value in _several(options.get(name, ()))):
            raise HarnessError(f"{name} must be at least {least}, not {given[name]}.")
    # The command line takes none to mean all, but here an empty list is more likely a slip.
    if not all(options[name] for name in ("systems", "treebanks", "seeds")):
        raise HarnessError("Give at least one system, one treebank and one seed.")
    compute = Compute(**{name: options.pop(name) for name in options.keys() & vars(Compute())})
    return Experiment(**options), compute


def _tidied(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """One value may stand for a list, a path for its text, and None for the usual `workdir`."""
    readers: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("systems", "treebanks", "sources", "metrics", "only_teams"), _names),
        **dict.fromkeys(
            ("seeds", "train_words"), lambda its: [*map(operator.index, _several(its))]
        ),
        "workdir": _workdir,
        "release": lambda release: release and str(release),
        "settings": lambda its: {key: _as_typed(value) for key, value in (its or {}).items()},
    }
    return {name: readers[name](it) if name in readers else it for name, it in arguments.items()}


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _names(given: Names) -> list[str]:
    return [os.fspath(name) for name in _several(given)]


def _workdir(given: Name | None) -> Path:
    return Path(given or os.environ.get("HARNESS_WORKDIR") or Experiment.workdir)


def _as_typed(value: Any) -> str:
    """A value as it is written after `--set`, so that both ways name the same run."""
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    return json.dumps(value, default=lambda number: number.tolist())  # NumPy's types.
