"""Figures 1 and 3 of Chorowski et al. (2016), for any sentence."""

import shlex

from conllu import TokenList
from matplotlib.figure import Figure

from harness.errors import HarnessError
from harness.inference.pipeline import Pipeline
from harness.inference.stored import StoredSystem
from harness.recipes.overrides import print_value
from harness.recipes.system import SUPPLIED
from harness.reporting.request import BadRequest, Request
from harness.workdir.results import Result, is_quick
from harness.workdir.selection import Selection, latest_or_named
from ud_reports.figures.style import Drawing
from ud_reports.figures.trees import head_probabilities, trees
from ud_treebanks import conllu
from ud_treebanks.fetch import Library
from ud_treebanks.sentences import blank, from_forms, words

#: The sentence shown by default is the first with this many words, if there is one.
READABLE = range(6, 16)
MOST_WORDS = 120


def tree(request: Request) -> Figure:
    """The sentence's own tree, or a system's if one is named or the sentence is only words."""
    sentence, name = _sentence(request)
    source = "As annotated."
    if request.systems or any(word["head"] is None for word in words(sentence)):
        sentence, _, source = _parse(request, sentence)
    elif request.seeds or request.input or request.quick or request.device != "cpu":
        raise BadRequest(
            "--seed, --input, --quick and --device are for a model. Name its --system."
        )
    if any(not 0 <= word["head"] <= len(words(sentence)) for word in words(sentence)):
        raise HarnessError(f"{name} has a head that is not one of its words.")
    return trees(f"Dependency tree of {name}", {"": words(sentence)}, source)


def probabilities(request: Request) -> Figure:
    sentence, name = _sentence(request)
    sentence, model, source = _parse(request, sentence)
    if not hasattr(model, "head_probabilities"):
        raise HarnessError(
            f"The parser of {_system(request)} has no head_probabilities method. Use pointer."
        )
    forms = [word["form"] for word in words(sentence)]
    title = f"The probability of each head in {name}"
    return head_probabilities(title, forms, model.head_probabilities(sentence), source)


FIGURES: dict[str, Drawing[Request, Figure]] = {
    "chorowski2016-figure1": Drawing(tree, "A sentence's tree"),
    "chorowski2016-figure3": Drawing(
        probabilities, "The pointer parser's head probabilities for a sentence"
    ),
}


def _system(request: Request) -> str:
    if request.systems[1:] or request.treebanks[1:]:
        raise BadRequest("This figure is of one --system on one --treebank.")
    return request.systems[0] if request.systems else "pointer"


def _treebank(request: Request) -> tuple[str, str]:
    """The release and --treebank value: as asked, else where the system ran, else English."""
    release = request.release_or("1.3")
    if request.treebanks:
        first = request.select(release, request.treebanks)[0]
        return release, str(first.path or first.code)
    runs = Selection(release=request.release).of(_runs(request))
    if runs := [run for run in runs if not run.is_own]:
        return runs[0].release, runs[0].treebank
    every = request.select(release, ["all"])
    return release, next((each.code for each in every if each.iso == "en"), every[0].code)


def _runs(request: Request) -> list[Result]:
    """The system's finished runs, the plainest first."""
    runs = [
        run
        for run in Selection([_system(request)], seeds=request.seeds, split="test").of(
            request.store.results()
        )
        if (run.status, run.imported, run.train_limit) == ("ok", False, None)
        and run.quick == is_quick(run.release, request.quick)
    ]
    runs = latest_or_named(runs, _system(request))
    return sorted(runs, key=lambda run: (run.quick, len(run.overrides), run.seed, run.treebank))


def _sentence(request: Request) -> tuple[TokenList, str]:
    """The sentence that was asked for, and its name."""
    asked = (request.sentence or "").strip()
    if len(asked.split()) > 1 and not request.file:
        found, name = from_forms(asked.split()), "the given sentence"
    else:
        if not (path := request.file):
            release, treebank = _treebank(request)
            library = Library(request.store.data, request.sources)
            path = library.files(request.select(release, [treebank])[0], "test")[0].path
        sentences = conllu.read(path)
        numbered = {str(number): own for number, own in enumerate(sentences, start=1)}
        named = numbered | {own.metadata.get("sent_id"): own for own in sentences}
        asked = asked or next(
            (n for n, own in numbered.items() if len(words(own)) in READABLE), "1"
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
    system, (release, treebank) = _system(request), _treebank(request)
    code = request.select(release, [treebank])[0].code
    input = request.input or "gold-tokens"
    if not input.startswith("gold"):
        raise BadRequest("This figure is of given words: its --input is gold-tokens or gold-tags.")

    def find() -> Result | None:
        runs = (run for run in _runs(request) if (run.release, run.treebank) == (release, code))
        return next(runs, None)

    if request.run and not find():
        request.train(release, systems=[system], treebanks=[treebank], input=input)
    if not (run := find()):
        command = ["harness", "run-all", "--system", system, "--release", release]
        command += ["--treebank", treebank, "--input", input]
        command += ["--quick"] if request.quick else []
        raise HarnessError(
            f"This figure needs a trained {system}. Add --run, or first run:\n  "
            + shlex.join([*command, *request.data_options])
        )
    stored = StoredSystem(
        system,
        run.model_treebank or treebank,
        release=release,
        workdir=request.workdir,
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
