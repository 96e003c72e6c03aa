"""No score is shown for other code than the user has. A step of 1 scores 100, and 9 scores 20."""

import json
import pickle
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import harness
from harness.errors import HarnessError
from harness.events import Listener
from ud_treebanks import conllu
from ud_treebanks.sentences import from_forms

PLUG_IN = """
import importlib, runpy{top}
from pathlib import Path
from harness.contract import FitStage, Model
HERE = Path(__file__).parent

class Chain(Model):
    def predict(self, sentences):
        {predict}
        for word in (word for sentence in sentences for word in sentence):
            word["head"] = max(1, word["id"] - step) if word["id"] > 1 else 0
            word["deprel"] = "dep"
        return sentences

class Parser(FitStage):
    rate: float = 0.5

    def fit(self, train, dev, folder, context):
        (folder / "step").write_text("1")

    def load(self, folder, context):
        Chain.folder = folder
        return Chain()
"""
SCRIPT = """
import sys
from rules import step
for line in sys.stdin:
    row = line.split("\\t")
    if row[0].isdigit():
        row[6:8] = str(max(1, int(row[0]) - step) if row[0] != "1" else 0), "dep"
    sys.stdout.write("\\t".join(row))
"""
ON_PATH = "import sys; sys.path.insert(0, str({})); from rules import step"


class Project:
    def __init__(self, lab):
        self.lab, self.treebank = lab, lab.folder / "mine"
        self.treebank.mkdir()
        for split in ("train", "dev", "test"):
            sentence = from_forms(split + letter for letter in "abcdefghij")
            for word in sentence:
                word["head"], word["deprel"] = word["id"] - 1, "dep"
            conllu.write(self.treebank / f"{split}.conllu", [sentence])

    def write(self, name, text):
        path = self.lab.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return str(path)

    def plug_in(self, predict, top="", folder="plug", recipe=""):
        self.write(f"{folder}/toy.py", PLUG_IN.format(top=top, predict=predict))
        return self.write(
            f"{folder}/toy.toml", f'[stages.parser]\nstage = "toy.py:Parser"\n{recipe}'
        )

    def command(self, *predict, train="pass"):
        self.write(
            "plug/train.py", f"import sys\nopen(sys.argv[1] + '/m', 'a').write('x')\n{train}"
        )
        python = ["{python}", "-S", "-B"]
        commands = f"train = {[*python, 'train.py', '{model}']}\npredict = {[*python, *predict]}"
        return self.write(
            "plug/toy.toml", f'[stages.parser]\nstage = "systems.external:Command"\n{commands}'
        )

    def job(self, system, **asked):
        [job] = self.lab.plan(str(self.treebank), system, **{"input": "gold-tokens", **asked}).runs
        job.store.create()
        return job

    def score(self, system, **asked):
        job = system if hasattr(system, "run") else self.job(system, **asked)
        return pickle.loads(pickle.dumps(job)).run("cpu", Listener()).counts["LAS"].f1

    def step(self, system):
        parser = harness.load_system(
            system, self.treebank, release="demo", workdir=self.lab.workdir
        )
        return 10 - parser.parse_words([list("abcdefghij")])[0][-1]["head"]


@pytest.fixture
def project(lab):
    return Project(lab)


@pytest.mark.parametrize(
    ("helper", "predict"),
    [
        ("plug/rules.py", "from rules import step"),
        ("plug/src/rules.py", ON_PATH.format('HERE / "src"')),
        ("lib/deep/rules.py", ON_PATH.format('HERE.parent / "lib" / "deep"')),
        ("plug/parts/rules.py", "from parts.rules import step"),
        ("plug/rules.py", 'step = importlib.import_module("rules").step'),
        ("plug/rules.py", 'step = __import__("ru" + "les").step'),
        ("plug/parts/rules.py", """step = importlib.import_module(f"parts.{'rules'}").step"""),
        ("library/rules.py", "from rules import step"),
    ],
)
def test_a_job_runs_the_code_that_it_was_keyed_by(project, monkeypatch, helper, predict):
    project.write(helper, "step = 1")
    monkeypatch.syspath_prepend(project.lab.folder / "library")
    system = project.plug_in(predict)
    begun, path = project.job(system), list(sys.path)
    project.write(helper, "step = 9")
    assert (project.score(begun), project.score(system), project.step(system)) == (100, 20, 9)
    project.write(helper, "step = 1")
    assert project.job(system).stored().counts["LAS"].f1 == 100
    assert sys.path == path and "rules" not in sys.modules


