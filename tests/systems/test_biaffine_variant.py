"""The variant of biaffine in docs/plugins.md, taken from the page."""

import re
from pathlib import Path

import pytest
from safetensors import safe_open

import harness
from harness.events import Listener
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from harness.training.experiment import Experiment
from harness.training.plan import Plan
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words

GUIDE = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"`(additive\.\w+)`:\n\n```\w+\n(.*?)```", GUIDE, re.DOTALL))


@pytest.fixture
def recipe(tmp_path):
    (folder := tmp_path / "variant").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder / "additive.toml"


@pytest.mark.parametrize("base", ["biaffine-chars", "biaffine"])
@pytest.mark.parametrize("quick", [False, True])
def test_it_keeps_the_tuned_settings(recipe, base, quick):
    recipe.write_text(FILES["additive.toml"].replace("biaffine-chars", base))
    variant, original = (System(load_recipe(name), {}, quick) for name in (recipe, base))
    assert type(variant.stages["parser"]).__name__ == "Additive"
    for stages in ("stages", "if_borrowing"):
        ours, theirs = (
            {name: stage.model_dump() for name, stage in getattr(system, stages).items()}
            for system in (variant, original)
        )
        assert ours == theirs


def test_it_learns_and_its_export_parses_as_the_run_did(recipe, tmp_path):
    # Without a tokenizer, all of it runs in this process.
    parser = 'from = "biaffine-chars"\nstage = "additive.py:Additive"\nmax_epochs = 3\n'
    recipe.write_text(f"[stages.parser]\n{parser}")
    asked = {"release": "demo", "workdir": tmp_path / "work", "input": "gold-tokens"}
    [job] = Plan(Experiment([str(recipe)], ["demo_big"], **asked)).runs
    job.store.create()
    result = job.run("cpu", Listener())
    assert result.counts["LAS"].f1 > 60
    weights = job.store.model(result.stages["parser"].key) / "weights.safetensors"
    with safe_open(weights, "numpy") as tensors:
        assert "arcs.root" in tensors.keys()  # noqa: SIM118

    harness.train(recipe, "demo_big", tmp_path / "model", quiet=True, **asked)
    forms = [[word["form"] for word in words(each)] for each in demo.gold("demo_big", "test")]
    parsed = harness.load_model(tmp_path / "model", system=recipe).parse_words(forms)
    predicted = conllu.read(job.store.prediction(result))
    heads = [[w["head"] for each in side for w in words(each)] for side in (parsed, predicted)]
    assert heads[0] == heads[1]
