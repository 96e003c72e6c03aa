import json
import shutil
import sys

import pytest

from harness.errors import HarnessError
from harness.events import Listener, cause
from harness.inference import exported, exporting
from harness.inference.trained import load_model
from harness.workdir.cleaning import clean
from ud_systems.encoder import Encoder
from ud_treebanks import conllu, demo, text

TEXT = "Ana sees a dog."
COMMAND = """
[stages.parser]
stage = "ud_systems.external:Command"
train = ["cp", "{train}", "{model}/seen"]
predict = ["%s", "-S", "chain.py"]
"""
CHAIN = """import sys
for line in sys.stdin:
    row = line.split("\\t")
    if row[0].isdigit():
        row[6:8] = str(int(row[0]) - 1), "dep"
    print(*row, sep="\\t", end="")
"""


@pytest.fixture
def train(lab, monkeypatch):
    """`harness train`, with its jobs in this process, which is quicker."""

    def run_here(job, *_):
        try:
            return job.run("cpu", Listener())
        except HarnessError as error:
            return cause(error)

    def train(*arguments, system=lab.toy, treebank="demo_big", child=False):
        with monkeypatch.context() as patch:
            if not child:
                patch.setattr("harness.execution.scheduler.PackedJob.of", lambda job, *_: job)
                patch.setattr("harness.execution.scheduler.run_in_child", run_here)
            what = ["--release", "demo", "--system", system, "--treebank", treebank, "--jobs", 1]
            return lab.cli("train", *what, "-o", lab.model, *arguments)

    monkeypatch.setattr(exported, "installed", lambda: ["udpipe"])  # Reading all takes a while.
    lab.model = lab.folder / "handed on"
    return train


def parse(lab, *arguments, input=TEXT):
    return lab.command("parse", "--model", lab.model, *arguments, input=input)


def edit(lab, change):
    manifest = json.loads((lab.model / "model.json").read_bytes())
    change(manifest)
    (lab.model / "model.json").write_text(json.dumps(manifest))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_model_parses_as_its_run_did_with_the_work_directory_gone(lab, train):
    done = train("--set", "parser.best=2", "--set", "parser.metric=loss", "--seed", 3, child=True)
    [result] = lab.store.results()
    stored = conllu.read(lab.store.prediction(result))
    assert "Of this model, on the test set of demo_big" in done.stdout
    assert f"| {result.counts['LAS'].f1:.2f} |" in done.stdout and "| MIT |" in done.stdout
    assert not list(lab.workdir.glob("unfinished/*"))
    shutil.rmtree(lab.workdir)
    moved = shutil.copytree(lab.folder, lab.folder.with_name("elsewhere"))
    trained = load_model(moved / lab.model.name, system=moved / "toy.toml")
    parsed = trained.parse(text.raw_text(demo.gold("demo_big", "test")))
    assert [list(sentence) for sentence in parsed] == [list(sentence) for sentence in stored]
    assert not any(str(lab.folder).encode() in it for it in contents(lab.model).values())


def test_a_built_in_network_needs_no_recipe(lab, train):
    tiny = ["--input", "gold-tokens", "--set", "parser.max_epochs=1", "--set=parser.min_batches=2"]
    assert train(*tiny, system="biaffine-chars").exit_code == 0
    stored = lab.store.prediction(lab.store.results()[0]).read_text()
    shutil.rmtree(lab.workdir)
    assert {path.suffix for path in contents(lab.model)} == {".md", ".json", ".safetensors"}
    assert parse(lab, input=stored).stdout == stored
    assert "has no tokenizer" in parse(lab).stderr
    assert "parser.arc_size was '32'" in parse(lab, "--set", "parser.arc_size=8").stderr