@pytest.mark.parametrize(
    ("file", "predict", "recipe"),
    [
        ("rules.py", 'step = runpy.run_path(str(HERE / "rules.py"))["step"]', ""),
        ("lib/rules.py", 'step = runpy.run_path(str(HERE / "lib" / "rules.py"))["step"]', ""),
        ("rules.py", "import multiprocessing; from rules import step", ""),
        ("step.txt", 'step = int((HERE / "step.txt").read_text()[-1])', 'files = ["*.txt"]'),
    ],
)
def test_a_file_that_is_read_from_disk_must_not_change_under_a_job(project, file, predict, recipe):
    project.write(f"plug/{file}", "step = 1")
    system = project.plug_in(predict, recipe=recipe)
    begun = project.job(system)
    project.write(f"plug/{file}", "step = 9")
    with pytest.raises(HarnessError, match=f"{file} has changed since this run began"):
        project.score(begun)
    assert project.score(system) == 20


def test_an_import_that_cannot_be_foreseen_must_be_listed(project):
    project.write("far/rules.py", "step = 9")
    predict = ON_PATH.format('HERE.parent / "raf"[::-1]')
    with pytest.raises(HarnessError, match=r"far/rules\.py is part of this stage.*`files`"):
        project.score(project.plug_in(predict))
    assert project.score(project.plug_in(predict, recipe='files = ["../far"]')) == 20


@pytest.mark.parametrize("name", ["rules", "systems", "treebanks", "reports"])
def test_one_plug_ins_folder_changes_nothing_for_another(project, name):
    project.write("one/colorsys.py", "raise SystemExit")
    sys.modules.pop("colorsys", None)
    systems = []
    for folder, step in [("one", 1), ("two", 9)]:
        project.write(f"{folder}/{name}.py", f"step = {step}")
        top = ", colorsys" if folder == "two" else ""
        systems.append(project.plug_in(f"from {name} import step", top, folder))
    assert [project.score(system) for system in systems] == [100, 20]
    assert [project.step(system) for system in systems] == [1, 9]
    assert sorted(result.counts["LAS"].f1 for result in project.lab.store.results()) == [20, 100]


def test_predicting_cannot_change_a_stored_model(project):
    system = project.plug_in(
        'step = int((self.folder / "step").read_text()); (self.folder / "step").write_text("9")'
    )
    assert [project.score(system, input=given) for given in ("gold-tokens", "gold-tags")] == [
        100,
        100,
    ]


@pytest.mark.parametrize(
    ("script", "arguments"),
    [
        ("predict.py", ["predict.py"]),
        ("tool/__main__.py", ["tool"]),
        ("tool/__main__.py", ["-m", "tool"]),
    ],
)
def test_a_command_runs_the_scripts_that_it_was_keyed_by(project, script, arguments):
    project.write(
        f"plug/{script}",
        SCRIPT.replace("from rules", "from tool.rules") if "-m" in arguments else SCRIPT,
    )
    rules = Path("plug", script).with_name("rules.py")
    project.write(rules, "step = 1")
    system = project.command(*arguments)
    begun = project.job(system)
    project.write(rules, "step = 9  ")
    assert (project.score(begun), project.score(system)) == (100, 20)


@pytest.mark.parametrize(("edited", "trainings"), [("predict.py", 1), ("train.py", 2)])
def test_an_edit_during_training_repeats_it_only_if_it_may_matter(project, edited, trainings):
    project.write("plug/predict.py", SCRIPT)
    project.write("plug/rules.py", "step = 1")
    count, target = project.write("count", ""), str(project.lab.folder / "plug" / edited)
    train = (
        f"open({count!r}, 'a').write('x')\nopen({target[::-1]!r}[::-1], 'a').write('\\nexit(1)')"
    )
    job = project.job(project.command("predict.py", train=train))
    assert project.score(job) == 100
    assert len(Path(count).read_text()) == trainings
    assert (job.store.model(job.specs["parser"].key) / "m").read_text() == "x"


