"""An exported model's README: what someone who is handed it must know, in Markdown."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.contract import EpochStage
from harness.inference.loading import NO_TREEBANK
from harness.inference.model_card import CardScores, CardStage, ModelCard, part_folder
from harness.recipes.key_names import import_path
from harness.recipes.overrides import print_overrides
from harness.recipes.reading import CARD_FILE
from harness.recipes.system import System


def readme(card: ModelCard, system: System) -> str:
    treebanks = card.joint_treebanks or [source.treebank for source in card.data[:1]]
    title = f"{card.system} for {' and '.join(treebanks)}" if treebanks else card.system
    tokenizes = any("text" in system.stages[name].reads for name in card.stages)
    command = "harness parse --model THIS_FOLDER"
    if any(stage.code for stage in card.stages.values()):
        command += " --system RECIPE"
    needs = [f"ud-harness {card.version} or later."]
    needs += [need for name, stage in card.stages.items() for need in _needs(name, stage)]
    overrides = f", with {_text(print_overrides(card.overrides))}" if card.overrides else ""
    blocks = [
        f"# {_text(title)}",
        _text(card.description),
        "**Trained with `--quick`: a small model for trying a set-up.**" if card.quick else "",
        f"    {command} {'FILE.txt' if tokenizes else 'FILE.conllu'}",
        "" if tokenizes else "It has no tokenizer, so give it CoNLL-U or use `--from tokens`.",
        _choice_of_treebank(card),
        "## Data",
        *_data(card),
        "## Scores",
        *_scores(card.evaluation),
        "## Settings",
        f"Seed {card.seed}{overrides}. `{CARD_FILE}` has every setting.",
        _table(
            ["Stage", "Class", "Predicts", "Training"],
            [
                [
                    name,
                    import_path(stage.record.stage),
                    ", ".join(system.stages[name].writes).upper(),
                    _training(stage, system, name),
                ]
                for name, stage in card.stages.items()
            ],
        ),
        "## What it needs",
        "\n".join(f"- {need}" for need in needs),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _choice_of_treebank(card: ModelCard) -> str:
    if not card.joint_treebanks:
        return ""
    return (
        f"`--treebank` says what the text is like: {_text(', '.join(card.joint_treebanks))}, or "
        f"{NO_TREEBANK} of them. The default is {_text(card.treebank or NO_TREEBANK)}. A score on "
        "one of these treebanks was taken with that one named."
    )


def _data(card: ModelCard) -> Iterator[str]:
    if not card.data:
        yield "No stage was trained here."
        return
    yield _table(
        ["Treebank", "Language", "Release", "Used", "Licence"],
        [
            [row.treebank, row.language, row.release or "own", row.use, row.licence or "not known"]
            for row in card.data
        ],
    )
    notice = "A model holds words of its training data, so these licences may bear on its use."
    if not all(source.licence for source in card.data):
        notice += " Ask the data's owner for one that is not known."
    yield notice


def _scores(evaluation: CardScores | None) -> Iterator[str]:
    if not evaluation:
        yield "This model has not been scored."
        return
    treebank = _text(evaluation.treebank)
    if evaluation.of_this_model:
        whose = f"Of this model, on the test set of {treebank}"
    elif evaluation.folds:
        whose = (
            f"**Not of this model**, which was trained on all of {treebank}. They are of its "
            f"recipe, by {evaluation.folds}-fold cross-validation"
        )
    else:
        whose = (
            "**Not of this model**, which was trained on all the data. They are of its recipe, "
            f"trained on the training set of {_text(evaluation.trained_on or '')} and scored on "
            f"the held-out test set of {treebank}"
        )
    yield f"{whose}, from {evaluation.input} input with {evaluation.scoring} scoring."
    yield _table([*evaluation.scores], [[f"{score:.2f}" for score in evaluation.scores.values()]])
    yield from map(_text, evaluation.notes)


def _training(exported: CardStage, system: System, name: str) -> str:
    stage, record = system.stages[name], exported.record
    if not stage.needs_training():
        return "none"
    borrowed = " and borrowed sentences" if record.sources else ""
    facts = [f"on {record.treebank}{borrowed}"]
    facts += [f"also on {record.settings[key]}" for key in exported.training_only]
    if isinstance(stage, EpochStage):
        facts.append("1 epoch" if record.epochs == 1 else f"{record.epochs} epochs")
    if not record.data.get("dev") and (share := getattr(stage, "holdout", 0)):
        facts.append(f"{share:.0%} held out as dev")
    return ", ".join(facts)


def _needs(name: str, stage: CardStage) -> Iterator[str]:
    settings, label = stage.record.settings, _text(name)
    if stage.code:
        files = _text(", ".join(stage.code_files)) + "; " if stage.code_files else ""
        yield (
            f"For its {label}, a recipe with {_text(stage.record.stage)} and its code "
            f"({files}digest {stage.code}). The model holds none of that "
            "code, and this stage's files are in the code's own format."
        )
    for key in stage.from_hub:
        revision = f" (revision {settings['revision']})" if "revision" in settings else ""
        yield (
            f"For its {label}, {_text(settings[key] + revision)} from the Hugging Face hub, under "
            "that model's own licence. It is downloaded at the first use."
        )
    for key in stage.user_supplied:
        yield (
            f"For its {label}, the folder {_text(settings[key])}, which is not in here. Name it "
            f"with --set {label}.{key}=FOLDER."
        )
    for key in stage.bundled:
        yield (
            f"Its {label} uses {_text(settings[key])}, under that model's own licence. A copy "
            f"is in `{part_folder(Path(), name, key).as_posix()}`."
        )
    if stage.from_hub or stage.user_supplied or stage.bundled:
        yield "The `transformers` extra of ud-harness."


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore within a word needs no care."""
    return re.sub(r"[\\`*<\[|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