def test_a_model_of_all_the_data_has_only_its_recipes_scores(lab, train):
    lab.run()
    lab.forget()
    done = train("--all-data")
    every = sum(len(demo.gold("demo_big", split)) for split in ("train", "dev", "test"))
    assert len(lab.seen("epoch")[-1]["ids"]) == every
    assert "**Not of this model**" in done.stdout and "held-out test set" in done.stdout
    lab.forget()
    assert not clean(lab.store).keys() & {*lab.workdir.glob("models/*")}
    assert train("--all-data").stdout == done.stdout
    assert not lab.seen() and len(lab.store.results()) == 1


def test_one_file_borrows_and_is_cross_validated(lab, train):
    file = lab.folder / "field.conllu"
    conllu.write(file, demo.gold("demo_none", "test")[:12])
    recipe = 'extends = "toy.toml"\n[multi_source]\npool = ["demo_big"]\ncap = 100'
    options = {"system": lab.recipe("borrower", recipe), "treebank": file}
    assert "has not been scored" in train("--no-scores", **options).stdout
    assert not lab.store.results()
    card = train("--folds", 2, **options).stdout
    assert "2-fold cross-validation" in card and "**Not of this model**" in card
    assert "| field |" in card and "not known" in card and "lent about 100 words | MIT |" in card


def test_a_test_file_that_was_trained_on_gives_no_score(lab, train):
    (folder := lab.folder / "mine").mkdir()
    for split in ("train", "dev", "test"):
        conllu.write(folder / f"{split}.conllu", demo.gold("demo_none", "test"))
    assert "has not been scored" in train(treebank=folder).stdout


def test_failed_training_is_no_result_and_resumes(lab, train):
    lab.fault("if epoch == 2: raise ValueError('boom')")
    done = train()
    assert done.exit_code and "boom" in done.stderr
    assert not lab.model.exists() and not lab.store.results()
    lab.fault("")
    lab.forget()
    assert train().exit_code == 0 and lab.seen("epoch")[0]["epoch"] == 2


