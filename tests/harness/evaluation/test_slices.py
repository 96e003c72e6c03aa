"""Each attribute against a plain version of it, and slices against the totals."""

import json
import random
from collections import Counter

import conllu as library
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from udapi.core.document import Document

import harness
from harness.cli import main
from harness.contract import GAVE_UP
from harness.evaluation import Counts, Rules, evaluate, read_valid, structure
from harness.evaluation.slices import Slices
from tests.harness.evaluation.parses import conllu, parse, random_pair, with_deps
from ud_treebanks.conllu import loads
from ud_treebanks.sentences import words

KNOWN = frozenset({"a", "b", "ab"})


def ancestors(word, sentence):
    return [word["head"], *ancestors(sentence[word["head"] - 1], sentence)] if word["head"] else []


def crosses(word, sentence):
    low, high = sorted([word["id"], word["head"]])
    between = sentence[low : high - 1] if word["head"] else []
    return any(word["head"] not in ancestors(other, sentence) for other in between)


def binned(number, *names):
    """The last of the bins that starts at or below the number."""
    return [name for name in names if int(name.rstrip("+").split("-")[0]) <= number][-1]


def arc_length(word, sentence):
    length = abs(word["id"] - word["head"])
    return binned(length, "1", "2", "3", "4-6", "7-10", "11+") if word["head"] else "root"


def depth(word, sentence):
    arcs = len(ancestors(word, sentence))
    return binned(arcs, "1", "2", "3", "4", "5-6", "7+") if arcs else "root"


PLAIN = {
    "deprel": lambda word, _: word["deprel"].split(":")[0],
    "upos": lambda word, _: word["upos"],
    "nonprojective": lambda word, sentence: "yes" if crosses(word, sentence) else "no",
    "punctuation": lambda word, _: "yes" if word["deprel"] == "punct" else "no",
    "unseen": lambda word, _: "no" if word["form"] in KNOWN else "yes",
    "arc_length": arc_length,
    "sentence_length": lambda _, sentence: binned(
        len(sentence), "1-10", "11-20", "21-30", "31-40", "41-50", "51+"
    ),
    "depth": depth,
}


def plain(by, sentences):
    return [PLAIN[by](word, words(each)) for each in sentences for word in words(each)]


def assert_adds_up(evaluation, by):
    slices = Slices(evaluation, by, KNOWN).scores().values()
    for metric, whole in evaluation.scores.items():
        parts = np.array([list(vars(scores[metric]).values()) for scores in slices])
        assert Counts(*parts.sum(axis=0)) == whole, (by, metric)
        assert (parts[:, :1] <= parts[:, 1:]).all()


@pytest.fixture(scope="module")
def pairs():
    rng = random.Random(0)
    return [[loads(with_deps(text, rng)) for text in random_pair(rng)] for _ in range(60)]


@pytest.mark.parametrize("by", PLAIN)
def test_an_attribute_equals_its_plain_version(pairs, by):
    for gold, system in pairs:
        evaluation = evaluate(gold, system, Rules(enhanced=True))
        slices, wanted = Slices(evaluation, by, KNOWN), plain(by, gold)
        assert slices.gold_values() == wanted
        right = Counter(np.array(wanted)[evaluation.correct["LAS"]])
        found = {name: row[:2] for name, row in slices.totals("LAS").items() if row[1]}
        assert found == {name: [right[name], size] for name, size in Counter(wanted).items()}
        assert_adds_up(evaluation, by)


def test_precision_goes_by_the_systems_value_only_where_the_metric_judges_it():
    gold, system = parse("a/2/nsubj b/0/root c/2/obj"), parse("a/3/obj b/0/root c/2/punct")
    slices = harness.score(gold, system, by="deprel")
    assert [slices[name]["LAS"].system for name in ("nsubj", "obj", "punct")] == [0, 1, 1]
    assert [slices[name]["UAS"].system for name in ("nsubj", "obj", "punct")] == [1, 1, 0]
    assert harness.score(gold, system, by="punctuation")["no"]["LAS"] == Counts(1, 3, 3)


