import gc
import gzip
import io
import pickle
import random

import pytest

from ud_treebanks import conllu
from ud_treebanks.errors import DataError


def read(content):
    return list(conllu.stream(io.BytesIO(content), "f"))


def test_columns_stay_text(sample):
    first, second = conllu.loads(sample)
    assert [token["id"] for token in first] == [(1, "-", 2), 1, 2, (2, ".", 1), 3, 4]
    assert [token["head"] for token in first] == [None, 3, 3, None, 0, 3]
    assert first[2]["feats"] == "PronType=Art|Definite=Def"
    assert first.metadata["sent_id"] == "a"
    assert [token["form"] for token in second] == ["#1", "_", "a\u2028\ufeff\xa0b"]


def test_round_trip_is_exact(sample, tmp_path):
    conllu.write(tmp_path / "f", pickle.loads(pickle.dumps(conllu.loads(sample))))
    assert (tmp_path / "f").read_bytes() == sample.encode()
    assert conllu.dumps(conllu.read(tmp_path / "f")) == sample


def test_edited_metadata_is_written(sample):
    sentence = conllu.loads(sample)[1]
    sentence.metadata.update(sent_id="c", newpar=None, text="two\nlines")
    assert conllu.dumps([sentence]).startswith("# sent_id = c\n# newpar\n# text = two lines\n1\t")


@pytest.mark.parametrize("lemma", ["a\tb", "a\nb"])
def test_a_column_that_would_break_the_file_is_refused(sample, lemma):
    sentences = conllu.loads(sample)
    sentences[0][1]["lemma"] = lemma
    with pytest.raises(DataError, match="tab or a line break"):
        conllu.dumps(sentences)


SAVES = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "doubled blank lines": lambda text: "\n" + text.replace("\n\n", "\n\n\n"),
    "no last blank line": lambda text: text[:-1],
    "no last line end": lambda text: text[:-2],
    "spaces on blank lines": lambda text: text.replace("\n\n", "\n \n"),
    "a spreadsheet's blank rows": lambda text: text.replace("\n\n", "\n" + "\t" * 9 + "\n"),
    "trailing space": lambda text: text.replace("=No\n", "=No \n"),
    "trailing tab": lambda text: text.replace("=No\n", "=No\t\n"),
    "blank line after comments": lambda text: text.replace("= b\n", "= b\n\n"),
}


@pytest.mark.parametrize("save", SAVES)
def test_files_as_people_save_them(sample, save):
    assert conllu.dumps(read(SAVES[save](sample).encode())) == sample


def test_a_missing_last_blank_line_warns(sample, caplog):
    read(sample[:-1].encode())
    assert "no blank line after the last sentence" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\n\n# sent_id = b", "\n# sent_id = b", "line 13: blank line missing between sentences"),
        ("\n\n# sent_id = b", "", "line 13: blank line missing between sentences"),
        ("\t#1\t", "\t#\n1\t", "line 15: 2 columns, expected 10 tab-separated (sent_id b)"),
        ("\t#1\t", "\t#\t1\t", "line 15: 11 columns, expected 10"),
        ("\t", "  ", "line 7: 1 column, expected 10 tab-separated"),
        ("\t#1\t", "\t\xa0\t", "line 15: FORM holds only whitespace (U+00A0)"),
        ("\t#1\t", "\t\t", "line 15: FORM is empty"),
        ("\t1\tdep", "\t9\tdep", "line 17: HEAD 9 in a 3-word sentence"),
        ("\t1\tdep", "\t-1\tdep", "line 17: HEAD is '-1'"),
        ("\t1\tdep", "\t١\tdep", "line 17: HEAD is '١'"),
        ("\t1\tdep", f"\t{'9' * 5000}\tdep", "line 17: HEAD is '999"),
        ("\n4\t", "\n5\t", "line 12: ID is '5', expected 4"),
        ("1-2\t", "2-3\t", "line 7: ID is '2-3', expected a range that runs up from 1"),
        ("1-2\t", "1-9\t", "line 7: multiword token 1-9 in a 4-word sentence"),
        ("\n2\tel", "\n2-3" + "\t_" * 9 + "\n2\tel", "line 9: multiword token 2-3 overlaps"),
        ("# sent_id = b", "\ufeff# sent_id = b", "line 14: a byte order mark"),
        ("\n", "\r", "line 1: lines end in CR alone"),
        ("End=\xa0\n\n", "_\n\n# sent_id = c\n", "line 19: the file ends in comments"),
        ("End=\xa0\n\n", "_\n\n0.1" + "\t_" * 9, "line 19: a sentence with no words"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_line_and_cause(sample, old, new, message):
    with pytest.raises(DataError) as error:
        conllu.loads(sample.replace(old, new), "f")
    assert str(error.value).startswith("f " + message)
    assert gc.isenabled()


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("cp1252", r"line 11: not UTF-8 \(byte 0xED\)"), ("utf-16", r"line 1: not UTF-8")],
)
def test_other_encodings_are_refused(sample, encoding, message):
    with pytest.raises(DataError, match=message):
        read(sample.encode(encoding, errors="ignore"))


