"""Text as it comes from the web, PDFs and other people's tools, through the command line."""

import io
import re
import unicodedata
from contextlib import redirect_stderr

import pytest
from udtools import Validator

from harness.cli import main
from ud_treebanks import conllu
from ud_treebanks.sentences import from_forms, surface_tokens, words

#: It also parses, ends a sentence after "|", splits "dél", and finds the token "san tos".
TOKENIZER = """
class Cutter(Model):
    def tokenize(self, text):
        sentences = []
        for part in re.findall(r"[^|]+[|]?", text):
            if forms := re.findall(r"san\\s+tos|\\w+|\\S", part):
                sentence = from_forms(forms)
                if forms[-1] == "dél":
                    sentence = from_forms([*forms[:-1], "dé", "el"])
                    last = len(sentence)
                    sentence.insert(last - 2, {**sentence[-1], "id": (last - 1, "-", last)})
                    sentence[-3]["form"] = "dél"
                sentences.append(sentence)
        return self.predict(sentences)

    def predict(self, sentences):
        for sentence in sentences:
            for word in words(sentence):
                word["upos"], word["head"] = "X", word["id"] - 1
                word["deprel"] = "dep" if word["head"] else "root"
        return sentences

class Joint(Tokenizer):
    writes = ("form", "upos", "head", "deprel")

    def load(self, folder, context):
        return Cutter()
"""
MESSY = (
    "\u200eAna  sees\ta\xa0dog\u200b. It \u2060 ru\xadns!\x07\n\n\ufeff\n\nGo\u200bon \u200d now.\n"
)


def parser(lab, system=None, treebank="demo_big"):
    lab.run(treebank, system)
    options = ["--release", "demo", "--system", system or lab.toy, "--treebank", treebank]
    return lambda *arguments, input=None: lab.cli("parse", *options, *arguments, input=input)


@pytest.fixture
def parse(lab):
    return parser(lab)


@pytest.fixture
def joint(lab):
    with (lab.folder / "toys.py").open("a", encoding="utf-8") as file:
        file.write(TOKENIZER)
    return parser(lab, lab.recipe("joint", 'stages.parser.stage = "toys.py:Joint"'))


def tokens(done):
    assert done.exit_code == 0, done.stderr
    return [token for sentence in conllu.loads(done.stdout) for token in surface_tokens(sentence)]


def forms(done):
    return [token["form"] for token in tokens(done)]


def validate(*paths):
    report = io.StringIO()
    state = Validator(lang="ud", level=2, output=report).validate_files(list(map(str, paths)))
    assert state.passed(), report.getvalue()


def validate_printed(lab, done):
    (lab.folder / "printed.conllu").write_bytes(done.stdout_bytes)
    validate(lab.folder / "printed.conllu")


def rebuilt(done):
    """The text, from the forms and the marks that UD defines for spaces."""
    text = ""
    for token in tokens(done):
        marks = dict(mark.split("=", 1) for mark in token["misc"].split("|") if mark != "_")
        usual = "" if "SpaceAfter" in marks else " "
        for part in ("SpacesBefore", ""), ("SpacesInToken", token["form"]), ("SpacesAfter", usual):
            escaped = marks.get(part[0], "").replace(r"\s", " ")
            text += (
                escaped.encode("latin-1", "backslashreplace").decode("unicode_escape") or part[1]
            )
    return text


def test_invisible_characters_are_no_words_and_none_is_lost(lab, parse):
    done = parse(input=MESSY.encode())
    assert " ".join(forms(done)) == "Ana sees a dog . It ru\xadns ! Go on now ."
    assert rebuilt(done).strip() == MESSY.strip()
    assert done.stdout.count("# newpar") == 2


@pytest.mark.parametrize("kind", ["text", "lines", "tokens"])
def test_messy_text_gives_valid_output_and_true_offsets(lab, parse, kind):
    done = parse("--from", kind, "--offsets", input=MESSY.encode())
    validate_printed(lab, done)
    for token in tokens(done):
        start, end = map(int, re.search(r"TokenRange=(\d+):(\d+)", token["misc"]).groups())
        assert MESSY[start:end] == token["form"]
        assert any(character.isprintable() for character in token["form"])


