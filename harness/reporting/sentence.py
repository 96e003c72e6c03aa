"""Figures 1 and 3 of Chorowski et al. (2016), for any sentence."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from conllu import TokenList

from harness.errors import HarnessError, UsageError
from harness.recipes.overrides import print_value
from harness.recipes.system import SUPPLIED
from harness.reporting.options import FILTERS, TRAINING, Options
from harness.reporting.request import Missing, Request
from harness.workdir.query import Query
from harness.workdir.results import Result, is_quick
from harness.workdir.variants import Variant
from ud_reports.tables import Table
from ud_treebanks import conllu
from ud_treebanks.conditions import Input
from ud_treebanks.fetch import Library
from ud_treebanks.sentences import blank, from_forms, words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OPTIONS = Options(
    {*FILTERS, *TRAINING, "sentence", "file"} - {"scoring"},
    one_seed=True,
    of_paper=True,
    parses=True,
)
#: The sentence shown by default is the first with this many words, if there is one.
READABLE = range(6, 16)
MOST_WORDS = 120


def tree(request: Request) -> "Figure":
    """The sentence's own tree, or a system's if one is named or the sentence is only words."""
    from ud_reports.figures.trees import trees

    sentence, name = _sentence(request)
    query, source = request.query, "As annotated."
    if _needs_parsing(request, sentence):
        sentence, _, source = _parse(request, sentence)
    elif query.seeds or query.input or query.quick or request.device != "cpu":
        raise UsageError(
            "--seed, --input, --quick and --device are for a model. Name its --system."
        )
    if any(not 0 <= word["head"] <= len(words(sentence)) for word in words(sentence)):
        raise HarnessError(f"{name} has a head that is not one of its words.")
    return trees(f"Dependency tree of {name}", {"": words(sentence)}, source)


def probability_figure(request: Request) -> "Figure":
    from ud_reports.figures.trees import head_probabilities

    return head_probabilities(*_probabilities(request))


def probability_table(request: Request) -> list[Table]:
    title, forms, probabilities, source = _probabilities(request)
    rows = [
        (dependent, form, head, head_form, float(probabilities[dependent - 1][head]))
        for dependent, form in enumerate(forms, start=1)
        for head, head_form in enumerate(["(root)", *forms])
    ]
    frame = pd.DataFrame(rows, columns=["id", "form", "head", "head form", "probability"])
    return [Table(title, frame, [source], keys=4)]


FIGURES = {"chorowski2016-figure1": tree, "chorowski2016-figure3": probability_figure}


def missing_for_tree(request: Request) -> Missing:
    sentence, _ = _sentence(request)
    return missing_model(request) if _needs_parsing(request, sentence) else Missing()


def missing_model(request: Request) -> Missing:
    _sentence(request)  # A mistake in it should not wait for the training.
    release, treebank = _treebank(request)
    experiment = replace(
        request.experiment(release),
        systems=[_system(request)],
        treebanks=[treebank],
        input=_input(request),
    )
    return Missing() if _run_on(request, release, treebank) else Missing(experiments=[experiment])


def _needs_parsing(request: Request, sentence: TokenList) -> bool:
    return bool(request.query.systems) or any(word["head"] is None for word in words(sentence))


def _probabilities(request: Request) -> tuple[str, list[str], Any, str]:
    """A title, the forms, their heads' probabilities [words, 1 + words], and the model's name."""
    sentence, name = _sentence(request)
    sentence, model, source = _parse(request, sentence)
    if not hasattr(model, "head_probabilities"):
        raise HarnessError(
            f"The parser of {_system(request)} has no head_probabilities method. Use pointer."
        )
    forms = [word["form"] for word in words(sentence)]
    title = f"The probability of each head in {name}"
    return title, forms, model.head_probabilities(sentence), source


def _system(request: Request) -> str:
    query = request.query
    if len(query.systems) > 1 or len(query.treebanks) > 1:
        raise UsageError("This figure is of one --system on one --treebank.")
    return query.systems[0] if query.systems else "pointer"


def _input(request: Request) -> Input:
    match request.query.input:
        case None | "gold-tokens":
            return "gold-tokens"
        case "gold-tags":
            return "gold-tags"
    raise UsageError("This figure is of given words: its --input is gold-tokens or gold-tags.")


def _treebank(request: Request) -> tuple[str, str]:
    """The release and --treebank value: as asked, else where the system ran, else English."""
    query, release = request.query, request.release_or("1.3")
    if query.treebanks:
        first = request.find_treebanks(release, query.treebanks)[0]
        return release, str(first.path or first.code)
    for run in _runs(request):
        if query.release in (None, run.release) and not run.is_own:
            return run.release, run.treebank
    every = request.find_treebanks(release, ["all"])
    english = (treebank.code for treebank in every if treebank.iso == "en")
    return release, next(english, every[0].code)


def _runs(request: Request) -> list[Result]:
    """The finished runs of the system's current version, the plainest first."""
    trained = [
        run
        for run in request.selection.stored
        if (run.status, run.imported, run.train_limit) == ("ok", False, None)
        and run.quick == is_quick(run.release, bool(request.query.quick))
    ]
    query = Query([_system(request)], seeds=request.query.seeds, split="test", current=True)
    return sorted(
        query.apply(trained),
        key=lambda run: (run.quick, len(run.overrides), run.seed, run.treebank),
    )