def test_paths_are_in_no_key(project):
    keys = set()
    for folder in ("here", "there"):
        corpus = project.write(f"{folder}/corpus.txt", "El dora.")
        script = project.write(f"{folder}/predict.py", "")
        jobs = [
            project.job("treestack-paper", settings={"lm.corpus": corpus}),
            project.job(project.command(script)),
            project.job(project.plug_in("step = 1", folder=folder)),
        ]
        keys.add(tuple((job.key, job.run_spec.system_id) for job in jobs))
    assert len(keys) == 1


def test_one_value_is_one_run_however_it_is_spelled(project):
    system = project.plug_in("step = 1")
    for spelling in ("0.10", "0.1", ".1", "1e-1"):
        project.score(system, settings={"parser.rate": spelling})
    assert [result.overrides for result in project.lab.store.results()] == ["parser.rate=0.1"]


def test_parse_uses_the_recorded_models_and_says_what_has_changed(project, caplog):
    system = project.plug_in("step = 1")
    project.score(system)
    assert project.step(system) == 1 and not caplog.text
    project.plug_in("step = 1", recipe="rate = 0.2")
    assert project.step(system) == 1 and "recipe of toy has changed" in caplog.text
    train = project.treebank / "train.conllu"
    train.write_text(train.read_text() * 2)
    assert project.step(system) == 1 and "files of mine have changed" in caplog.text
    project.plug_in("step = 9", recipe="rate = 0.2")
    with pytest.raises(HarnessError, match="was trained with other code"):
        project.step(system)


def test_what_a_command_calls_is_its_code_and_what_it_logs_is_not(project, monkeypatch):
    project.write("plug/go.sh", 'python3 "$(dirname "$0")/bin/predict.py" 2> logs/predict.log')
    monkeypatch.setenv("PYTHONPATH", str(project.lab.folder / "library"))
    code = ["plug/bin/predict.py", "plug/bin/rules.py", "library/tool/cli.py", "plug/tables/a.txt"]
    for name in [*code, "plug/logs/predict.log", "plug/mine/state.bin"]:
        project.write(name, "import rules")
    system = project.command("go.sh", "-m", "tool.cli", "tables", "logs", "--cache-dir", "mine")
    keys = [project.job(system).key]
    for name in [*code, "plug/logs/predict.log", "plug/mine/state.bin"]:
        project.write(name, "import rules # Edited.")
        keys.append(project.job(system).key)
        assert (keys[-1] != keys[-2]) == (name in code), name


def test_a_pickled_model_survives_a_move_and_a_linked_folder_imports(project):
    project.write("common/rules.py", "step = 1")
    system = Path(project.plug_in("from lib.rules import step", ", pickle"))
    (system.parent / "lib").symlink_to("../common")
    code = system.with_suffix(".py")
    text = code.read_text().replace('write_text("1")', "write_bytes(pickle.dumps(Chain()))")
    code.write_text(
        text.replace("return Chain()", 'return pickle.loads((folder / "step").read_bytes())')
    )
    assert project.score(str(system)) == 100
    moved = system.parent.rename(project.lab.folder / "moved") / system.name
    assert project.step(str(moved)) == 1


def test_a_file_named_like_a_helper_in_the_current_folder_is_not_its_code(project, monkeypatch):
    monkeypatch.chdir(project.lab.folder)
    project.write("plug/src/rules.py", "step = 1")
    system = project.plug_in(ON_PATH.format('HERE / "src"'))
    before = project.job(system).key
    project.write("rules.py", "step = 9")
    assert project.job(system).key == before


LEARNT = 'step = int((self.folder / "step").read_text())'


@pytest.mark.parametrize("checksums", ["recorded", "as in format 2"])
def test_a_model_that_is_altered_at_the_same_size_is_trained_again(project, checksums):
    system = project.plug_in(LEARNT)
    project.score(system)
    [record] = project.lab.workdir.glob("models/*/record.json")
    if checksums != "recorded":
        stored = json.loads(record.read_text())
        record.write_text(json.dumps({"record": stored["record"], "files": stored["files"]}))
        (project.lab.workdir / "format.json").write_text('{"format": 2}')
        assert project.step(system) == 1
    (record.parent / "model" / "step").write_text("9")
    with pytest.raises(HarnessError, match="damaged"):
        project.step(system)
    assert (project.score(system), project.step(system)) == (100, 1)


