"""`task export`, and `task validate` against what it writes."""

import json
import random
import shutil

import pytest

import harness
from harness.errors import HarnessError
from harness.shared_task.export import export_task
from harness.shared_task.validation import validate_submission
from tests.harness.evaluation.test_fuzz import mutate
from ud_treebanks import conllu
from ud_treebanks.errors import DataError


def export(contest):
    export_task(contest.file, contest.export, overwrite=True, workdir=contest.lab.workdir)
    files = filter(lambda path: path.is_file(), contest.export.rglob("*"))
    return {path.relative_to(contest.export).as_posix(): path.read_text() for path in files}


def faults(contest, text):
    return validate_submission(contest.export, contest.submit("team", xx_mine=text))["xx_mine"]


def line(text, sentence, row=0):
    return conllu.loads(text)[sentence].line + row


def test_a_raw_export_depends_on_neither_test_annotation_nor_sentence_breaks(contest):
    first = export(contest)
    assert sorted(first) == [
        "dev/xx_mine-ud-dev.conllu",
        "input/demo_small.txt",
        "input/xx_mine.txt",
        "metadata.json",
        "train/demo_small-ud-train.conllu",
        "train/xx_mine-ud-train.conllu",
    ]
    assert first["dev/xx_mine-ud-dev.conllu"] == contest.gold.with_stem("dev").read_text()
    assert json.loads(first["metadata.json"])["treebanks"][1]["group"] == "surprise"

    sentences = conllu.read(contest.gold)
    tokens = [token for sentence in sentences[:2] for token in sentence]
    assert all(isinstance(token["id"], int) for token in tokens)
    for number, token in enumerate(tokens, 1):
        token.update(id=number, head=number - 1, lemma="x", upos="X", deprel="dep")
    sentences[0][:] = tokens
    conllu.write(contest.gold, [sentences[0], *sentences[2:]])
    assert export(contest) == first


@pytest.mark.parametrize(("input", "kept"), [("gold-tokens", []), ("gold-tags", ["upos", "lemma"])])
def test_a_gold_input_holds_only_what_it_supplies(contest, input, kept):
    export(contest)
    contest.define(f'input = "{input}"')
    secret = contest.edited("misc", "Gloss=secret").replace("# text", "# note = secret\n# text")
    contest.gold.write_text(secret)
    files = export(contest)
    assert "input/xx_mine.txt" not in files
    assert "secret" not in files["input/xx_mine.conllu"]
    tokens = [
        token for sentence in conllu.loads(files["input/xx_mine.conllu"]) for token in sentence
    ]
    for column in ("upos", "lemma", "head", "deprel", "deps"):
        assert any(token[column] not in ("_", None) for token in tokens) == (column in kept)


def test_exports_that_would_give_the_answers_away(contest):
    with pytest.raises(HarnessError, match="is not empty"):
        export_task(contest.file, contest.gold.parent, workdir=contest.lab.workdir)
    shutil.copy(contest.gold, contest.gold.with_stem("dev"))
    with pytest.raises(HarnessError, match="20 of the 20 test sentences of xx_mine are also"):
        export(contest)
    assert not contest.export.exists()
    contest.gold.with_stem("dev").unlink()
    contest.gold.write_text(contest.texts["xx_mine"].replace("# text", "# newpar\n# text"))
    assert export(contest)["input/xx_mine.txt"].count("\n\n") == 1


def test_a_copy_of_a_test_sentence_is_not_handed_out(contest):
    train = contest.gold.with_stem("train")
    clean, [copy, *_] = train.read_text(), conllu.read(contest.gold)
    for token in copy:
        token["form"] = token["form"].upper()
    train.write_text(conllu.dumps([copy]) + clean)
    assert export(contest)["train/xx_mine-ud-train.conllu"] == clean


def test_an_edited_export_is_replaced_only_with_overwrite(contest):
    command = ["task", "export", contest.file, "-o", contest.export]
    contest.run(*command)
    contest.run(*command)
    edited = contest.export / "input" / "xx_mine.txt"
    edited.write_text("Edited.")
    for more in ("", 'input = "gold-tokens"'):
        contest.define(more)
        assert "--overwrite" in contest.run(*command, status=1).stderr
        assert edited.read_text() == "Edited."
    contest.run(*command, "--overwrite")
    assert not edited.exists()


@pytest.mark.parametrize("more", ["", 'scoring = "attachment"'])
def test_every_fault_is_listed_with_its_line(contest, more):
    contest.define(more)
    export(contest)
    sentences = conllu.loads(contest.texts["xx_mine"])
    sentences[1][0]["head"] = None
    sentences[3][1]["form"] = "ZZZ"
    sentences[5][0]["misc"] = "NINE"
    sentences[6][1]["form"] += "q"
    text = conllu.dumps([*sentences[:9], *sentences[10:16], sentences[0], sentences[16]])
    at = [(1, 0), (3, 1), (5, 0), (6, 1), (9, 0), (15, 0)]
    causes = ["HEAD is _", "differs: 'ZZZ", "9 columns", "differs: 'q", "missing", "repeated"]
    *found, end = faults(contest, text.replace("\tNINE", ""))
    for fault, place, cause in zip(found, at, causes, strict=True):
        assert fault.startswith(f"xx_mine.conllu line {line(text, *place)}")
        assert cause in fault
    assert "the file ends" in end


@pytest.mark.parametrize("more", ["", 'input = "gold-tokens"', 'scoring = "attachment"'])
def test_validation_accepts_exactly_what_is_scored(contest, more):
    contest.define(more)
    contest.file.write_text(contest.file.read_text().replace('"demo_small", ', ""))
    conllu.write(contest.gold, conllu.read(contest.gold)[:4])
    export(contest)
    rng, outcomes = random.Random(0), set()
    for _ in range(40):
        text = mutate(contest.gold.read_bytes(), rng).decode(errors="surrogateescape")
        found = faults(contest, text)
        try:
            scoring = "attachment" if "attachment" in more else "conll18"
            harness.score(contest.gold, contest.teams / "team" / "xx_mine.conllu", scoring=scoring)
        except (HarnessError, DataError):
            assert found, text
        else:
            assert not found, text
        outcomes.add(bool(found))
    assert outcomes == {True, False}


def test_empty_and_packed_submissions(contest):
    export(contest)
    assert "the file is empty" in faults(contest, "")[0]
    packed = shutil.make_archive(contest.teams / "packed", "zip", contest.submit("team"))
    assert "2 of 2 outputs" in contest.run("task", "validate", contest.export, packed).stdout
    nothing = contest.submit("idle", demo_small=None, xx_mine=None)
    done = contest.run("task", "validate", contest.export, nothing, status=1)
    assert done.stdout.count("there is no such file") == 2
    assert (
        "not a task's export" in contest.run("task", "validate", nothing, nothing, status=1).stderr
    )
