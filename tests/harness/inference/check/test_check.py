import re
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main

MISFITS = Path(__file__).with_name("misfits.py")


def line_of(code):
    return next(i for i, line in enumerate(MISFITS.read_text().splitlines(), 1) if code in line)


def check(folder, stages, *options):
    """Check a recipe of these stages, each given as its class and its `fault`."""
    shutil.copy(MISFITS, folder)
    recipe = folder / "misfit.toml"
    recipe.write_text(
        "".join(
            f'[stages.{name}]\nstage = "misfits.py:{kind}"\n' + (fault and f'fault = "{fault}"\n')
            for name, (kind, fault) in stages.items()
        )
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(tempfile, "tempdir", str(folder))
        return CliRunner().invoke(main, ["check-system", recipe.name, *options])


# Each stage is tried on its own, so one recipe can hold all that do not end the check.
EXPECTED = {
    (
        "Parser",
        "drops_multiword_lines",
    ): r"error.*multiword token line \d+-\d+ \('.al'\) was dropped",
    ("Parser", "skips_long_sentences"): r"error.*given a sentence of 400 words.*Return every sent",
    ("Parser", "several_roots"): r"error.*sentence 1 .* 2 roots.*39 more.*Exactly one word",
    ("Parser", "cycles"): r"error.*cycle through words 2 and 3.*Decode a tree",
    ("Parser", "head_out_of_range"): r"error.*HEAD 99 in a \d+-word sentence.*counted from 1",
    ("Parser", "pad_label"): r"error.*word 2 of sentence 1 .* '<PAD>'.*no UD relation",
    ("Parser", "root_in_capitals"): r"error.*word 1 of sentence 1 .* 'ROOT'.*as 'root'",
    ("Parser", "root_label_elsewhere"): r"warning.*word 2 of sentence 1 .* deprel 'root'",
    ("Parser", "changes_the_text"): r"error.*the text was changed: '\w+' became '<UNK>'",
    ("Parser", "crashes_on_unseen_tag"): r"error.*given tags unseen in training: KeyError: 'INTJ', "
    rf"at line {line_of('SEEN_TAGS[')} of misfits.py, in unseen_tag",
    ("Parser", "returns_nothing"): r"error.*predict must return a list of TokenLists, not None",
    ("Parser", "uses_hash"): r"error.*predicts differently after a reload.*hash\(\)",
    ("KeepsStateInAGlobal", ""): r"error.*after a reload.* was 'obj' and is now 'dep'",
    ("Learning", "forgets"): r"error.*after save and load.* was 'obj' and is now 'dep'",
    ("Learning", "shuffles_in_place"): r"error.*training changed the sentences",
    ("Learning", "unseeded"): r"warning.*a resumed run would differ",
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    stages = {"_".join(stage): stage for stage in [*EXPECTED, ("Parser", "none")]}
    return check(tmp_path_factory.mktemp("misfits"), stages, "--input", "gold-tags")


def complaints(outcome, name):
    lines = outcome.stdout.splitlines()
    return [line for line in lines if name in line and not line.startswith("ok")]


@pytest.mark.parametrize("stage", EXPECTED, ids="_".join)
def test_each_fault_is_named(outcome, stage):
    found = complaints(outcome, "_".join(stage))
    assert found, outcome.output
    assert all(re.match(EXPECTED[stage], line) for line in found[:1]), found


def test_faults_are_not_laid_on_a_sound_stage(outcome):
    assert "ok       Parser_none on ordinary sentences" in outcome.stdout
    assert complaints(outcome, "Parser_none") == []


def test_tracebacks_go_to_the_log(outcome):
    assert outcome.exit_code == 1
    assert "Traceback" not in outcome.output
    assert "KeyError: 'INTJ'" in Path(outcome.stdout.split()[-1]).read_text()


def test_tokenizers_and_taggers_are_checked_too(tmp_path):
    stages = {"words": ("LowercasingTokenizer", ""), "tags": ("PaddingTagger", "")}
    output = check(tmp_path, stages | {"parser": ("Parser", "cycles")}).stdout
    assert re.search(r"error +words on ordinary sentences: the text was changed", output)
    assert re.search(r"error +tags .* upos '<PAD>'", output)
    assert re.search(r"error +tags .* lemma '<unk>'", output)


def test_attachment_scoring_only_warns_of_non_trees_and_nothing_is_left(tmp_path):
    stages = {"first": ("Learning", "none"), "parser": ("Parser", "several_roots")}
    result = check(tmp_path, stages, "--scoring", "attachment", "--input", "gold-tags")
    assert result.exit_code == 0, result.output
    assert re.search(r"warning +parser .* 2 roots", result.stdout)
    assert complaints(result, "first") == []
    assert re.search(r"ok +the whole system: LAS \d", result.stdout)
    assert result.stdout.endswith("passed, with warnings.\n")
    assert {path.name for path in tmp_path.iterdir()} == {"misfit.toml", "misfits.py"}


def test_a_hang_is_stopped_and_placed(tmp_path):
    start = time.monotonic()
    result = check(tmp_path, {"p": ("Parser", "hangs")}, "--input", "gold-tags", "--timeout", "2")
    assert time.monotonic() - start < 30
    assert result.exit_code == 1
    assert (
        "p on ordinary sentences: it had not finished after 2 s, "
        f"at line {line_of('(a+)+b')} of misfits.py, in hang"
    ) in result.stdout


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (("Parser", "segfaults"), "p on ordinary sentences: the job died of signal 11"),
        (("Missing", ""), "reading the recipe: .*no subclass of harness.contract.Stage named Miss"),
        (
            ("Learning", "crashes"),
            f"training p: JSONDecodeError: .*, at line {line_of('json.loads')} of misfits.py",
        ),
    ],
)
def test_a_fault_that_ends_the_check(tmp_path, stage, message):
    result = check(tmp_path, {"p": stage}, "--input", "gold-tags")
    assert result.exit_code == 1
    assert re.search(f"error +{message}", result.stdout), result.output


@pytest.mark.parametrize("arguments", [[], ["all"], ["one", "--system", "other"]])
def test_it_takes_one_system(arguments):
    assert CliRunner().invoke(main, ["check-system", *arguments]).exit_code == 2
