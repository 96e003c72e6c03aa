import json
import random

from harness.evaluation import Rules, evaluate, score
from harness.evaluation.examples import confusions, differences, mistakes
from harness.evaluation.slices import Slices
from tests.harness.evaluation.parses import parse, random_pair
from ud_treebanks.conllu import loads

GOLD = "Owls/2/nsubj hoot/0/root | Their/2/nmod:poss voles/3/nsubj hide/0/root | Hush/0/root"
MISLABELLED = GOLD.replace("nsubj", "obj").replace("nmod:poss", "nmod")
MERGED = "Owls/2/nsubj hoot/0/root Their/5/nmod vo/5/dep les/6/nsubj hide/2/conj | Hush/0/root"


def analyse(system, scoring="conll18"):
    return evaluate(parse(GOLD), parse(system), Rules(scoring))


def counts(evaluation, by):
    return {name: tuple(row) for name, row in Slices(evaluation, by).totals("LAS").items()}


def test_by_relation():
    assert list(counts(analyse(MISLABELLED), "deprel").items()) == [
        ("root", (3, 3, 3)),
        ("nsubj", (0, 2, 0)),
        ("nmod", (1, 1, 1)),
        ("obj", (0, 0, 2)),
    ]


def test_by_arc_length():
    assert counts(analyse(MERGED), "arc_length") == {
        "root": (2, 3, 2),
        "1": (1, 3, 3),
        "2": (0, 0, 1),
        "4-6": (0, 0, 1),
    }


def test_by_sentence_length_goes_by_the_gold_sentence():
    ten = " ".join(["a/0/root", *["a/1/dep"] * 9])
    gold, joined = f"{ten} | {ten} a/1/dep", f"{ten} {' '.join(['a/1/dep'] * 11)}"
    assert counts(evaluate(parse(gold), parse(joined), Rules()), "sentence_length") == {
        "1-10": (10, 10, 10),
        "11-20": (0, 11, 11),
    }


def test_confusions_see_subtypes_only_if_the_scoring_does():
    assert confusions(analyse(MISLABELLED)) == {("nsubj", "obj"): 2}
    with_subtypes = confusions(analyse(MISLABELLED, "attachment"))
    assert with_subtypes == {("nsubj", "obj"): 2, ("nmod:poss", "nmod"): 1}
    assert not confusions(analyse(GOLD))


def test_mistakes_name_every_wrong_word_with_its_places():
    found = {
        (kind["gold"], kind["system"]): kind["examples"] for kind in mistakes(analyse(MERGED), 3)
    }
    assert found == {
        ("nmod", "nmod"): [(1, 1, 1)],
        ("nsubj", None): [(1, 2, 0)],
        ("root", "conj"): [(1, 3, 4)],
        (None, "dep"): [(1, 0, 2)],
        (None, "nsubj"): [(1, 0, 3)],
    }
    [mistake] = mistakes(analyse(MISLABELLED), 1)
    assert mistake == {"gold": "nsubj", "system": "obj", "count": 2, "examples": [(1, 2, 2)]}


def test_with_few_sentences_the_commonest_mistakes_get_the_examples():
    gold = " | ".join(["a/2/nsubj b/0/root"] * 10)
    system = " | ".join(["a/2/amod b/0/root", *["a/2/obj b/0/root"] * 9])
    evaluation = evaluate(parse(gold), parse(system), Rules())
    shown = [[len(kind["examples"]) for kind in mistakes(evaluation, n)] for n in (0, 1, 3, 100)]
    assert shown == [[0, 0], [1, 0], [2, 1], [3, 1]]


def test_differences_hold_three_trees_as_plain_data():
    (found,) = json.loads(json.dumps(differences(analyse(GOLD), analyse(MERGED))))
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
    assert [found["name"] for found in differences(a, b)] == ["sentence 2", "sentence 1"]
    assert [found["name"] for found in differences(a, b, max_words=2)] == ["sentence 1"]
    assert differences(a, a) == []


def test_the_mistakes_add_up_to_the_score():
    rng = random.Random(0)
    for _ in range(30):
        gold, system = map(loads, random_pair(rng))
        evaluation, scores = evaluate(gold, system, Rules()), score(gold, system)
        las = scores["LAS"]
        for side, total in [("gold", las.gold), ("system", las.system)]:
            wrong = sum(kind["count"] for kind in mistakes(evaluation, 0) if kind[side] is not None)
            assert wrong == total - las.correct
