"""Partly annotated training and dev files."""

import re

import pytest

from harness.contract import HarnessError, Model
from harness.training.examples import read_examples
from harness.training.gaps import find_gaps
from harness.training.stopping import DevSet
from ud_systems.biaffine import Biaffine
from ud_systems.kirnap17 import FeatureParser
from ud_systems.udpipe import Tagger, Tokenizer
from ud_treebanks import conllu
from ud_treebanks.fetch import DataFile
from ud_treebanks.files import blob_id

COLUMNS = Biaffine.writes
WHOLE = ["ta DET D _ 2 det", "bako NOUN N Case=Nom 3 nsubj", "sar VERB V _ 0 root"]


def sentence(**changes):
    """Three words, with `column="a b c"` in place of that column's values."""
    rows = [dict(zip(COLUMNS, row.split(), strict=True)) for row in WHOLE]
    for column, values in changes.items():
        for row, value in zip(rows, values.split(" "), strict=True):
            row[column] = value
    lines = ["\t".join([str(i), "w", *row.values(), "_", "_"]) for i, row in enumerate(rows, 1)]
    return "\n".join(lines) + "\n\n"


@pytest.fixture
def read(tmp_path):
    def read(stage, *texts):
        path, warnings = tmp_path / "train.conllu", []
        path.write_text("".join(texts))
        return read_examples(
            [DataFile(path, blob_id(path), True)], stage, warnings.append
        ), warnings

    return read


def gaps(sentences):
    return [[c for word in s for c in COLUMNS if word[c] is None] for s in sentences]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"head": "2 _ 0"}, ["head"]),
        ({"head": "_ _ _"}, ["head"] * 3),
        ({"deprel": "det _ root"}, ["deprel"]),
        ({"upos": "DET  VERB"}, ["upos"]),
        ({"lemma": "_ _ _"}, ["lemma"] * 3),
        ({"xpos": "_ _ _"}, ["xpos"] * 3),
        ({"upos": "_ NOUN VERB", "lemma": "_ bako _"}, ["lemma", "upos", "feats"]),
        ({"lemma": "_ bako _", "xpos": "D _ V", "feats": "_ _ _"}, []),
    ],
)
def test_a_stage_that_learns_from_gaps_is_shown_them(read, changes, expected):
    sentences, warnings = read(Biaffine(), sentence(), sentence(**changes))
    assert gaps(sentences) == [[], expected]
    assert len(warnings) == bool(expected)


def test_a_column_that_is_never_or_seldom_filled_has_no_gaps(read):
    bare = {"lemma": "_ _ _", "upos": "_ _ _", "feats": "_ _ _", "deprel": "_ _ _"}
    texts = sentence(**bare, xpos="_ N _"), sentence(**bare, xpos="_ _ _")
    sentences, warnings = read(Biaffine(), *texts)
    assert (conllu.dumps(sentences), gaps(sentences), warnings) == ("".join(texts), [[], []], [])


@pytest.mark.parametrize(
    ("stage", "kept", "said"),
    [
        (Tokenizer(), [1, 5, 9, 13], None),
        (
            Tagger(),
            [1, 5],
            "line 9: .*UPOS on 4, LEMMA on 3, XPOS on 3, FEATS on 4 of 12 words.* 2 of the 4",
        ),
        (FeatureParser(), [1], "line 6: .* 3 of the 4"),
        (FeatureParser(train_on="predicted"), [1, 9], r"line 6: .*\(HEAD on 4, DEPREL on 3 of"),
        (Biaffine(), [1, 5, 9], "line 6: .* uses the rest"),
    ],
)
def test_each_stage_gets_the_sentences_that_it_can_use(read, stage, kept, said):
    raw = sentence(**dict.fromkeys(COLUMNS, "_ _ _"))
    texts = sentence(), sentence(head="2 _ 0"), sentence(upos="_ NOUN VERB"), raw
    sentences, warnings = read(stage, *texts)
    assert [conllu.line_of(s) for s in sentences] == kept
    assert [bool(re.search(f"train.conllu {said}", w)) for w in warnings] == (
        [True] if said else []
    )


@pytest.mark.parametrize(
    ("stage", "heads", "message"),
    [
        (Biaffine(), ["2 3 0", "2 1 _"], "line 5: cycle through words 1 and 2"),
        (Biaffine(), ["2 3 0", "0 _ 0"], "line 5: 2 roots"),
        (Biaffine(), ["_ _ _"], "line 1: HEAD is _"),
        (FeatureParser(), ["2 _ 0"], "line 2: .* none is whole"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(read, stage, heads, message):
    with pytest.raises(HarnessError, match=message):
        read(stage, *(sentence(head=some) for some in heads))


@pytest.mark.parametrize(
    ("metric", "expected"), [("UAS", 50), ("LAS", 200 / 3), ("exact", 200 / 3)]
)
def test_a_dev_word_is_judged_on_what_is_annotated(read, metric, expected):
    class Fixed(Model):
        def predict(self, sentences):
            return conllu.loads(sentence(head="3 3 0"))

    stage = Biaffine(metric=metric)
    dev, _ = read(stage, sentence(head="2 _ 0", deprel="det nsubj _", upos="DET _ VERB"))
    assert DevSet(stage, dev, 1).score(Fixed()) == pytest.approx(expected)


def test_only_a_tokenizer_is_warned_of_a_text_that_the_words_do_not_spell(read):
    texts = ["# text = w wx\n" + sentence()] * 3
    [warning] = read(Tokenizer(), *texts)[1]
    assert re.search(r"train\.conllu.*SpaceAfter", warning)
    assert read(Biaffine(), *texts)[1] == []


@pytest.mark.parametrize("code", ["ug_udt", "fr_spoken", "ko_gsd", "sv_lines"])
def test_the_stray_blanks_of_real_treebanks_are_no_gaps(real_data, code):
    [path] = real_data.glob(f"ud-treebanks-v2.2/*/{code}-ud-dev.conllu")
    assert not find_gaps(conllu.read(path), COLUMNS)
