"""A model's card: what someone who is handed it must know, in Markdown."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.contract import EpochStage, TrainedStage
from harness.inference.manifest import MANIFEST, Evaluation, ExportedStage, Manifest, part_folder
from harness.recipes.overrides import print_overrides
from harness.recipes.system import System


def card(manifest: Manifest, system: System) -> str:
    trained_on = manifest.data[0].treebank if manifest.data else ""
    tokenizes = any("text" in system.stages[name].reads for name in manifest.stages)
    plugs_in = any(stage.code for stage in manifest.stages.values())
    command = "harness parse --model THIS_FOLDER" + " --system RECIPE" * plugs_in
    needs = [it for name, stage in manifest.stages.items() for it in _needs(name, stage)]
    overrides = print_overrides(manifest.overrides)
    blocks = [
        f"# {_text(manifest.system + f' for {trained_on}' * bool(trained_on))}",
        _text(manifest.description),
        "**Trained with `--quick`: a small model for trying a set-up.**" * manifest.quick,
        f"    {command} {'FILE.txt' if tokenizes else 'FILE.conllu'}",
        "" if tokenizes else "It has no tokenizer, so give it CoNLL-U or use `--from tokens`.",
        "## Data",
        *_data(manifest),
        "## Scores",
        *_scores(manifest.evaluation),
        "## Settings",
        f"Seed {manifest.seed}"
        + f", with {_text(overrides)}" * bool(overrides)
        + f". `{MANIFEST}` has every setting.",
        _table(
            ["Stage", "Class", "Predicts", "Training"],
            [
                [
                    name,
                    stage.record.stage,
                    ", ".join(system.stages[name].writes).upper(),
                    _training(stage, system, name),
                ]
                for name, stage in manifest.stages.items()
            ],
        ),
        "## What it needs",
        "\n".join(f"- {it}" for it in [f"ud-harness {manifest.version} or later.", *needs]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _data(manifest: Manifest) -> Iterator[str]:
    if not manifest.data:
        yield "No stage was trained here."
        return
    yield _table(
        ["Treebank", "Language", "Release", "Used", "Licence"],
        [
            [it.treebank, it.language, it.release or "own", it.use, it.licence or "not known"]
            for it in manifest.data
        ],
    )
    yield "A model holds words of its training data, so these licences may bear on its use." + (
        " Ask the data's owner for one that is not known."
        * (not all(it.licence for it in manifest.data))
    )


def _scores(evaluation: Evaluation | None) -> Iterator[str]:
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


def _training(exported: ExportedStage, system: System, name: str) -> str:
    stage, record = system.stages[name], exported.record
    if not isinstance(stage, TrainedStage):
        return "none"
    facts = [f"on {record.treebank}" + " and borrowed sentences" * bool(record.sources)]
    facts += [f"also on {record.settings[key]}" for key in exported.spent]
    if isinstance(stage, EpochStage):
        facts.append(f"{record.epochs} epoch{'s' * (record.epochs != 1)}")
    if not record.data.get("dev") and (share := getattr(stage, "holdout", 0)):
        facts.append(f"{share:.0%} held out as dev")
    return ", ".join(facts)


def _needs(name: str, stage: ExportedStage) -> Iterator[str]:
    settings, own = stage.record.settings, _text(name)
    if stage.code:
        files = _text(", ".join(stage.code_files))
        yield (
            f"For its {own}, a recipe with {_text(stage.record.stage)} and its code "
            f"({files}{'; ' * bool(files)}digest {stage.code}). The model holds none of that "
            "code, and this stage's files are in the code's own format."
        )
    for key in stage.fetched:
        revision = f" (revision {settings['revision']})" if "revision" in settings else ""
        yield (
            f"For its {own}, {_text(settings[key] + revision)} from the Hugging Face hub, under "
            "that model's own licence. It is downloaded at the first use."
        )
    for key in stage.wanted:
        yield (
            f"For its {own}, the folder {_text(settings[key])}, which is not in here. Name it "
            f"with --set {own}.{key}=FOLDER."
        )
    for key in stage.copied:
        yield (
            f"Its {own} uses {_text(settings[key])}, under that model's own licence. A copy is in "
            f"`{part_folder(Path(), name, key).as_posix()}`."
        )
    if stage.fetched or stage.wanted or stage.copied:
        yield "The `transformers` extra of ud-harness."


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore within a word needs no care."""
    return re.sub(r"[\\`*<\[|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