@pytest.mark.parametrize("prediction", [False, True])
def test_a_file_that_a_setting_names_counts_and_a_log_does_not(project, prediction):
    table, log = project.write("tables/step.txt", "1"), project.write("train.log", "")
    system = project.plug_in("step = int(Path(self.table).read_text())")
    code = Path(system).with_suffix(".py")
    fields = f"table: str = {table!r}\n    log_file: str = {log!r}"
    if prediction:
        fields += '\n    prediction_settings = ("table",)'
    text = code.read_text().replace("rate: float = 0.5", fields)
    code.write_text(text.replace("Chain.folder = folder", "Chain.table = self.table"))
    assert project.score(system) == 100
    project.write("train.log", "Epoch 1")
    assert project.job(system).stored()
    project.write("tables/step.txt", "9")
    assert project.score(system) == 20
    assert len(list(project.lab.workdir.glob("models/*"))) == (1 if prediction else 2)


@pytest.mark.parametrize(
    ("stage", "rate"),
    [
        ("toy.py:Parser", 0.2),
        ("sub.py:Sub", 0.2),
        ("sub.py:OtherDefault", 0.9),
        ("sub.py:Unrelated", 0.5),
    ],
)
def test_a_subclass_keeps_the_tuned_settings(project, stage, rate):
    project.plug_in("step = 1", recipe='rate = 0.2\nquick = { holdout = 0.3 }\nfiles = ["*.txt"]')
    project.write("plug/lexicon.txt", "a")
    code = """
        from toy import FitStage, Parser
        class Sub(Parser): ...
        class OtherDefault(Parser):
            rate: float = 0.9
        class Unrelated(FitStage):
            rate: float = 0.5
            fit, load = Parser.fit, Parser.load
    """
    project.write("plug/sub.py", code)
    system = project.write(
        "plug/sub.toml", f'extends = "toy.toml"\nstages.parser.stage = "{stage}"'
    )
    shown = project.lab.command("systems", system, "--quick", "--format", "json")
    parser, related = json.loads(shown.stdout)[0]["stages"]["parser"], "Unrelated" not in stage
    assert (parser["rate"], parser["holdout"]) == (rate, 0.3 if related else 0.1)
    project.score(system)
    project.write("plug/lexicon.txt", "b")
    assert bool(project.job(system).stored()) != related


def test_a_subclass_of_a_built_in_stage_differs_from_it_in_nothing_else(project):
    project.write("sub.py", "from ud_systems.biaffine import Biaffine\nclass Sub(Biaffine): ...")
    system = project.write("sub.toml", 'extends = "biaffine"\nstages.parser.stage = "sub.py:Sub"')
    shown = project.lab.command("systems", "biaffine", system, "--format", "json")
    theirs, ours = (record["stages"]["parser"] for record in json.loads(shown.stdout))
    assert ours["averaging"] and ours == theirs | {"stage": "sub.py:Sub"}


def test_a_corpus_that_holds_the_test_text_is_refused(project):
    text = "Before.\n" + " \n".join(f"test{letter}" for letter in "abcdefghij")
    settings = {"lm.corpus": project.write("corpus.txt", text)}
    with pytest.raises(HarnessError, match="holds about 100% of the sentences"):
        project.score("treestack-paper", settings=settings)


@pytest.mark.parametrize(
    ("file", "top", "predict"),
    [
        ("step.txt", "", 'step = int((HERE / "step.txt").read_text())'),
        ("data/step", "", 'step = int(open(HERE / "data" / "step").read())'),
        ("step.txt", '\nSTEP = int(open(__file__[:-6] + "step.txt").read())', "step = STEP"),
    ],
)
def test_a_data_file_that_only_the_code_names_counts(project, file, top, predict):
    project.write(f"plug/{file}", "1")
    system = project.plug_in(predict, top)
    assert project.score(system) == 100
    project.write(f"plug/{file}", "9")
    with pytest.raises(HarnessError, match="was trained with other content"):
        project.step(system)
    assert (project.score(system), project.step(system)) == (20, 9)


