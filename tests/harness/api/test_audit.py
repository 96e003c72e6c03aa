"""`harness audit`, on sentences in which each word hangs on the one before it."""

import csv
import io
import json
import math
import re
import shutil
from pathlib import Path

import pytest

import harness
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words

pytestmark = pytest.mark.usefixtures("inline")

FIELDS = ["file", "line", "sent_id", "id", "form", "head", "deprel"]
FIELDS += ["suggested_head", "suggested_deprel", "score"]

CHAIN = """
from harness.contract import FitStage, Model, give_up, words


class Chain(Model):
    def predict(self, sentences):
        for word in (word for sentence in sentences for word in words(sentence)):
            word.update(head=word["id"] - 1, deprel="dep" if word["id"] > 1 else "root")
            word["confidence"] = 1 - 0.5 ** word["id"]
        for sentence in sentences:
            if sentence[0]["form"] == "hard":
                give_up(sentence, "it is too hard")
        return sentences


class ProbableChain(Chain):
    def probabilities(self, sentences):
        def probability(word):
            of_head = 0.8 if word["head"] in (None, word["id"] - 1) else 0.0008
            return of_head * (0.9 if word["deprel"] in (None, "dep", "root") else 0.09)

        return [[probability(word) for word in words(sentence)] for sentence in sentences]


class Plain(FitStage):
    learns_from_gaps = True

    def fit(self, train, dev, folder, context):
        pass

    def load(self, folder, context):
        return Chain()


class Confident(Plain):
    writes = ("head", "deprel", "confidence")


class Probable(Plain):
    def load(self, folder, context):
        return ProbableChain()
"""


def recipe(lab, stage="Probable"):
    (lab.folder / "chain.py").write_text(CHAIN)
    return lab.recipe(stage.lower(), f'[stages.parser]\nstage = "chain.py:{stage}"\n')


def sentence(name, **changes):
    """Four words, with a multiword token and an empty node. `w3="1 obj"` changes the third."""
    rows = []
    for number in range(1, 5):
        usual = f"{number - 1} {'dep' if number > 1 else 'root'}"
        arc = changes.get(f"w{number}", usual).replace(" ", "\t")
        rows.append(f"{number}\t{name}{number}\t_\tX\t_\t_\t{arc}\t_\t_")
    rows.insert(2, "2.1\tnone" + "\t_" * 8)
    rows.insert(0, f"1-2\t{name}" + "\t_" * 8)
    return "\n".join([f"# sent_id = {name}", "# a remark", *rows, "", ""])


FIRST = sentence("a") + sentence("b", w3="2 obj") + "\n" + sentence("c")
SECOND = sentence("d") + sentence("e", w4="1 obj") + sentence("f", w4="2 dep")
#: The form, head and relation of the errors, worst first.
ERRORS = [("e4", 1, "obj"), ("f4", 2, "dep"), ("b3", 2, "obj")]


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def as_plus(text):
    lines = [line.split("\t") for line in text.split("\n")]
    rows = ["\t".join([*row[:2], *row[6:8], "x"] if row[1:] else row) for row in lines]
    return "\n".join(["# global.columns = ID FORM HEAD DEPREL MY:NOTE", *rows])


@pytest.fixture
def corpus(lab):
    return write(lab.folder / "field.conllu", FIRST + SECOND)


def audit(lab, treebank, *options, system=None):
    return lab.cli("audit", "--system", system or recipe(lab), "--treebank", treebank, *options)


def listed(lab, treebank, *options, **keywords):
    outcome = audit(lab, treebank, "--format", "json", *options, **keywords)
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