def test_an_empty_file_has_no_sentences():
    assert read(b"") == read(b"\xef\xbb\xbf") == read(b"\n\n") == []


def test_line_of(sample):
    first, second = conllu.loads(sample)
    assert (conllu.line_of(first), conllu.line_of(second)) == (1, 14)
    assert conllu.line_of(first, first[4]) == 11


def test_stream_reads_no_further_than_it_must(sample):
    lines = iter(sample.encode().splitlines(keepends=True))
    next(conllu.stream(lines, "f"))
    assert next(lines) == b"# sent_id = b\n"


def test_damaged_files_give_our_error_or_survive_a_round_trip(sample):
    generator, accepted = random.Random(1), 0
    for _ in range(3000):
        content = bytearray(sample.encode())
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(content))
            content[at : at + generator.randint(0, 3)] = generator.choices(b"\t\n\r #-._019=\xe9\0")
        try:
            sentences = read(content)
        except DataError:
            continue
        accepted += 1
        assert conllu.loads(conllu.dumps(sentences)) == sentences
    assert 100 < accepted < 2900


def test_gzip_is_known_by_its_content(tmp_path, sample):
    path = tmp_path / "any name"
    path.write_bytes(gzip.compress(sample.encode()))
    assert conllu.dumps(conllu.read(path)) == sample
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DataError, match="not a whole gzip file"):
        conllu.read(path)


@pytest.mark.parametrize("order", [range(10), range(11), [1, 10, 0, *range(2, 10)]])
def test_conllu_plus(sample, order):
    def arranged(cells):
        return [[*cells, "MY:NOTE"][i] for i in order]

    header = f"# global.columns = {' '.join(arranged(conllu.COLUMNS)).upper()}\n"
    lines = [line.split("\t") for line in sample.split("\n")]
    body = "\n".join("\t".join(arranged(cells) if cells[1:] else cells) for cells in lines)
    sentences = conllu.loads(header + body)
    assert conllu.dumps(sentences).removeprefix(header) == sample
    assert conllu.line_of(sentences[1], sentences[1][0]) == 16


def test_columns_that_conllu_plus_leaves_out_are_blank():
    [sentence] = read(b"\xef\xbb\xbf# global.columns = FORM UPOS\r\nHi\tINTJ\r\n#\tSYM\r\n\r\n")
    rows = [(word["id"], word["form"], word["upos"], word["head"]) for word in sentence]
    assert rows == [(1, "Hi", "INTJ", None), (2, "#", "SYM", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"ID UPOS\n1\tX\n\n", "line 1: .*FORM"), (b"ID FORM\n1\ta\n2\n\n", "line 3: .*names 2")],
)
def test_faulty_conllu_plus(content, message):
    with pytest.raises(DataError, match=message):
        read(b"# global.columns = " + content)