def test_a_file_that_the_code_writes_does_not_count(project):
    system = project.plug_in('step = 1; calls = HERE / "calls.txt"; open(calls, "a").write("x")')
    project.score(system)
    project.write("plug/step", "It only has the name of the model's file.")
    assert (project.lab.folder / "plug" / "calls.txt").exists() and project.job(system).stored()


@pytest.mark.parametrize("path", ['HERE / f"{1 + 1}.txt"', 'HERE / "cache.txt"'])
def test_a_read_that_cannot_be_foreseen_must_be_listed(project, path):
    files = [project.write(f"plug/{name}", "9") for name in ("2.txt", "cache.txt")]
    predict = f"step = int(({path}).read_text())"
    with pytest.raises(HarnessError, match=r"it reads .*\.txt.*`files`"):
        project.score(project.plug_in(predict))
    assert project.score(project.plug_in(predict, recipe=f"outputs = {files}")) == 20
    assert project.score(project.plug_in(predict, recipe='files = ["*.txt"]')) == 20


def test_a_commands_folder_that_is_named_like_an_output_must_be_listed(project):
    project.write("plug/predict.py", SCRIPT)
    project.write("plug/rules.py", "step = 1")
    system = Path(project.command("predict.py", "checkpoints"))
    recipe, first = system.read_text(), project.job(str(system)).key
    project.write("plug/checkpoints/weights", "1")
    with pytest.raises(HarnessError, match="under `files` if they read it"):
        project.job(str(system))
    system.write_text(recipe + '\noutputs = ["checkpoints"]')
    assert project.job(str(system)).key == first
    system.write_text(recipe + '\nfiles = ["checkpoints"]')
    listed = project.job(str(system)).key
    project.write("plug/checkpoints/weights", "2")
    assert project.job(str(system)).key != listed


@pytest.mark.parametrize("edited", ["steps/__init__.py", "steps/table.txt", "packaged/words.txt"])
def test_an_installed_library_or_plug_in_counts(project, monkeypatch, edited):
    for name in ("steps/__init__.py", "steps/table.txt", "packaged/words.txt"):
        project.write(f"site-packages/{name}", "step = 1")
    source = PLUG_IN.format(top="", predict="from steps import step")
    project.write("site-packages/packaged/__init__.py", source)
    monkeypatch.syspath_prepend(project.lab.folder / "site-packages")
    system = project.write("toy.toml", 'stages.parser.stage = "packaged:Parser"')
    before = project.job(system).key
    project.write("site-packages/packaged/another.toml", "")
    assert project.job(system).key == before
    project.write(f"site-packages/{edited}", "step = 9")
    assert project.job(system).key != before


@pytest.mark.parametrize(
    ("argument", "script", "read"),
    [
        ("go.sh", 'parse < "$(dirname "$0")/words.txt" > last.txt  # See about.txt', "words.txt"),
        ("go.sh", 'parse "lists/$LANGUAGE.txt" "$1.txt" | tee last.txt', "lists/words.txt"),
        ("bin/go.awk", 'BEGIN { getline < "words.txt"; print > "last.txt" }', "words.txt"),
        ("bin/go.py", 'open("words.txt"), open("last.txt", "w")', "words.txt"),
        ("go.cfg", 'vectors = "lists/words.txt"\nlog = "logs/last.txt"', "lists/words.txt"),
        ("parse words.txt > last.txt", None, "words.txt"),
    ],
)
def test_a_data_file_that_a_command_mentions_counts(project, argument, script, read):
    if script:
        project.write(f"plug/{argument}", script)
    names = ["words.txt", "lists/words.txt", "last.txt", "logs/last.txt", "about.txt"]
    for name in names:
        project.write(f"plug/{name}", "old")
    system = project.command(argument)
    keys = [project.job(system).key]
    for name in names:
        project.write(f"plug/{name}", "newer")
        keys.append(project.job(system).key)
        assert (keys[-1] != keys[-2]) == (name == read), name