@pytest.mark.parametrize("shape", ["file", "windows", "plus", "folder", "zip", "splits"])
def test_errors_come_worst_first_with_their_lines_in_the_users_files(lab, shape):
    text, folder = FIRST + SECOND, lab.folder / "mine"
    texts = {
        "file": {"all": text},
        "windows": {"all": "\ufeff" + text.replace("\n", "\r\n")},
        "plus": {"all": as_plus(text)},
        "splits": {"train": FIRST, "test": SECOND},
    }.get(shape, {"one": FIRST, "two": SECOND})
    paths = [write(folder / f"{name}.conllu", content) for name, content in texts.items()]
    given = folder if paths[1:] else paths[0]
    if shape == "zip":
        given = Path(shutil.make_archive(folder, "zip", folder))

    found = listed(lab, given)

    for record, (form, head, deprel) in zip(found, ERRORS, strict=True):
        assert list(record) == FIELDS
        number, file = int(form[1]), Path(record["file"])
        assert file.parent == (given if paths[1:] else folder)
        line = texts[file.stem].split("\n")[record["line"] - 1]
        assert line.startswith(f"{number}\t{form}\t")
        expected = [form[0], number, form, head, deprel, number - 1, "dep"]
        assert list(record.values())[2:-1] == expected
    assert [path.read_bytes().decode() for path in paths] == list(texts.values())


def test_only_what_is_annotated_is_judged(lab):
    partial = sentence("g", w2="_ _", w3="_ obj", w4="1 _") + sentence("h", w2="_ dep", w3="2 _")
    found = listed(lab, write(lab.folder / "part.conllu", sentence("a") + sentence("b") + partial))
    assert [(record["form"], record["head"], record["deprel"]) for record in found] == [
        ("g4", 1, None),
        ("g3", None, "obj"),
    ]


def test_a_cycle_is_named_and_does_not_stop_the_audit(lab, caplog):
    path = write(lab.folder / "loop.conllu", sentence("z", w3="4 dep") + FIRST)
    assert [record["form"] for record in listed(lab, path)] == ["z3", "b3"]
    assert any(f"{path} line {line}: this head makes a cycle" in caplog.text for line in (7, 8))


def test_a_sentence_that_the_system_gives_up_on_has_no_suggestions(lab, caplog):
    path = write(lab.folder / "hard.conllu", sentence("hard", w4="1 obj") + FIRST)
    assert [record["form"] for record in listed(lab, path)] == ["b3"]
    assert "gave up on 1 of the sentences" in caplog.text


def test_a_file_with_no_heads_is_refused(lab):
    gaps = dict.fromkeys(["w1", "w2", "w3", "w4"], "_ _")
    path = write(lab.folder / "bare.conllu", sentence("a", **gaps) + sentence("b", **gaps))
    assert "nothing to audit" in audit(lab, path).stderr


@pytest.mark.parametrize(
    ("stage", "odds"), [("Probable", (1000, 10)), ("Confident", (15, 7)), ("Plain", (1, 1))]
)
def test_the_score_joins_the_parsers_odds_and_the_counts_of_other_folds(lab, stage, odds):
    text = sentence("a") + sentence("b", w3="2 obj", w4="2 dep")
    found = listed(lab, write(lab.folder / "two.conllu", text), system=recipe(lab, stage))
    # The other sentence has three arcs like each suggestion. They have b4's tags, not its length.
    counted = (4 * 4) / (4 * 1), (4 * 4) / (1 * 1)
    assert {record["form"]: math.exp(record["score"]) for record in found} == pytest.approx(
        {"b4": odds[0] * counted[0], "b3": odds[1] * counted[1]}, rel=1e-3
    )


def test_no_model_has_seen_a_sentence_that_it_judges_or_a_copy_of_it(lab):
    sentences = demo.gold("demo_small", "train")[:12]
    for split in ("train", "test"):
        for number, each in enumerate(sentences):
            each.metadata["sent_id"] = f"{number}-{split}"
        write(lab.folder / "mine" / f"{split}.conllu", conllu.dumps(sentences))
    stop = ["--set", "parser.metric=loss", "--set", "parser.max_epochs=1"]
    listed(lab, lab.folder / "mine", *stop, system=lab.toy)

    numbers = {
        tuple(token["form"] for token in each): str(number) for number, each in enumerate(sentences)
    }
    judged = []
    for *learnt, parsed in zip(*map(lab.seen, ["epoch", "loss", "parse"]), strict=True):
        seen = {name.partition("-")[0] for event in learnt for name in event["ids"]}
        held_out = [numbers[tuple(row["form"] for row in rows)] for rows in parsed["sentences"]]
        assert seen.isdisjoint(held_out)
        judged += held_out
    assert sorted(judged) == sorted([*numbers.values()] * 2)