@pytest.mark.parametrize("kind", ["text", "lines"])
def test_no_token_ends_inside_a_character(lab, joint, kind):
    characters = [
        "👍🏽",
        "👨\u200d👩\u200d👧",
        "🇭🇺",
        "🇸🇪",
        "1\ufe0f\u20e3",
        "कि",
        "q\u0303",
        "|\u0301",
    ]
    done = joint("--from", kind, input=" ".join([*characters, "a", "b"]).encode())
    assert forms(done) == [*characters, "a", "b"]
    validate_printed(lab, done)


def test_a_line_keeps_its_multiword_tokens_and_tokens_with_spaces(joint):
    done = joint("--from", "lines", "--offsets", input="\r\nVa|de\u0301l|\nsan\t tos de\u0301l")
    assert [(row["id"], row["form"], row["misc"]) for row in conllu.loads(done.stdout)[1]] == [
        (1, "san tos", r"SpacesInToken=san\t\stos|TokenRange=11:19"),
        ((2, "-", 3), "de\u0301l", "TokenRange=20:24"),
        (2, "de\u0301", "_"),
        (3, "el", "_"),
    ]
    assert forms(joint("--from", "lines", input="san\ntos")) == ["san", "tos"]


@pytest.mark.parametrize("trained_on", ["NFC", "NFD"])
def test_every_spelling_gets_the_same_analysis(lab, trained_on):
    sentence = from_forms(unicodedata.normalize(trained_on, "Ana fűzé 한글").split())
    for word, upos, head in zip(sentence, ["PRON", "VERB", "ADV"], [2, 0, 2], strict=True):
        word.update(lemma="x", upos=upos, head=head, deprel="dep" if head else "root")
    (folder := lab.folder / "mine").mkdir()
    for split in ("train", "dev", "test"):
        conllu.write(folder / f"{split}.conllu", [sentence])
    parse = parser(lab, treebank=str(folder))
    for text in (
        "Ana fűzé 한글",
        unicodedata.normalize("NFD", "Ana fűzé 한글"),
        "Ana fu\u030bzé 한글",
    ):
        table = conllu.dumps([from_forms(text.split())])
        for kind, given in [("text", text), ("lines", text), ("tokens", text), ("conllu", table)]:
            found = tokens(parse("--from", kind, input=given.encode()))
            assert [token["form"] for token in found] == text.split()
            assert [token["upos"] for token in found] == ["PRON", "VERB", "ADV"]
            if unicodedata.is_normalized("NFC", text):
                assert found[1]["lemma"] == "fűzé"


def test_a_model_that_recorded_only_its_alphabet_is_shown_nfd_if_it_learnt_it(lab):
    with (lab.folder / "toys.py").open("a") as file:
        file.write(
            "class Letters(Tagger):\n"
            "    def fit(self, train, dev, folder, context):\n"
            "        (folder / 'tags.json').write_text(json.dumps({'u': 'X', chr(0x30B): 'X'}))\n"
        )
    parse = parser(
        lab, lab.recipe("old", 'extends = "toy.toml"\nstages.tagger.stage = "toys.py:Letters"')
    )
    assert forms(parse(input="fűzé".encode())) == ["fűzé"]
    assert lab.seen("tag")[-1]["sentences"][0][0]["form"] == "fu\u030bzé"


def test_the_pieces_of_a_long_text_leave_no_trace(joint):
    # With no full stop, the text is cut at a line end, which is inside a sentence.
    line = "b" * 999 + "|" + "a" * 999 + "\n"
    sentences = conllu.loads(joint(input=line * 120 + "\nLast").stdout)
    assert [len(words(sentence)) for sentence in sentences] == [2, *[3] * 119, 2]
    assert sum("newpar" in sentence.metadata for sentence in sentences) == 1


@pytest.mark.parametrize("input", ["raw", "gold-tokens"])
def test_stored_predictions_are_valid_and_spell_the_test_set(lab, input):
    sentence = from_forms(["Ana\u200b", "👍🏽", "runs", "."])
    sentence.metadata["text"] = "Ana\u200b 👍🏽 runs ."
    for word in sentence:
        word.update(lemma="x", upos="X", head=word["id"] - 1)
        word["deprel"] = "dep" if word["head"] else "root"
    (folder := lab.folder / "mine").mkdir()
    for split in ("train", "dev", "test"):
        conllu.write(folder / f"{split}.conllu", [sentence] * 2)
    result = lab.run(str(folder), input=input)
    assert result.counts["Words"].f1 == 100
    validate(lab.store.prediction(result))


