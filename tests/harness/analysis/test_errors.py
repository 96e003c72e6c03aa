import json
import random

from harness.analysis.errors import Analysis
from harness.scoring import score
from tests.harness.scoring.parses import parse, random_pair
from ud_treebanks.conllu import loads

GOLD = "Owls/2/nsubj hoot/0/root | Their/2/nmod:poss voles/3/nsubj hide/0/root | Hush/0/root"
MISLABELLED = GOLD.replace("nsubj", "obj").replace("nmod:poss", "nmod")
MERGED = "Owls/2/nsubj hoot/0/root Their/5/nmod vo/5/dep les/6/nsubj hide/2/conj | Hush/0/root"


def analyse(system, scoring="conll18"):
    return Analysis(parse(GOLD), parse(system), scoring)


def counts(frame):
    return {row[0]: (row.correct, row.gold, row.system) for row in frame.itertuples(index=False)}


def test_by_relation():
    assert list(counts(analyse(MISLABELLED).by_relation()).items()) == [
        ("root", (3, 3, 3)),
        ("nsubj", (0, 2, 0)),
        ("nmod", (1, 1, 1)),
        ("obj", (0, 0, 2)),
    ]


def test_by_arc_length():
    found = counts(analyse(MERGED).by_arc_length())
    assert {length: row for length, row in found.items() if any(row)} == {
        "root": (2, 3, 2),
        "1": (1, 3, 3),
        "2": (0, 0, 1),
        "4-6": (0, 0, 1),
    }


def test_by_sentence_length_goes_by_the_gold_sentence():
    ten = " ".join(["a/0/root", *["a/1/dep"] * 9])
    gold, joined = f"{ten} | {ten} a/1/dep", f"{ten} {' '.join(['a/1/dep'] * 11)}"
    found = counts(Analysis(parse(gold), parse(joined)).by_sentence_length())
    assert {length: row for length, row in found.items() if any(row)} == {
        "1-10": (10, 10, 10),
        "11-20": (0, 11, 11),
    }


def test_confusions_see_subtypes_only_if_the_scoring_does():
    assert analyse(MISLABELLED).confusions().to_numpy().tolist() == [["nsubj", "obj", 2]]
    assert analyse(MISLABELLED, "attachment").confusions().to_numpy().tolist() == [
        ["nsubj", "obj", 2],
        ["nmod:poss", "nmod", 1],
    ]
    assert list(analyse(GOLD).confusions()) == ["gold", "system", "count"]


def test_mistakes_name_every_wrong_word_with_its_places():
    found = {(it["gold"], it["system"]): it["examples"] for it in analyse(MERGED).mistakes(3)}
    assert found == {
        ("nmod", "nmod"): [(1, 1, 1)],
        ("nsubj", None): [(1, 2, 0)],
        ("root", "conj"): [(1, 3, 4)],
        (None, "dep"): [(1, 0, 2)],
        (None, "nsubj"): [(1, 0, 3)],
    }
    [mistake] = analyse(MISLABELLED).mistakes(1)
    assert mistake == {"gold": "nsubj", "system": "obj", "count": 2, "examples": [(1, 2, 2)]}


def test_with_few_sentences_the_commonest_mistakes_get_the_examples():
    gold = " | ".join(["a/2/nsubj b/0/root"] * 10)
    system = " | ".join(["a/2/amod b/0/root", *["a/2/obj b/0/root"] * 9])
    analysis = Analysis(parse(gold), parse(system))
    shown = [[len(it["examples"]) for it in analysis.mistakes(n)] for n in (0, 1, 3, 100)]
    assert shown == [[0, 0], [1, 0], [2, 1], [3, 1]]


def test_differences_hold_three_trees_as_plain_data():
    (found,) = json.loads(json.dumps(analyse(GOLD).differences(analyse(MERGED))))
    assert found["name"] == "sentence 2"
    assert found["a"] == found["gold"]
    assert [(word["form"], word["head"], word["correct"]) for word in found["b"]] == [
        ("Their", 3, False),
        ("vo", 3, False),
        ("les", 4, False),
        ("hide", None, False),
    ]


def test_differences_come_widest_gap_first():
    a, b = analyse(MERGED), analyse(GOLD.replace("Owls/2/nsubj", "Owls/2/obj"))
    assert [found["name"] for found in a.differences(b)] == ["sentence 2", "sentence 1"]
    assert [found["name"] for found in a.differences(b, max_words=2)] == ["sentence 1"]
    assert a.differences(a) == []


def test_the_breakdowns_add_up_to_las():
    rng = random.Random(0)
    for _ in range(50):
        gold, system = map(loads, random_pair(rng))
        analysis, las = Analysis(gold, system), score(gold, system)["LAS"]
        frames = analysis.by_relation(), analysis.by_arc_length(), analysis.by_sentence_length()
        for frame in frames:
            totals = frame[["correct", "gold", "system"]].sum().tolist()
            assert totals == [las.correct, las.gold, las.system]
            assert frame["precision"].max() <= 100
        assert analysis.scores["LAS"] == las
        for side, total in [("gold", las.gold), ("system", las.system)]:
            wrong = sum(it["count"] for it in analysis.mistakes(0) if it[side] is not None)
            assert wrong == total - las.correct
