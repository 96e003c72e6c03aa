"""Recipes, settings, plug-ins, and the keys that decide when a model is reused."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

from harness.errors import HarnessError
from harness.recipes.plugins import find_code
from harness.recipes.reading import StageEntry, installed, load_recipe
from harness.recipes.system import System
from harness.training.experiment import Experiment
from harness.training.plan import Plan


def keys(lab, **asked):
    [job] = lab.plan(**asked).runs
    return {name: spec.key for name, spec in job.specs.items()}


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_extends_merges_settings_unless_the_stage_changes(lab):
    lab.recipe(
        "base",
        'extends = "toy.toml"\noutside_resources = true\n'
        "[stages.tagger]\nforget = true\n[stages.parser]\npatience = 4\nbest = 2",
    )
    child = 'extends = "base.toml"\n[stages.tagger]\nstage = "toys.py:Support"\n'
    recipe = load_recipe(lab.recipe("child", child + "[stages.parser]\nbest = 3"))
    assert (recipe.name, recipe.outside_resources) == ("child", True)
    assert {name: entry.settings for name, entry in recipe.stages.items()} == {
        "tokenizer": {},
        "tagger": {},
        "parser": {"patience": 4, "best": 3},
    }


def test_a_stage_from_another_recipe_keeps_its_own_folder(lab):
    (lab.folder / "sub").mkdir()
    path = lab.recipe("sub/mine", '[stages.parser]\nfrom = "../toy.toml"\nbest = 7')
    assert System(load_recipe(path)).stages["parser"].best == 7


def test_quick_lies_between_the_recipe_and_set(lab):
    text = 'extends = "toy.toml"\n[stages.parser]\nbest = 1\npatience = 1\nmax_epochs = 50\n'
    recipe = load_recipe(lab.recipe("q", text + "quick = { best = 2, patience = 2 }"))
    full = System(recipe).stages["parser"]
    quick = System(recipe, {"parser.patience": "5"}, quick=True).stages["parser"]
    assert (full.best, full.patience, full.max_epochs) == (1, 1, 50)
    assert (quick.best, quick.patience, quick.max_epochs) == (2, 5, 3)


def test_a_recipe_as_windows_saves_it(lab):
    text = (lab.folder / "toy.toml").read_text()
    (lab.folder / "saved.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_recipe(lab.folder / "saved.toml").stages == load_recipe(lab.toy).stages


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[stages", "is not TOML"),
        ("", "has no stages"),
        ('extend = "toy.toml"', "Unknown key 'extend'. Did you mean extends?"),
        ('extends = "bad.toml"', "refer to each other"),
        ('extends = "udpip"', "Did you mean udpipe?"),
        ("[stages.parser]\nbest = 1", "needs stage ="),
        ('[stages.lm]\nfrom = "toy.toml"', "has no stage 'lm'"),
        ('[stages.parser]\nstage = "gone.py:P"', "there is no file"),
        ('[stages.parser]\nstage = "toys.py:Lexicon"', "no subclass of harness.contract.Stage"),
        ('[stages.parser]\nstage = "toys.py:EpochStage"', "must define create and load"),
        ('extends = "toy.toml"\n[stages.parser]\npatiense = 1', "Did you mean patience?"),
        ('extends = "toy.toml"\n[stages.parser]\npatience = 0', "patience: .* than 0, not 0"),
        ('extends = "toy.toml"\n[stages.parser]\nstage = "toys.py:NeedyParser"', "'lexicon'"),
        ('[stages.parser]\nfrom = "toy.toml"', "reads form, upos, which neither the input"),
        ('[stages.tokenizer]\nfrom = "toy.toml"', "no stage writes both head and deprel"),
        ('extends = "toy.toml"\n[multi_source]\nstages = ["parsr"]', "Did you mean parser?"),
    ],
)
def test_a_faulty_recipe_is_refused_in_planning(lab, text, message):
    with pytest.raises(HarnessError, match=message):
        lab.plan(system=lab.recipe("bad", text))


def test_a_setting_that_fits_no_system_is_refused(lab):
    with pytest.raises(HarnessError, match=r"Did you mean parser\.patience"):
        lab.plan(settings={"parser.patiense": "1"})


def test_overrides_name_only_what_applied(lab):
    settings = {"tagger.forget": "true", "parser.best": "2"}
    assert (
        lab.plan(settings=settings).runs[0].run_spec.overrides == "parser.best=2 tagger.forget=true"
    )
    assert (
        lab.plan(settings=settings, input="gold-tags").runs[0].run_spec.overrides == "parser.best=2"
    )


def test_keys_follow_what_shapes_a_model_and_nothing_else(lab, make_lab):
    base = keys(lab)
    elsewhere = make_lab()
    shutil.move(elsewhere.folder / "toys.py", elsewhere.folder / "moved.py")
    text = (lab.folder / "toy.toml").read_text().replace("toys.py", "moved.py")
    assert keys(elsewhere, system=elsewhere.recipe("renamed", text)) == base
    assert keys(lab, settings={"parser.holdout": "0.0", "tagger.unknown": "X"}) == base
    assert changed(base, keys(lab, settings={"tagger.forget": "true"})) == {"tagger"}
    assert changed(base, keys(lab, treebank="demo_small")) == {"tagger", "parser"}
    assert changed(base, keys(lab, seeds=[2])) == set(base)
    predicted = {"parser.train_on": "predicted"}
    other_tags = keys(lab, settings=predicted | {"tagger.unknown": "X"})
    assert changed(keys(lab, settings=predicted), other_tags) == {"parser"}


def test_a_key_follows_the_models_that_are_needed(lab):
    text = 'extends = "toy.toml"\n[stages.lexicon]\nstage = "toys.py:Support"\n'
    needy = lab.recipe("needy", text + '[stages.parser]\nstage = "toys.py:NeedyParser"')
    after = keys(lab, system=needy, settings={"lexicon.forget": "true"})
    assert changed(keys(lab, system=needy), after) == {"lexicon", "parser"}


def test_a_prediction_setting_in_the_recipe_repeats_only_the_prediction(lab):
    text = 'extends = "toy.toml"\n[stages.tagger]\nforget = true\nunknown = "{}"'
    nouns = lab.run(system=lab.recipe("mine", text.format("NOUN")))
    verbs = lab.run(system=lab.recipe("mine", text.format("VERB")))
    assert nouns.counts["UPOS"] != verbs.counts["UPOS"]
    assert (len(lab.seen("fit")), len(lab.store.results())) == (1, 2)


def test_editing_a_plug_in_invalidates_its_models(lab):
    before = lab.run()
    assert lab.run() == before
    plugin = lab.folder / "toys.py"
    plugin.write_text(plugin.read_text().replace('== "VERB"', '== "NOUN"'))
    assert lab.run().counts["UAS"] != before.counts["UAS"]
    assert len(lab.seen("epoch")) == 6


def test_editing_what_a_plug_in_imports_invalidates_its_models(lab):
    plugin, neighbour = lab.folder / "toys.py", lab.folder / "toy_neighbour.py"
    neighbour.write_text("SIZE = 1\n")
    plugin.write_text(plugin.read_text() + "from toy_neighbour import SIZE\n")
    before = keys(lab)
    (lab.folder / "unrelated.py").write_text("")
    assert keys(lab) == before
    neighbour.write_text("SIZE = 2\n")
    assert changed(before, keys(lab)) == set(before)


def install(folder, name, source):
    (folder / name).mkdir()
    (folder / name / "__init__.py").write_text(source)
    info = folder / f"{name}-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[ud_harness.systems]\n{name} = {name}\n")
    return folder / name


def test_installed_plug_ins_affect_only_themselves(lab, monkeypatch, caplog):
    install(lab.folder, "a_broken_plugin", "raise RuntimeError('no licence')")
    package = install(lab.folder, "a_toy_plugin", (lab.folder / "toys.py").read_text())
    text = (lab.folder / "toy.toml").read_text().replace("toys.py", "a_toy_plugin")
    (package / "packaged.toml").write_text(text)
    (package / "udpipe.toml").write_text(text)
    monkeypatch.syspath_prepend(lab.folder)
    assert installed()["udpipe"].parent.name == "recipes"
    assert "no licence" in caplog.text
    before = keys(lab, system="packaged")
    (package / "network.py").write_text("SIZE = 2\n")
    assert changed(before, keys(lab, system="packaged")) == set(before)


def test_help_and_planning_import_nothing_heavy(tmp_path):
    code = f"""
