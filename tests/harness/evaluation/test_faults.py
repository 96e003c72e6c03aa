"""Each kind of invalid input, attachment scoring, and counts by sentence."""

import itertools
import unicodedata

import numpy as np
import pytest
from conllu import TokenList

import harness
from harness.errors import HarnessError
from harness.evaluation import Counts, check_tree, score
from harness.evaluation.columns import SPACES
from tests.harness.evaluation.parses import conllu, parse
from ud_treebanks.conllu import loads
from ud_treebanks.sentences import from_forms

GOLD = "Owls/2/nsubj hoot/0/root | Their/2/nmod:poss voles/3/nsubj hide/0/root | Hush/0/root"


def refusal(system, gold=GOLD, scoring="conll18"):
    with pytest.raises(HarnessError) as error:
        score(parse(gold), parse(system) if isinstance(system, str) else system, scoring)
    return str(error.value)


def with_heads(heads):
    sentence = from_forms("w" * len(heads))
    for word, head in zip(sentence, heads, strict=True):
        word["head"] = head
    return sentence


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hide/0", "hide/1", "line 4, sentence 2: cycle through words 1, 2 and 3"),
        ("voles/3", "voles/2", "line 5, sentence 2: word 2 is its own head"),
        ("voles/3", "voles/0", "line 6, sentence 2: 2 roots (words 2 and 3)"),
        ("voles/3", "voles/_", "line 5, sentence 2: HEAD is _ (not parsed)"),
        ("voles", "moles", "line 5, sentence 2: the texts differ; the system has U+006D 'm' where"),
        ("voles", "vles", "line 5, sentence 2: the texts differ; the system lacks U+006F 'o'"),
        (
            "voles",
            "vo\u200bles",
            "line 5, sentence 2: the texts differ; the system has an extra U+200B",
        ),
        ("Their", "their", "line 4, sentence 2: the texts differ only by letter case"),
        (
            "Owls/2/nsubj hoot/0/root | ",
            "",
            "line 1, sentence 1: the texts differ; the system skips",
        ),
        ("Hush", "Hu", "line 8, sentence 3: the system ends early"),
        ("Hush/0/root", "Hush/0/root | So/0/root", "line 10, sentence 4: the system goes on after"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message):
    assert refusal(GOLD.replace(old, new)).startswith(f"system {message}")


def test_a_fault_in_gold_is_blamed_on_gold():
    assert refusal(GOLD, gold=GOLD.replace("voles/3", "voles/0")).startswith("gold line 6")


def test_several_bad_trees_are_counted():
    assert "2 sentences in all are not trees" in refusal(GOLD.replace("/2/", "/0/"))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("head", -1, "HEAD -1 in a 2-word sentence"),
        ("head", 3, "HEAD 3 in a 2-word sentence"),
        ("head", "2", "HEAD '2' is not an integer"),
        ("id", 0, "ID 0, expected 1"),
        ("id", (2, "-", 3), "2-3 does not stand just before its own words"),
        ("form", "", "FORM is empty"),
        ("form", "\u3000", "FORM holds only whitespace (U+3000)"),
    ],
)
def test_faults_that_no_reader_has_screened(column, value, message):
    system = [TokenList(list(sentence)) for sentence in parse(GOLD)]
    system[0][0][column] = value
    assert refusal(system).startswith("system, sentence 1: ")
    assert message in refusal(system)


def test_empty_sentences_and_unknown_scorings_are_refused():
    assert "sentence 4: the sentence ends early" in refusal([*parse(GOLD), TokenList([])])
    assert "choose conll18 or attachment" in refusal(GOLD, scoring="conll17")


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_check_tree_accepts_as_many_trees_as_cayley_counted(size):
    every = itertools.product(range(size + 1), repeat=size)
    assert sum(check_tree(with_heads(heads)) is None for heads in every) == size ** (size - 1)


def test_check_tree_takes_numpy_heads_and_keeps_its_message_short():
    assert check_tree(with_heads(np.arange(5000))) is None
    assert check_tree(with_heads([0] * 50)).endswith("8, 9 and 41 more)")


def test_the_ignored_spaces_are_category_zs():
    everything = "".join(map(chr, range(0x10000)))
    assert SPACES.findall(everything) == [c for c in everything if unicodedata.category(c) == "Zs"]


def test_counts_are_filed_under_gold_sentences():
    merged = "Owls/2/nsubj hoot/0/root Their/5/nmod vo/5/dep les/6/nsubj hide/2/conj | Hush/0/root"
    rows = score(parse(GOLD), parse(merged)).by_sentence
    assert rows["LAS"].tolist() == [[2, 2, 2], [0, 3, 4], [1, 1, 1]]
    assert rows["Words"].tolist() == [[2, 2, 2], [2, 3, 4], [1, 1, 1]]
    assert rows["Sentences"].tolist() == [[0, 1, 1], [0, 1, 0], [1, 1, 1]]


def test_attachment_counts_subtypes_punctuation_and_non_trees():
    gold = GOLD + " !/1/punct"
    system = gold.replace("nmod:poss", "nmod").replace("!/1", "!/0").replace("hoot/0", "hoot/1")
    scores = score(parse(gold), parse(system), "attachment")
    assert dict(scores) == {"LA": Counts(6, 7, 7), "UAS": Counts(5, 7, 7), "LAS": Counts(4, 7, 7)}
    assert scores.non_trees == 2


def test_attachment_ignores_multiword_lines():
    gold = loads("1-2\tOwl's" + "\t_" * 8 + "\n" + conllu(GOLD))
    assert score(gold, parse(GOLD), "attachment")["LAS"].f1 == 100


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("voles", "moles", "line 5, sentence 2: the system has word 2 'moles' where gold has"),
        (
            " | Hush",
            " Hush",
            "line 7, sentence 2: the system has word 4 'Hush' where gold has word 1",
        ),
        (" | Hush/0/root", "", "line 6, sentence 2: the system ends early"),
        ("Hush/0/root", "Hush/0/root now/1/dep", "line 9, sentence 3: the system goes on"),
        ("voles/3", "voles/_", "line 5, sentence 2: HEAD is _"),
    ],
)
def test_attachment_needs_the_gold_words_all_parsed(old, new, message):
    assert refusal(GOLD.replace(old, new), scoring="attachment").startswith(f"system {message}")


def test_ud_1_labels_draw_a_warning_only_where_they_distort_a_metric(tmp_path, caplog):
    path = tmp_path / "old.conllu"
    path.write_text(conllu(GOLD.replace("nsubj", "nsubjpass")))
    harness.score(path, path, scoring="attachment")
    assert not caplog.text
    harness.score(path, path)
    assert "CLAS, MLAS and BLEX leave out ('nsubjpass' on 2 of 6 words)" in caplog.text


def test_relations_of_another_scheme_that_the_official_metrics_merge_get_a_note():
    gold, system = (parse(GOLD.replace("nsubj", label)) for label in ("comp:obj", "comp:obl"))
    (note,) = score(gold, system).notes
    assert "comp:obj and comp:obl both count as comp" in note
    assert not score(gold, system, "attachment").notes
    assert not score(parse(GOLD), parse(GOLD.replace("nmod:poss", "nmod"))).notes