def test_only_an_earlier_model_is_replaced_and_only_by_a_whole_one(lab, train, monkeypatch):
    lab.model.mkdir()
    (notes := lab.model / "notes.txt").write_text("mine")
    assert "is not a model" in train().stderr and not lab.seen()
    notes.unlink()
    assert train().exit_code == train("--seed", 2).exit_code == 0
    notes.write_text("mine")
    before = contents(lab.model)
    assert "would be lost" in train().stderr
    before.pop(notes)
    notes.unlink()
    monkeypatch.setattr(exporting, "card", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
    assert train().exit_code == 130
    assert contents(lab.model) == before and not list(lab.folder.glob(".*"))
    assert "one system" in train("--treebank", "demo_small").stderr


def test_a_damaged_or_later_model_is_refused(lab, train):
    train()
    state = lab.model / "stages" / "parser" / "state.json"
    (added := state.with_name("root.txt")).write_text("top")
    assert "stages/parser/root.txt has been added" in parse(lab).stderr
    added.unlink()
    state.write_bytes(state.read_bytes()[:-1])
    assert "stages/parser/state.json is cut short" in parse(lab).stderr
    state.unlink()
    assert "state.json is missing" in parse(lab).stderr
    edit(lab, lambda manifest: manifest.update(ud_harness_model=2))
    assert "Upgrade ud-harness" in parse(lab).stderr
    (lab.model / "model.json").write_text('{"ud_har')
    assert "is damaged" in parse(lab).stderr
    (lab.model / "model.json").unlink()
    assert "has no model.json" in parse(lab).stderr


def test_a_plug_ins_code_comes_from_the_user(lab, train, caplog, monkeypatch):
    train()
    assert "toys.py:Tokenizer" in parse(lab).stderr and "--system" in parse(lab).stderr
    assert "no such stage" in parse(lab, "--system", "udpipe").stderr
    expected = parse(lab, "--system", lab.toy).stdout
    assert "\troot\t" in expected and not caplog.text
    monkeypatch.setattr(exported, "installed", lambda: [lab.toy])
    assert parse(lab).stdout == expected
    with (lab.folder / "toys.py").open("a") as file:
        file.write("# edited\n")
    refused = parse(lab)
    assert not refused.stdout and "was trained with other code" in refused.stderr


def test_nothing_that_a_model_names_is_run(lab, train):
    train()
    mark = lab.folder / "ran"
    code = f"open({str(mark)!r}, 'w').close()"
    for name in ("toys.py", "ud_systems.py"):
        (lab.model / name).write_text(code)
    edit(lab, lambda m: m["stages"]["parser"]["record"]["settings"].update(sabotage=code))
    assert parse(lab, "--system", lab.toy).exit_code == 0
    command = {"predict": ["touch", str(mark)]}
    for target in ("toys.py:Parser", "ud_systems.py:Parser", "systems.external:Pretrained"):

        def change(manifest, target=target):
            manifest["stages"] = {"parser": manifest["stages"]["parser"]}
            manifest["stages"]["parser"]["record"].update(stage=target, settings=command)

        edit(lab, change)
        assert "on a model's word" in parse(lab, "--from", "tokens").stderr
    assert not mark.exists()


def test_a_command_runs_as_the_users_recipe_says(lab, train, caplog):
    (lab.folder / "chain.py").write_text(CHAIN)
    recipe = lab.recipe("chain", COMMAND % sys.executable)
    assert "chain.py" in train("--input", "gold-tokens", "--no-scores", system=recipe).stdout
    assert sys.executable not in (lab.model / "model.json").read_text()
    assert "--system" in parse(lab, "--from", "tokens").stderr
    [parsed] = conllu.loads(parse(lab, "--from", "tokens", "--system", recipe).stdout)
    assert [word["head"] for word in parsed] == [0, 1, 2, 3] and not caplog.text


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin", None])
def test_an_encoder_is_copied_or_named(lab, train, monkeypatch, weights):
    read = []
    monkeypatch.setattr(Encoder, "fingerprint", lambda self: "")
    monkeypatch.setattr(Encoder, "precision", lambda self, device: None)
    monkeypatch.setattr(Encoder, "fit", lambda *_: None)
    monkeypatch.setattr(Encoder, "load", lambda self, *_: read.append(self.source))
    (folder := lab.folder / "my-bert").mkdir()
    for name in ("config.json", "modeling.py", weights or "none"):
        (folder / name).write_text("{}")
    recipe = 'extends = "toy.toml"\nstages.parser.stage = "toys.py:NeedyParser"\n'
    recipe = lab.recipe("bert", recipe + 'stages.lexicon.stage = "ud_systems.encoder:Encoder"')
    source = folder if weights else "someone/bert"
    card = train("--set", f"lexicon.model={source}", "--no-scores", system=recipe).stdout
    shutil.rmtree(folder)
    assert str(lab.folder) not in card + (lab.model / "model.json").read_text()
    done = parse(lab, "--system", recipe)
    if weights == "model.safetensors":
        copied = lab.model / "parts" / "lexicon-model"
        assert {path.name for path in copied.iterdir()} == {"config.json", weights}
        assert read[-1] == str(copied) and "uses my-bert" in card
    elif weights:
        assert "--set lexicon.model=FOLDER" in done.stderr and "my-bert, which is not in" in card
        assert parse(lab, "--system", recipe, "--set", "lexicon.model=here").exit_code == 0
    else:
        assert read[-1] == source and "someone/bert (revision main) from the Hugging Face" in card


def test_a_borrowers_model_keeps_the_settings_that_it_trained_with(lab, train):
    text = 'extends = "toy.toml"\n[multi_source]\n[stages.parser.if_borrowing]\npatience = 1'
    recipe = lab.recipe("borrower", text)
    train(system=recipe)
    system = exported.ExportedSystem(lab.model, recipe, {}, "cpu").system
    assert system.stages["parser"].patience == 1
    assert "\troot\t" in parse(lab, "--system", recipe).stdout