import sys
from harness.cli import main
def heavy(*names):
    assert not set(names) & set(sys.modules), set(names) & set(sys.modules)
main(["--help"], standalone_mode=False)
main(["run-all", "--help"], standalone_mode=False)
heavy("torch", "pandas", "numpy", "pydantic")
main(["run-all", "--dry-run", "--system", "treestack", "--workdir", {str(tmp_path)!r}],
     standalone_mode=False)
heavy("torch", "transformers", "requests")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "hu_szeged" in done.stdout
    assert not list(tmp_path.iterdir())


def test_outside_resources_come_with_a_borrowed_stage(lab):
    text = '[stages.encoder]\nfrom = "biaffine"'
    assert load_recipe(lab.recipe("borrower", text)).outside_resources
    assert not load_recipe(
        lab.recipe("own", f"outside_resources = false\n{text}")
    ).outside_resources


def test_declaring_outside_resources_marks_a_stored_result_without_training(lab):
    lab.run()
    lab.forget()
    lab.recipe("toy", "outside_resources = true" + (lab.folder / "toy.toml").read_text())
    lab.run()
    assert [result.outside_resources for result in lab.store.results()] == [True]
    assert not lab.seen("epoch")


def test_a_misspelt_setting_is_never_passed_over_in_silence(lab, caplog):
    broken = lab.recipe("broken", '[stages.parser]\nstage = "missing.py:Parser"')
    Plan(Experiment([lab.toy, broken], workdir=lab.workdir, settings={"parser.patiense": "1"}))
    assert "Did you mean parser.patience?" in caplog.text
    assert "no such setting" in lab.command("systems", lab.toy, "--set", "parser.patiense=1").stderr


