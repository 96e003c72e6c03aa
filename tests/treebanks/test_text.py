import io

import pytest

from ud_treebanks import conllu, text
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import from_forms
from ud_treebanks.text import passages, raw_text


def test_sentences_run_on(sample):
    assert raw_text(conllu.loads(sample)) == "del río  alto. #1 _ a\u2028\ufeff\xa0b\n\n"
    assert raw_text([]) == ""


@pytest.mark.parametrize("comment", ["newpar", "newdoc", "newpar id"])
def test_paragraphs(comment):
    first, second = from_forms("ab"), from_forms("cd")
    second.metadata[comment] = None
    second[1]["misc"] = "NewPar=Yes"
    assert raw_text([first, second]) == "a b\n\nc\n\nd\n\n"


def test_lines_wrap_at_spaces_and_keep_long_words():
    wrapped = raw_text([from_forms(["abcdefgh"] * 10 + ["x" * 200, "y"])])
    assert [len(line) for line in wrapped.splitlines()] == [80, 8, 200, 1, 0]


def test_chinese_wraps_anywhere_but_inside_latin():
    sentence = from_forms(["字" * 160, "abc12", "字" * 10, "x" * 90])
    for token in sentence:
        token["misc"] = "SpaceAfter=No"
    expected = ["字" * 81, "字" * 79, "abc12" + "字" * 10, "x" * 90, ""]
    assert raw_text([sentence]).splitlines() == expected


def split(content):
    return list(passages(io.BytesIO(content), "f"))


@pytest.fixture
def short_passages(monkeypatch):
    monkeypatch.setattr(text, "PASSAGE_SIZE", 30)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("One. Two.\n\nThree. Four. Five. Six.", ["One. Two.\n", "Three. Four. Five. Six.\n"]),
        ("One. Two\nthree four five six seven", ["One.\n", "Two\nthree four five six seven\n"]),
        ("one two three four five six seven", ["one two three four five six\n", "seven\n"]),
        ("é" * 40, ["é" * 30 + "\n", "é" * 10 + "\n"]),
        (" \n\n", []),
    ],
)
def test_passages_end_at_the_best_break(short_passages, content, expected):
    assert split(content.encode()) == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n\n", "\n \n\n") + "\n",
        lambda text: text.replace("\n", " \t\n"),
        str.rstrip,
    ],
)
def test_text_as_people_save_it(short_passages, save):
    clean = "Één. Twee\ndrie.\n\nVier vijf.\n\n" * 5 + "zes zeven\nacht negen " * 9 + "tien\n"
    assert split(save(clean).encode()) == split(clean.encode())
    assert "".join(split(clean.encode())).split() == clean.split()


def test_passages_stream(short_passages):
    file = io.BytesIO(b"A line.\n\n" * 1000)
    next(passages(file, "f"))
    assert file.tell() < 100


def test_other_encodings_are_refused(short_passages):
    with pytest.raises(DataError, match=r"f line 21: not UTF-8 \(byte 0xE9\)"):
        split(("A line.\n" * 20 + "Café au lait").encode("latin-1"))


def with_text(stated, forms, **comments):
    sentence = from_forms(forms.split("|"))
    sentence.metadata.update(comments, text=stated)
    return sentence


@pytest.mark.parametrize(
    ("stated", "forms", "expected"),
    [
        ("Oh,  hi!", "Oh|,|hi|!", "Oh, hi!"),
        ("New York's big.", "New York|'s|big|.", "New York's big."),
        ("Un cafe\u0301, merci.", "Un|café|,|merci|.", "Un café, merci."),
        ("He said “yes” twice.", 'He|said|"|yes|"|twice|.', 'He said "yes" twice.'),
        ("Something else entirely", "Oh|,|hi|!", "Oh , hi !"),
    ],
)
def test_raw_text_is_spaced_as_the_text_comment_is(stated, forms, expected):
    assert raw_text([with_text(stated, forms)]) == expected + "\n\n"


def test_where_the_text_comment_disagrees_with_the_words():
    assert text.text_mismatch([with_text("Oh  hi!", "Oh|hi|!")], "f") is None
    content = conllu.dumps([from_forms("a"), with_text("Oh hi!", "Oh|ho|!")])
    warning = text.text_mismatch(conllu.loads(content), "f")
    assert warning.startswith("f line 3, sentence 2: `# text` has 'hi!' where")
    assert "spell 'ho!'" in warning


@pytest.mark.parametrize("mark", ["newpar", "newdoc", "newpar id", "NewPar=Yes"])
def test_running_text_hides_a_paragraph_mark_on_every_sentence(mark):
    sentences = [with_text("a b.", "a|b|.", **{mark: None}) for _ in range(3)]
    if mark == "NewPar=Yes":
        for sentence in sentences:
            sentence[0]["misc"] = mark
    assert raw_text(text.as_running_text(sentences)) == "a b. a b. a b.\n\n"


def test_running_text_has_a_space_between_sentences_that_were_saved_one_by_one():
    sentence = with_text("a b.", "a|b|.")
    sentence[-1]["misc"] = "SpaceAfter=No"
    assert raw_text(text.as_running_text([sentence] * 2)) == "a b. a b.\n\n"


def test_running_chinese_has_no_space_between_sentences():
    sentences = [with_text("我来了。", "我|来|了|。")] * 2
    assert raw_text(text.as_running_text(sentences)) == "我来了。我来了。\n\n"


def test_other_line_breaks_are_line_breaks():
    content = "a \f b\u2028c\x85d\u2029e".encode()
    assert list(passages(io.BytesIO(content), "f")) == ["a\n b\nc\nd\n\ne\n"]