def test_models_are_shared_with_cross_validation_and_kept_by_clean(lab):
    path = write(lab.folder / "mine.conllu", conllu.dumps(demo.gold("demo_small", "train")[:12]))
    first = listed(lab, path, system=lab.toy)
    assert harness.load_results(lab.workdir).empty
    assert not harness.clean(lab.workdir)
    lab.forget()
    assert listed(lab, path, system=lab.toy) == first
    runs = harness.run(lab.toy, path, folds=3, input="gold-tokens", workdir=lab.workdir)
    assert list(runs["status"]) == ["ok"]
    assert not lab.seen("epoch") + lab.seen("fit")


def test_an_interrupted_audit_goes_on(lab):
    options = ["--release", "demo", "--set", "parser.max_epochs=2"]
    lab.fault("assert epoch < 2")
    assert audit(lab, "demo_none", *options, system=lab.toy).exit_code == 1
    lab.fault("")
    lab.forget()
    assert listed(lab, "demo_none", *options, system=lab.toy)
    assert [event["epoch"] for event in lab.seen("epoch")] == [2, 1, 2, 1, 2]


def test_every_format_has_the_same_list(lab, corpus):
    forms = [form for form, *_ in ERRORS]
    frame = harness.audit(recipe(lab), corpus, workdir=lab.workdir)
    assert (list(frame), list(frame["form"])) == (FIELDS, forms)
    audit(lab, corpus, "-o", lab.folder / "list.csv")
    rows = list(csv.DictReader(io.StringIO((lab.folder / "list.csv").read_text())))
    assert (list(rows[0]), [row["form"] for row in rows]) == (FIELDS, forms)
    for format in ("text", "markdown", "latex", "html"):
        text = audit(lab, corpus, "--format", format, "--top", "2").stdout
        assert list(dict.fromkeys(re.findall(r"\b(?:e4|f4|b3)\b", text))) == forms[:2]
        assert "These are the first 2" in " ".join(text.split())


@pytest.mark.parametrize("format", ["text", "json", "csv", "markdown", "latex", "html"])
def test_a_treebank_may_have_no_findings(lab, format):
    path = write(lab.folder / "good.conllu", sentence("a") + sentence("b"))
    assert audit(lab, path, "--format", format).exit_code == 0


def test_the_output_is_never_the_treebank(lab, corpus):
    link = lab.folder / "link.txt"
    link.symlink_to(corpus)
    for output in (corpus, link):
        outcome = audit(lab, corpus, "-o", output, "--overwrite")
        assert outcome.exit_code == 2 and "never changes" in outcome.stderr
    assert corpus.read_text() == FIRST + SECOND
    notes = write(lab.folder / "notes.txt", "mine")
    assert "--overwrite" in audit(lab, corpus, "-o", notes).stderr
    assert notes.read_text() == "mine"


def test_biaffine_finds_a_planted_error_in_each_column(lab):
    sentences = demo.gold("demo_big", "train")
    determiners = [
        (each, word)
        for each in sentences
        for word in words(each)
        if word["deprel"] == "det" and len(words(each)) > word["head"] + 3
    ]
    (first, relabelled), (last, moved) = determiners[0], determiners[-1]
    expected = {
        (each.metadata["sent_id"], word["id"], word["head"], "det")
        for each, word in [(first, relabelled), (last, moved)]
    }
    relabelled["deprel"], moved["head"] = "obj", len(words(last))
    path = write(lab.folder / "planted.conllu", conllu.dumps(sentences))
    found = harness.audit("biaffine-chars", path, folds=2, quick=True, top=10, workdir=lab.workdir)
    columns = ["sent_id", "id", "suggested_head", "suggested_deprel"]
    assert expected <= set(found[columns].itertuples(index=False, name=None))
