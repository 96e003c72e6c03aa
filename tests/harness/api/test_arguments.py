"""The command line and the API take the same arguments, and check them in one place."""

import inspect

import pytest
from click.testing import CliRunner

import harness
from harness.cli import COMMANDS, main
from ud_treebanks import demo

#: The functions of each command, where it is not just the one of the same name.
FUNCTIONS = {
    "run-all": ["run"],
    "results": ["load_results"],
    "parse": ["load_system", "load_model"],
    "treebanks": ["list_treebanks"],
    "systems": ["list_systems"],
    "task export": ["export_task"],
    "task validate": ["validate_submission"],
}
#: Arguments by which a program steers or watches a function, where a terminal needs no choice.
ONLY_IN_API = {"quiet", "keep_going", "log", "on_outcome", "on_finding", "on_failure"}
#: The options and the arguments that a command and its function do not share, and why.
DIFFERENCES = {
    "score": ({"confidence"}, set()),  # `intervals` adds them.
    "compare": ({"a", "b"}, {"systems"}),
    "train": (set(), {"seed"}),  # It is short for `seeds`, as a model has only one.
    "systems": ({"names"}, set()),  # SYSTEM and --system are the same.
    "check-system": ({"argument"}, set()),
    "parse": ({"model"}, {"path"}),
}


def commands():
    for name in COMMANDS:
        command = main.get_command(None, name)
        if hasattr(command, "commands"):
            yield from ((f"{name} {sub}", each) for sub, each in command.commands.items())
        else:
            yield name, command


@pytest.mark.parametrize(("name", "command"), dict(commands()).items(), ids=dict(commands()))
def test_a_commands_options_are_its_functions_arguments(name, command):
    functions = FUNCTIONS.get(name, [name.replace("-", "_")])
    arguments = {
        argument
        for function in functions
        for argument in inspect.signature(getattr(harness, function)).parameters
    }
    options = {option.name for option in command.params}
    if name == "parse":  # The rest are for the methods of the system that is loaded.
        options -= {"files", "output", "overwrite", "kind", "offsets", "keep_tags", "fill"}
        options -= {"confidence"}
    unshared = options - arguments - {"format"}, arguments - options - ONLY_IN_API
    assert unshared == DIFFERENCES.get(name, (set(), set()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"systems": []}, "at least one system"),
        ({"systems": ["udpipe", "udpype"]}, "Did you mean udpipe"),
        ({"input": "gold"}, "Unknown input 'gold'.*gold-tokens"),
        ({"jobs": 0}, "jobs must be at least 1, not 0"),
        ({"seeds": [1, "two"]}, "seeds should be a valid integer.*'two'"),
        ({"treebanks": 3}, "treebanks should be a valid string"),
        ({"settings": ["parser.patience=3"]}, "settings should be a valid dictionary"),
        ({"settings": {"parser.patience": object()}}, "A setting is text"),
        ({"seed": 2}, "run has no argument seed. Did you mean seeds"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_runs(tmp_path, arguments, message):
    with pytest.raises(harness.HarnessError, match=message):
        harness.run(release="demo", workdir=tmp_path, **{"systems": "udpipe"} | arguments)
    assert not (tmp_path / "models").exists()


def test_no_function_answers_a_wrong_call_with_a_type_error():
    for name in harness.__all__:
        function = getattr(harness, name)
        if inspect.isfunction(function):
            with pytest.raises(harness.HarnessError, match=f"{name} has no argument colour"):
                function(colour="red")
    with pytest.raises(harness.HarnessError, match="missing a required argument: 'system'"):
        harness.score("gold.conllu")


def test_intervals_refuses_wrong_arguments():
    gold = demo.gold("demo_big", "test")[:3]
    scores = harness.score(gold, gold)
    assert harness.intervals(scores, 10)["LAS"].low == 100
    for arguments in ([{"LAS": 1}], [scores, 0], [scores, "many"]):
        with pytest.raises(harness.HarnessError, match=r"^(scores|resamples) "):
            harness.intervals(*arguments)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run-all --jobs 0", "'--jobs': jobs must be at least 1"),
        ("run-all --seed -1", "'--seed': seeds must be at least 0"),
        ("run-all --device gpu", "'--device': The device 'gpu' is not"),
        ("compare a b --resamples 5", "'--resamples': resamples must be at least 100"),
        ("train --system a --system b --treebank c -o d", "give just one, not a and b"),
        ("transfer --system a", "Name each source and target"),
        ("report --jobs 2", "--jobs is for the training that --run does"),
    ],
)
def test_wrong_usage_names_the_option_and_exits_with_2(tmp_path, command, message):
    outcome = CliRunner().invoke(main, [*command.split(), "--workdir", str(tmp_path)])
    assert (outcome.exit_code, message in outcome.stderr) == (2, True), outcome.stderr


def test_a_dry_sweep_gives_the_plan_on_dev_and_stores_nothing(lab):
    grid = {"parser.patience": [1, 2]}
    plan = harness.sweep(
        lab.toy, "demo_big", grid, release="demo", workdir=lab.workdir, dry_run=True
    )
    assert plan["state"].tolist() == ["to do", "to do"]
    assert not (lab.workdir / "results").exists()


def test_a_report_is_written_where_the_api_is_told(tmp_path):
    asked = {"bundled": True, "treebanks": "hu_szeged", "workdir": tmp_path, "quiet": True}
    [path] = harness.report("comparison", output=tmp_path / "table.md", **asked)
    text = harness.report("comparison", format="markdown", **asked)
    assert path.read_text(encoding="utf-8") == f"{text}\n"