def test_each_feature_is_scored_on_its_own(pairs):
    def features(sentences):
        cells = [word["feats"] for sentence in sentences for word in words(sentence)]
        return [dict(item.split("=") for item in cell.split("|") if item != "_") for cell in cells]

    checked = 0
    for gold, system in pairs:
        wanted, found = features(gold), features(system)
        if not any(wanted):
            continue
        evaluation = evaluate(gold, system, Rules())
        aligned = [
            (wanted[g], found[s]) for g, s in enumerate(evaluation.alignment.partners) if s >= 0
        ]
        assert Slices(evaluation, "feature").totals("UFeats") == {
            name: [
                sum(name in ours and ours[name] == theirs.get(name) for ours, theirs in aligned),
                sum(name in each for each in wanted),
                sum(name in each for each in found),
            ]
            for name in {name for each in wanted + found for name in each}
        }
        checked += 1
    assert checked > 20


COMMENTED = """\
# newdoc id = d1
# meta::genre = news
# author = Ann
# s_type = q
1-2\tab\t_\t_\t_\t_\t_\t_\t_\tLang=de
1\ta\t_\t_\t_\t_\t0\troot\t_\t_
2\tb\t_\t_\t_\t_\t1\tdep\t_\tLang=tr

1\tc\t_\t_\t_\t_\t0\troot\t_\t_

# s_type = imp
1\td\t_\t_\t_\t_\t0\troot\t_\tLang=tr|Confidence=0.25

# newdoc
1\te\t_\t_\t_\t_\t0\troot\t_\t_

"""


@pytest.mark.parametrize(
    ("by", "sizes"),
    [
        ("document", {"d1": 4, "document 2": 1}),
        ("meta:genre", {"news": 4, "(none)": 1}),
        ("meta:meta::genre", {"news": 4, "(none)": 1}),
        ("meta:author", {"Ann": 4, "(none)": 1}),
        ("meta:s_type", {"q": 2, "imp": 1, "(none)": 2}),
        ("misc:Lang", {"de": 1, "tr": 2, "(none)": 2}),
    ],
)
def test_comments_and_misc_come_from_gold(by, sizes):
    system = parse("a/0/root b/1/dep | cd/0/root e/1/dep")
    slices = harness.score(loads(COMMENTED), system, by=by)
    assert {name: scores["LAS"].gold for name, scores in slices.items()} == sizes
    assert_adds_up(evaluate(loads(COMMENTED), system, Rules()), by)


@pytest.mark.parametrize("by", ["meta:topic", "feature", "upos", "lemma"])
def test_an_attribute_that_the_data_lacks_gets_a_list_of_those_it_has(by):
    with pytest.raises(harness.HarnessError, match=r"deprel, nonprojective.*meta:genre.*misc:Lang"):
        harness.score(loads(COMMENTED), loads(COMMENTED), by=by)


def test_the_penalties_of_lenient_scoring_are_in_the_slices():
    gold = parse("a/2/nsubj b/0/root | c/2/obj d/0/root")
    system = parse("a/2/nsubj b/0/root | c/0/root d/0/root x/1/dep | y/0/root")
    evaluation = evaluate(gold, system, Rules(enhanced=True, lenient=True))
    for by in ("deprel", "arc_length", "sentence_length"):
        assert_adds_up(evaluation, by)
    scores = harness.score(gold, system, lenient=True, by="deprel")
    assert set(scores) == {"root", "nsubj", "obj"}
    assert not scores["obj"].official
    table = harness.score(gold, system, lenient=True).words
    assert list(table["system_head"].isna()) == list(~table["LAS"]) == [False, False, True, True]


def test_a_sentence_that_was_given_up_on_is_wrong_in_its_gold_slices():
    gold = conllu("a/2/nsubj b/0/root | c/2/obj d/0/root").replace("_\t_\n", "0:root\t_\n")
    system = gold.replace("\n\n1", f"\n\n# {GAVE_UP} = timeout\n1").replace("obj", "dep")
    evaluation = evaluate(loads(gold), loads(system), Rules(enhanced=True))
    assert_adds_up(evaluation, "deprel")
    totals = Slices(evaluation, "deprel").totals("LAS")
    assert totals == {"root": [1, 2, 2], "nsubj": [1, 1, 1], "obj": [0, 1, 1]}
    table = harness.score(loads(gold), loads(system)).words
    assert list(table["system_deprel"].isna()) == [False, False, True, True]