def test_two_plug_ins_each_import_their_own_neighbour(make_lab):
    found = []
    for best, lab in enumerate([make_lab(), make_lab()]):
        (lab.folder / "neighbour.py").write_text(f"BEST = {best}")
        with (lab.folder / "toys.py").open("a") as file:
            file.write("from neighbour import BEST\nclass Mine(Parser):\n    best: int = BEST\n")
        recipe = load_recipe(lab.recipe("mine", '[stages.parser]\nstage = "toys.py:Mine"'))
        found.append(System(recipe).stages["parser"].best)
    assert found == [0, 1]


def test_a_plug_ins_code_hashes_alike_in_every_process(lab):
    for name in "abcdefgh":
        (lab.folder / f"{name}.py").write_text(f"# {name}")
    (lab.folder / "mine.py").write_text("import h, g, f, e, d, c, b, a")
    content = b"".join((lab.folder / f"{name}.py").read_bytes() for name in ["mine", *"abcdefgh"])
    assert (
        hashlib.sha256(content)
        .hexdigest()
        .startswith(find_code(StageEntry("mine.py:X", lab.folder)).digest)
    )


def test_a_setting_of_udpipes_tokenizer_swaps_no_other_systems(lab):
    asked = ["udpipe", "treestack", "--set", "tokenizer.options=dimension=8", "--format", "json"]
    udpipe, treestack = (
        record["stages"] for record in json.loads(lab.command("systems", *asked).stdout)
    )
    assert udpipe["tokenizer"]["options"] == "dimension=8"
    assert treestack["tokenizer"]["stage"] == "ud_systems.segmenter:Segmenter"
    assert treestack["lm"]["stage"] == "ud_systems.lm:LanguageModel"


def test_a_key_follows_the_prediction_settings_of_a_needed_stage(lab):
    text = 'extends = "toy.toml"\n[stages.lexicon]\nstage = "toys.py:Support"\n'
    needy = lab.recipe("needy", text + '[stages.parser]\nstage = "toys.py:NeedyParser"')
    after = keys(lab, system=needy, settings={"lexicon.unknown": "X"})
    assert changed(keys(lab, system=needy), after) == {"parser"}


def test_a_stage_from_another_recipe_brings_its_encoder(lab):
    recipe = lab.recipe("mine", 'extends = "toy.toml"\n[stages.tokenizer]\nfrom = "biaffine"')
    assert "encoder" in System(load_recipe(recipe)).used("raw", "conll18")
