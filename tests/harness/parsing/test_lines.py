import io

from harness.parsing.lines import tokenize_lines
from harness.parsing.reading import Text
from ud_treebanks import conllu
from ud_treebanks.sentences import from_forms

SPLIT = "# global.columns = ID FORM\n1\tVa\n2\t.\n\n1-2\tdel\n1\tde\n2\tel\n3\tsan tos\n\n"


def test_multiword_tokens_are_renumbered_and_have_their_words_range():
    text = Text(io.BytesIO(b"\r\nVa.del  san\t tos\r\n"), "input", offsets=True)
    [sentence] = tokenize_lines(list(text.lines()), lambda text: conllu.loads(SPLIT))
    text.place(sentence)
    assert [(row["id"], row["form"], row["misc"]) for row in sentence] == [
        (1, "Va", "SpaceAfter=No|TokenRange=2:4"),
        (2, ".", "SpaceAfter=No|TokenRange=4:5"),
        ((3, "-", 4), "del", "TokenRange=5:8"),
        (3, "de", "_"),
        (4, "el", "_"),
        (5, "san tos", "TokenRange=10:18"),
    ]


def test_a_token_never_spans_lines():
    sentences = tokenize_lines(["a b", "c"], lambda text: [from_forms([" ".join(text.split())])])
    assert [[word["form"] for word in sentence] for sentence in sentences] == [["a b"], ["c"]]
