import json
import re
import shutil
import string
import sys

import pytest

import harness
from harness.inference.exported import load_export
from harness.training.overlap import sentence_digest
from harness.workdir.cleaning import clean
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
def train(lab, inline):
    def train(*arguments, system=lab.toy, treebank="demo_big"):
        what = ["--release", "demo", "--system", system, "--treebank", treebank, "--jobs", 1]
        return lab.cli("train", *what, "-o", lab.model, *arguments)

    lab.model = lab.folder / "handed on"
    return train


def parse(lab, *arguments, input=TEXT):
    return lab.command("parse", "--model", lab.model, *arguments, input=input)


def edit(lab, change):
    card = json.loads((lab.model / "model.json").read_bytes())
    change(card)
    (lab.model / "model.json").write_text(json.dumps(card))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_model_parses_as_its_run_did_with_the_work_directory_gone(lab, train):
    done = train("--set", "parser.best=2", "--set", "parser.metric=loss", "--seed", 3)
    [result] = lab.store.results()
    stored = conllu.read(lab.store.prediction(result))
    assert "Of this model, on the test set of demo_big" in done.stdout
    assert f"| {result.counts['LAS'].f1:.2f} |" in done.stdout and "| MIT |" in done.stdout
    assert not list(lab.workdir.glob("unfinished/*"))
    shutil.rmtree(lab.workdir)
    moved = shutil.copytree(lab.folder, lab.folder.with_name("elsewhere"))
    trained = harness.load_model(moved / lab.model.name, system=moved / "toy.toml")
    parsed = trained.parse(text.raw_text(demo.gold("demo_big", "test")))
    assert [list(sentence) for sentence in parsed] == [list(sentence) for sentence in stored]
    assert not any(str(lab.folder).encode() in content for content in contents(lab.model).values())


def test_a_built_in_network_needs_no_recipe(lab, train):
    tiny = ["--input", "gold-tokens", "--set", "parser.max_epochs=1", "--set=parser.min_batches=2"]
    assert train(*tiny, system="biaffine-chars").exit_code == 0
    stored = lab.store.prediction(lab.store.results()[0]).read_text()
    shutil.rmtree(lab.workdir)
    assert {path.suffix for path in contents(lab.model)} == {".md", ".txt", ".json", ".safetensors"}
    # A stored prediction keeps only the confidence of each arc.
    again = parse(lab, "--confidence", input=stored).stdout
    assert re.sub(r"# confidence = .*\n|\|TagConfidence=[\d.]+", "", again) == stored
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
    assert (
        "| field |" in card
        and "not known" in card
        and "a sample of about 100 words | MIT |" in card
    )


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


def test_only_an_earlier_model_is_replaced_and_only_by_a_whole_one(lab, train):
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
    lab.fault("raise ValueError")
    assert train("--seed", 3).exit_code == 1
    assert contents(lab.model) == before and not list(lab.folder.glob(".*"))
    assert "just one" in train("--treebank", "demo_small").stderr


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
    edit(lab, lambda card: card.update(ud_harness_model=2))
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
    package = lab.folder / "installed_toy"
    package.mkdir()
    for name in ("toy.toml", "toys.py"):
        shutil.copy(lab.folder / name, package)
    (package / "__init__.py").touch()
    (info := lab.folder / "installed_toy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: installed_toy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[ud_harness.systems]\ntoy = installed_toy\n")
    monkeypatch.syspath_prepend(lab.folder)
    assert parse(lab).stdout == expected
    with (package / "toys.py").open("a") as file:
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

        def change(card, target=target):
            card["stages"] = {"parser": card["stages"]["parser"]}
            card["stages"]["parser"]["record"].update(stage=target, settings=command)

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


def save_encoder(folder, seed, safetensors):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder.mkdir()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    encoder = BertModel(BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes))
    encoder.save_pretrained(folder)
    if not safetensors:
        (folder / "model.safetensors").unlink()
        torch.save(encoder.state_dict(), folder / "pytorch_model.bin")
    (folder / "modeling.py").write_text("")
    return folder


@pytest.mark.parametrize("safetensors", [True, False])
def test_a_model_runs_only_with_the_local_encoder_that_it_learnt_with(lab, train, safetensors):
    folder = save_encoder(lab.folder / "my-bert", 1, safetensors)
    recipe = 'extends = "toy.toml"\nstages.parser.stage = "toys.py:NeedyParser"\n'
    recipe += '[stages.lexicon]\nstage = "ud_systems.encoder:Encoder"\nlayers = [1]'
    recipe = lab.recipe("bert", recipe)
    card = train("--set", f"lexicon.model={folder}", "--no-scores", system=recipe).stdout
    moved = folder.rename(lab.folder / "moved")
    assert str(lab.folder) not in card + (lab.model / "model.json").read_text()
    done = parse(lab, "--system", recipe)
    if safetensors:
        assert not list(lab.model.rglob("*.py"))
        assert "\troot\t" in done.stdout and "uses my-bert" in card
    else:
        assert "--set lexicon.model=FOLDER" in done.stderr and "my-bert, which is not in" in card
    assert "\troot\t" in parse(lab, "--system", recipe, f"--set=lexicon.model={moved}").stdout
    other = save_encoder(lab.folder / "my-bert", 2, safetensors)
    refused = parse(lab, "--system", recipe, f"--set=lexicon.model={other}")
    assert not refused.stdout and "was trained with other code or files" in refused.stderr


def test_a_model_tells_its_training_sentences_without_their_text(lab, train):
    train("--no-scores")
    recorded = set((lab.model / "training-sentences.txt").read_text().split())
    seen = [*demo.gold("demo_big", "train"), *demo.gold("demo_big", "dev")]
    assert recorded == set(map(sentence_digest, seen))
    assert not recorded >= set(map(sentence_digest, demo.gold("demo_big", "test")))


def test_a_borrowers_model_keeps_the_settings_that_it_trained_with(lab, train):
    text = 'extends = "toy.toml"\n[multi_source]\n[stages.parser.if_borrowing]\npatience = 1'
    recipe = lab.recipe("borrower", text)
    train(system=recipe)
    assert load_export(lab.model, recipe, {}, "cpu").system.stages["parser"].patience == 1
    assert "\troot\t" in parse(lab, "--system", recipe).stdout