def test_a_folder_of_outputs_is_valid_as_a_whole(lab, parse):
    (texts := lab.folder / "texts").mkdir()
    for name in ("a b.txt", "a_b.txt"):
        (texts / name).write_text("It runs. Ana runs.")
    conllu.write(texts / "bare.conllu", [from_forms(["It", "runs"])] * 2)
    parse(texts, "-o", lab.folder / "out")
    validate(*(lab.folder / "out").glob("*.conllu"))
    validate_printed(lab, parse(texts, lab.folder / "out"))


@pytest.mark.parametrize(
    ("kind", "unit", "message"),
    [
        ("text", "a" * 500 + "-", "limit of 2,000"),
        ("text", "天", "limit of 2,000"),
        ("text", "a" * 90 + " ", "limit of 1,000"),
        ("lines", "a ", "limit of 100,000"),
        ("tokens", "a", "limit of 100,000"),
        ("conllu", "a", "limit of 4,000,000"),
        ("conllu", "1\ta" + "\t_" * 8 + "\n", "limit of 1,000"),
    ],
    ids=range(7),
)
def test_what_is_far_too_long_is_not_read_whole(lab, parse, kind, unit, message):
    content = (unit * (20_000_000 // len(unit.encode()))).encode()

    class Watched(io.BytesIO):
        def read(self, size=-1):
            assert self.tell() < 5_000_000 and 0 <= size < 5_000_000
            return super().read(size)

    assert message in parse("--from", kind, input=Watched(content)).stderr


def test_an_edited_output_is_kept_and_the_others_are_written(lab, parse, caplog):
    (texts := lab.folder / "texts").mkdir()
    out = lab.folder / "out"
    for name in ("edited", "untouched"):
        (texts / f"{name}.txt").write_text("It runs.")
    parse(texts, "-o", out)
    corrected = (out / "edited.conllu").read_text().replace("\tit\t", "\tthey\t")
    (out / "edited.conllu").write_text(corrected)
    for name in ("new", "untouched"):
        (texts / f"{name}.txt").write_text("Ana runs.")
    assert parse(texts, "-o", out).exit_code == 0
    assert "edited.conllu may have been edited" in caplog.text
    assert all("\tAna\t" in (out / f"{name}.conllu").read_text() for name in ("new", "untouched"))
    refused = parse(texts / "edited.txt", "-o", out)
    assert refused.exit_code == 1 and "--overwrite" in refused.stderr
    assert (out / "edited.conllu").read_text() == corrected
    parse(texts, "-o", out, "--overwrite")
    assert "\tthey\t" not in (out / "edited.conllu").read_text()


def test_train_keeps_an_edited_card_and_the_only_copy_of_a_model(lab, inline):
    def train(*more):
        options = ["--release", "demo", "--system", lab.toy, "--treebank", "demo_big"]
        return lab.cli("train", *options, "--no-scores", "-o", lab.folder / "model", *more)

    assert train().exit_code == 0
    assert "only copy" in train("--workdir", lab.folder / "other").stderr
    (card := lab.folder / "model" / "README.md").write_text("My licence")
    assert "--overwrite" in train().stderr and card.read_text() == "My licence"
    assert train("--overwrite").exit_code == 0 and card.read_text() != "My licence"


def test_fill_keeps_other_columns(parse):
    given = "# global.columns = FORM My:Gloss UPOS\n# a\n# a\n"
    given += "Ana\tAnn\tX\n#\thash\t_\n\nIt\tit is\t_\n\n"
    lines = parse("--fill", input=given).stdout.splitlines()
    assert lines[:3] == [
        "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC My:Gloss",
        "# a",
        "# a",
    ]
    rows = [line.split("\t") for line in lines if "\t" in line]
    assert [(row[1], row[10]) for row in rows] == [("Ana", "Ann"), ("#", "hash"), ("It", "it is")]
    assert parse("--fill", input="\n".join(lines) + "\n").stdout.splitlines() == lines


def test_output_is_utf8_whatever_the_code_page(tmp_path):
    file = (tmp_path / "errors").open("w", encoding="cp1252")
    with file, redirect_stderr(file), pytest.raises(SystemExit):
        main(["天"])
    assert "天" in (tmp_path / "errors").read_text("utf-8")