def _run_on(request: Request, release: str, treebank: str) -> Result | None:
    code = request.find_treebanks(release, [treebank])[0].code
    runs = (run for run in _runs(request) if (run.release, run.treebank) == (release, code))
    return next(runs, None)


def _sentence(request: Request) -> tuple[TokenList, str]:
    """The sentence that was asked for, and its name."""
    asked = (request.sentence or "").strip()
    if len(asked.split()) > 1 and not request.file:
        found, name = from_forms(asked.split()), "the given sentence"
    else:
        if not (path := request.file):
            release, treebank = _treebank(request)
            library = Library(request.store.data, request.sources)
            path = library.files(request.find_treebanks(release, [treebank])[0], "test")[0].path
        sentences = conllu.read(path)
        numbered = {str(number): each for number, each in enumerate(sentences, start=1)}
        named = numbered | {each.metadata.get("sent_id"): each for each in sentences}
        asked = asked or next(
            (number for number, each in numbered.items() if len(words(each)) in READABLE), "1"
        )
        if asked not in named:
            raise HarnessError(
                f"{path} has no sentence {asked!r}. Give a sent_id, a number up to "
                f"{len(sentences)}, or several words in quotes."
            )
        found = named[asked] if request.sentence else numbered[asked]
        name = f"sentence {asked} of {path.name}"
    if len(words(found)) > MOST_WORDS:
        raise HarnessError(f"{name} has {len(words(found))} words; {MOST_WORDS} can be drawn.")
    return found, name


def _parse(request: Request, sentence: TokenList) -> tuple[TokenList, object, str]:
    """The system's parse, its parser's model, and a line that says which they are."""
    # Other reports need not wait for these.
    from harness.inference.pipeline import Pipeline
    from harness.inference.stored import load_run

    system, input = _system(request), _input(request)
    release, treebank = _treebank(request)
    if not (run := _run_on(request, release, treebank)):
        command = ["harness", "run-all", "--system", system, "--release", release]
        command += ["--treebank", treebank, "--input", input]
        command += ["--quick"] if request.query.quick else []
        raise HarnessError(
            f"This figure needs a trained {system}. Add --run, or first run:\n  "
            + shlex.join([*command, *request.data_options])
        )
    stored = load_run(
        Variant.parse(system).system,
        run.model_treebank or treebank,
        release=release,
        workdir=request.store.folder,
        settings={key: print_value(value) for key, value in run.settings.items()},
        seed=run.seed,
        quick=run.quick,
        device=request.device,
    )
    pipeline = Pipeline(stored)
    [parsed] = pipeline.parse_sentences([blank(sentence, SUPPLIED[input])], input == "gold-tags")
    models = pipeline.models(SUPPLIED[input])
    parser = [model for spec, model in models if "head" in spec.stage.writes][-1]
    details = [f"release {release}", f"seed {run.seed}", run.overrides]
    details += ["quick"] if run.quick else []
    source = (
        f"By {run.system}, trained on {run.model_treebank}: {', '.join(filter(None, details))}."
    )
    return parsed, parser, source
