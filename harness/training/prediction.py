"""Annotating a test set with a run's stored models."""

import gc
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from conllu import TokenList

from harness.contract import CONFIDENCES
from harness.events import Listener
from harness.text.annotating import annotate
from harness.text.misc import set_mark
from harness.text.spelling import Spelling, load_spellings, training_spellings
from harness.training.meter import Meter
from harness.training.splits import Part
from harness.workdir.model_specs import ModelSpec
from harness.workdir.models import Store
from harness.workdir.run import RunSpec
from ud_treebanks.sentences import blank, words
from ud_treebanks.text import raw_text


def predict(
    specs: Sequence[ModelSpec],
    sentences: list[TokenList],
    supplied: Collection[str],
    store: Store,
    device: str,
    listener: Listener,
    run: RunSpec,
    meter: Meter,
    is_scored: Callable[[TokenList], bool],
) -> list[TokenList]:
    """Pass the `supplied` columns of the sentences, and nothing else, through these models."""
    given = model_input(sentences, supplied)
    parser = next((spec for spec in reversed(specs) if "head" in spec.stage.writes), None)
    for spec in specs:
        listener.status(f"{spec.name}: annotating the {run.split} set")
        spelling = spelling_for(spec, store)
        with spec.at_work(f"predicting with {spec.name}"):
            context = spec.context(store, device, listener)
            context = replace(context, usage=meter.usage, is_scored=is_scored)
            model = spec.load_in(store, context, run.treebank)
            # Nothing in the word table would say that a confidence is not calibrated.
            is_wanted = spec is parser and getattr(model, "calibrated", True)
            asked = [name for name in spec.stage.confidences if is_wanted and name == "confidence"]
            with meter.measuring():
                given = sentences = annotate(spec.stage, model, given, supplied, spelling, asked)
        del model, context
        gc.collect()
    _note_confidences(sentences)
    return sentences


def _note_confidences(sentences: list[TokenList]) -> None:
    """Move the parser's confidences into MISC, where the word table finds them."""
    for word in (word for sentence in sentences for word in words(sentence)):
        if (value := word.pop("confidence", None)) is not None:
            set_mark(word, CONFIDENCES["confidence"], f"{value:.2f}")


def spelling_for(spec: ModelSpec, store: Store) -> Spelling:
    """How a treebank's sentences are shown to a model."""
    if spec.recorded_key:  # Its training files are not at hand.
        learnt = load_spellings(*(store.model(other.key) for other in (spec, *spec.needs)))
    else:
        learnt = training_spellings(spec.data.train if spec.data else [])
    return Spelling(learnt, hides_invisible=False)


def model_input(gold: list[TokenList], supplied: Collection[str]) -> str | list[TokenList]:
    if "text" in supplied:
        return raw_text(gold)
    return [blank(sentence, supplied) for sentence in gold]


def in_gold_order(parts: Sequence[Part], predicted: list[TokenList]) -> list[TokenList]:
    """The predictions of all the parts, which come part by part, in the order of the gold file."""
    # For raw text the parts follow each other, since a tokenizer chooses its own sentences.
    positions = [position for part in parts for position in part.sentences]
    if positions == sorted(positions):
        return predicted
    by_position = dict(zip(positions, predicted, strict=True))
    return [by_position[position] for position in sorted(positions)]
