import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from pydantic import ValidationError

from harness.contract import Context, HarnessError
from ud_systems.external import Command, Pretrained
from ud_treebanks import conllu
from ud_treebanks.demo import gold

SENTENCES = gold("demo_small", "test")[:5]
COPY = ["cp", "{train}", "{model}"]
# The pids of a child, an orphan, and a child in a session of its own.
FAMILY = """
import os, time
def descendant(leave, orphan):
    if not os.fork():
        if orphan and os.fork():
            os._exit(0)
        if leave:
            os.setsid()
        with open("pids", "a") as file:
            print(os.getpid(), file=file)
        time.sleep(60)
        os._exit(0)
descendant(False, False), descendant(False, True), descendant(LEAVE, False)
time.sleep(60)
"""


def command(folder, **settings):
    settings = {"train": COPY, "predict": ["cat"]} | settings
    return Command.model_validate(settings, context={"folder": folder})


def fit(stage, folder, **context):
    model = folder / "a model; $HOME"
    model.mkdir()
    stage.fit(SENTENCES[:3], SENTENCES[3:], model, Context(**context))
    return model


def predict(stage, folder):
    return stage.load(folder, Context()).predict(SENTENCES)


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def family(folder):
    path = folder / "pids"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_arguments_arrive_as_written_with_placeholders_filled(tmp_path):
    (tmp_path / "spy.py").write_text(
        "import json, sys\n"
        "_, model, train, dev, *rest = sys.argv\n"
        "json.dump([open(train).read(), open(dev).read(), rest], open(model + '/seen', 'w'))\n"
    )
    literal = ["$(touch x)", "*", "a b", ">", '{"a": {"b": 1}}']
    train = ["{python}", "spy.py", "{model}", "{train}", "{dev}", *literal, "{{seed}}"]
    stage = command(tmp_path, train=train, options=["--seed={seed}", "{device}", 5])
    seen = json.loads((fit(stage, tmp_path, seed=7, device="cuda:1") / "seen").read_text())
    assert seen == [
        conllu.dumps(SENTENCES[:3]),
        conllu.dumps(SENTENCES[3:]),
        [*literal, "{seed}", "--seed=7", "cuda:1", "5"],
    ]


@pytest.mark.parametrize(
    "arguments", [["cat"], ["cat", "{input}"], ["tee", "{output}"], ["cp", "{input}", "{output}"]]
)
def test_files_and_standard_streams_are_alike(tmp_path, arguments):
    assert predict(Pretrained(predict=arguments), tmp_path) == SENTENCES


def test_training_data_can_be_standard_input(tmp_path):
    model = fit(command(tmp_path, train=["tee", "{model}/seen"]), tmp_path)
    assert conllu.read(model / "seen") == SENTENCES[:3]


def test_a_tokenizer_is_given_raw_text(tmp_path):
    script = r'{ for (i = 1; i <= NF; i++) print i "\t" $i "\t_\t_\t_\t_\t_\t_\t_\t_"; print "" }'
    stage = Pretrained(predict=["awk", script, "{input}"], reads=["text"], writes=["form"])
    sentences = stage.load(tmp_path, Context()).tokenize("Őz fut\nitt\n")
    assert [[word["form"] for word in s] for s in sentences] == [["Őz", "fut"], ["itt"]]


def test_output_is_logged_and_a_failure_quotes_its_end(tmp_path, capfd):
    stage = command(tmp_path, train=["sh", "-c", r"seq 20; printf 'bad \377\n' >&2; exit 3"])
    with pytest.raises(HarnessError, match=r"(?s)exit status 3.*output:\n    17\n.*bad �$"):
        fit(stage, tmp_path)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "".join(f"{number}\n" for number in range(1, 21)) in printed.err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": ["no-such-trainer"]}, "'no-such-trainer' is not on PATH"),
        ({"train": ["./plain"]}, "plain is not executable"),
        ({"train": ["false"], "predict": ["./absent"]}, "absent is missing"),
        ({"train": ["true"]}, "wrote nothing into the folder {model}"),
        ({"train": ["sh", "-c", "kill -9 $$"]}, "died of signal 9"),
        ({"predict": ["echo", ">", "{output}"]}, "did not write the file {output}"),
    ],
)
def test_a_fault_of_the_program_is_named(tmp_path, settings, message):
    (tmp_path / "plain").touch()
    stage = command(tmp_path, **settings)
    with pytest.raises(HarnessError, match=message):
        predict(stage, fit(stage, tmp_path))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": "parser --train {train}"}, "there is no shell"),
        ({"predict": ["parser", "{dev}"]}, "predict has no placeholder {dev}"),
        ({"options": ["{sed}"]}, "train has no placeholder {sed}"),
        ({"predict": []}, "at least 1"),
        ({"writes": ["heads"]}, "'head'"),
    ],
)
def test_a_fault_of_the_recipe_is_refused_before_training(tmp_path, settings, message):
    with pytest.raises(ValidationError, match=message):
        command(tmp_path, **settings)


def test_the_time_limit_kills_every_descendant(tmp_path):
    stage = command(tmp_path, train=["{python}", "-c", f"LEAVE = True{FAMILY}"], timeout=2)
    with pytest.raises(HarnessError, match="stopped after 2 s"):
        fit(stage, tmp_path)
    assert len(family(tmp_path)) == 3
    assert wait_for(lambda: all(map(dead, family(tmp_path))))


def test_the_program_dies_with_a_killed_job(tmp_path):
    arguments = ["{python}", "-c", f"LEAVE = False{FAMILY}"]
    code = (
        "from ud_systems.external import *\n"
        f"Pretrained(predict={arguments}).load(Path(), Context()).predict([])"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, env=environment) as job:
        started = wait_for(lambda: len(family(tmp_path)) == 3)
        job.kill()
    assert started
    assert wait_for(lambda: all(map(dead, family(tmp_path))))


def test_the_fingerprint_follows_the_files_and_not_their_folder(tmp_path):
    names = ["train.sh", "net.cfg", "predict.sh", "lib/deep/part.py", "words.vec"]
    settings = {
        "train": ["sh", "train.sh", "--config=net.cfg", "x" * 5000],
        "predict": ["sh", "predict.sh"],
        "files": ["lib", "*.vec"],
    }
    folder = tmp_path / "first"
    for name in [*names, "notes.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("old")
    seen = [command(folder, **settings).fingerprint()]
    for name in names:
        (folder / name).write_text("new")
        seen.append(command(folder, **settings).fingerprint())
    assert len(set(seen)) == len(names) + 1
    (folder / "notes.txt").write_text("new")
    assert command(folder.rename(tmp_path / "moved"), **settings).fingerprint() == seen[-1]
    with pytest.raises(HarnessError, match="matches no file"):
        command(tmp_path, files=["*.vec"]).fingerprint()