def test_a_cycle_is_cut_at_its_first_word():
    side = read_valid(parse("a/3/x b/4/x c/2/x d/3/x | e/0/x f/0/x"), Rules("attachment"))
    assert structure.depths(side).tolist() == [2, 0, 1, 2, 0, 0]
    assert structure.nonprojective(side).tolist() == [True, *[False] * 5]


@pytest.mark.parametrize("code", ["hu_szeged", "la_perseus", "got_proiel"])
def test_non_projective_arcs_are_those_of_udapi(real_data, code):
    (path,) = real_data.glob(f"ud-treebanks-v2.2/*/{code}-ud-test.conllu")
    document = Document()
    document.from_conllu_string(path.read_text(encoding="utf-8"))
    theirs = [node.is_nonprojective() for node in document.nodes]
    assert any(theirs)
    assert structure.nonprojective(read_valid(path, Rules())).tolist() == theirs


def test_the_word_table_has_the_aligned_words():
    gold = parse("a/2/nsubj b/0/root | c/2/nmod de/3/nsubj f/0/root")
    system = parse("a/2/obj b/0/root c/5/nmod d/5/dep e/6/nsubj f/2/conj")
    system[0][0]["misc"] = "Confidence=0.25"
    table = harness.score(gold, system).words
    assert table[["sentence", "id", "head"]].to_numpy().tolist() == [
        [1, 1, 2], [1, 2, 0], [2, 1, 2], [2, 2, 3], [2, 3, 0],
    ]  # fmt: skip
    # The head of c is not aligned, de has no partner, and the head of f is in another sentence.
    assert table["system_head"].tolist() == [2, 0, pd.NA, pd.NA, pd.NA]
    assert table["system_deprel"].fillna("").tolist() == ["obj", "root", "nmod", "", "conj"]
    assert table["confidence"].fillna(-1).tolist() == [0.25, -1, -1, -1, -1]
    assert table["UAS"].tolist() == [True, True, False, False, False]
    assert table["depth"].tolist() == plain("depth", gold)
    assert table["unseen"].isna().all()


@pytest.mark.parametrize("lenient", [False, True])
def test_the_sentences_of_the_conllu_library_score_as_their_file_does(lenient):
    rng = random.Random(3)
    gold = with_deps(random_pair(rng)[0], rng).replace("\t_\tV\t", "\tx\tV\t")
    assert "Case=Nom" in gold
    scores = harness.score(loads(gold), library.parse(gold), enhanced=True, lenient=lenient)
    assert scores["UFeats"].f1 == scores["ELAS"].f1 == 100
    with pytest.raises(harness.HarnessError, match=r"list of conllu\.TokenList"):
        harness.score(loads(gold), loads(gold)[0])


def test_the_command_gives_each_slice_what_it_gives_the_whole(tmp_path):
    gold, train = tmp_path / "gold.conllu", tmp_path / "train.conllu"
    gold.write_text(conllu("a/2/nsubj b/0/root | a/0/root"))
    train.write_text(conllu("a/_/_"))

    def run(*options):
        return CliRunner().invoke(main, ["score", *map(str, (gold, gold, *options))])

    whole = json.loads(run("--format=json", "--confidence").stdout)
    assert json.loads(run("--format=json", "--confidence", "--by=punctuation").stdout) == {
        "no": whole
    }
    unseen = json.loads(run("--format=json", "--by=unseen", "--train", train).stdout)
    assert {name: rows["LAS"]["gold"] for name, rows in unseen.items()} == {"no": 2, "yes": 1}
    (folder := tmp_path / "documents").mkdir()
    train.rename(folder / "story.conllu")
    assert json.loads(run("--format=json", "--by=unseen", "--train", folder).stdout) == unseen
    assert "--train" in run("--by=unseen").stderr
    assert "deprel: nsubj\nmetric" in run("--by=deprel").stdout
    assert run("--by=deprel", "--format=csv").stdout.startswith("deprel,metric,precision")
