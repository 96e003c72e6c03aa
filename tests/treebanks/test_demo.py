import hashlib

from ud_treebanks import conllu, demo
from ud_treebanks.catalogue import catalogue, parent
from ud_treebanks.fetch import Library, read_files
from ud_treebanks.relations import UNIVERSAL, universal
from ud_treebanks.sentences import words
from ud_treebanks.text import raw_text

DEMO = catalogue("demo")


def test_one_treebank_for_each_path_of_the_protocol():
    assert {code: (treebank.has_train, treebank.has_dev) for code, treebank in DEMO.items()} == {
        "demo_big": (True, True),
        "demo_small": (True, False),
        "demo_none": (False, False),
    }
    assert parent(DEMO["demo_none"], DEMO).code == "demo_big"
    assert all("synthetic" in treebank.language for treebank in DEMO.values())


def test_every_sentence_is_a_tree():
    for code, splits in demo.SIZES.items():
        for sentence in (sentence for split in splits for sentence in demo.gold(code, split)):
            heads = {word["id"]: word["head"] for word in words(sentence)}
            assert list(heads.values()).count(0) == 1
            for word in heads:
                for _ in heads:
                    word = heads.get(word, 0)
                assert word == 0
            assert all(universal(word["deprel"]) in UNIVERSAL for word in words(sentence))


def test_it_has_what_real_treebanks_have():
    train = demo.gold("demo_big", "train")
    content = conllu.dumps(train)
    for piece in ("# synthetic", "# newpar", "\tdal\t", "SpaceAfter=No", "nmod:poss", "Case=Acc"):
        assert piece in content
    arcs = [[sorted((w["id"], w["head"])) for w in words(sentence)] for sentence in train]
    crossing = sum(any(a < c < b < d for a, b in tree for c, d in tree) for tree in arcs)
    assert 5 < crossing < 40
    seen = {(word["form"], word["upos"]) for sentence in train for word in words(sentence)}
    assert any(upos == "NOUN" and (form, "VERB") in seen for form, upos in seen)
    test = demo.gold("demo_big", "test")
    assert any((w["form"], w["upos"]) not in seen for sentence in test for w in words(sentence))


def test_official_input_spells_the_test_text_with_errors_and_no_trees(tmp_path):
    library = Library(tmp_path)
    gold = read_files(library.files(DEMO["demo_big"], "test"))
    given = conllu.read(library.official_input(DEMO["demo_big"]).path)
    assert raw_text(given) == raw_text(gold) and len(given) < len(gold)
    ours, theirs = ([w for sentence in side for w in words(sentence)] for side in (given, gold))
    assert {(word["head"], word["deprel"]) for word in ours} == {(None, "_")}
    assert 0 < sum(a["upos"] != b["upos"] for a, b in zip(ours, theirs, strict=True)) < 40


def test_it_is_the_same_everywhere_and_repairs_itself(tmp_path):
    [file] = Library(tmp_path).files(DEMO["demo_big"], "train")
    file.path.write_text("damaged")
    assert Library(tmp_path).files(DEMO["demo_big"], "train") == [file]
    assert (
        hashlib.sha1(file.path.read_bytes()).hexdigest()
        == "c635e76d5b72a99fc37f480efda7813341b731c1"
    )
