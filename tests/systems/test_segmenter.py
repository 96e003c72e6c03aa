"""The segmenter, on the demo's language and on small invented texts."""

import random
import sys
from functools import cache

import numpy as np
import pytest
import torch

from harness.annotation import annotate
from harness.contract import LENDER, Context, HarnessError
from harness.recipes.reading import load_recipe
from harness.recipes.system import SUPPLIED, System
from harness.training.stopping import DevSet
from tests.systems.tiny_graph import encoder_vectors
from ud_systems.segmenter import Segmenter
from ud_systems.segmenter.examples import GoldText
from ud_systems.segmenter.multiword import WordSplitter, collect_rules, rule_of
from ud_systems.segmenter.tagger import Row, WindowTagger
from ud_systems.segmenter.text import sentence_ranges, tidy, token_spans
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import MAX_SENTENCE_WORDS, copy, from_forms, surface_tokens, words
from ud_treebanks.text import paragraphs, raw_text

TRAIN, TEST = demo.gold("demo_big", "train"), demo.gold("demo_big", "test")
QUICK = System(load_recipe("biaffine-chars"), quick=True).stages["tokenizer"]


def trained(train, context=None, **settings):
    stage = QUICK.model_copy(update=settings)
    learner = stage.create(train, context or Context())
    for epoch in range(1, stage.max_epochs + 1):
        learner.train_epoch(train, epoch)
    return learner


@cache
def model():
    return trained(TRAIN, icu=True)


def segment(text, learner=None):
    """Through the harness, which checks that the text is unchanged and the limits are kept."""
    return annotate(QUICK, learner or model(), text, ())


def forms(sentences):
    return [[token["form"] for token in surface_tokens(sentence)] for sentence in sentences]


def invented(vocabulary, stop, misc="_"):
    rng = random.Random(0)
    sentences = [from_forms([*rng.choices(vocabulary, k=6), stop]) for _ in range(60)]
    for word in (word for sentence in sentences for word in sentence):
        word["misc"] = misc
    return sentences


def test_it_finds_tokens_sentences_and_words_and_keeps_the_spacing():
    assert DevSet(QUICK, TEST, 1).score(model()) > 97
    found = segment(raw_text(TEST))
    assert any(isinstance(token["id"], tuple) for sentence in found for token in sentence)
    assert list(paragraphs(conllu.loads(conllu.dumps(found)))) == list(paragraphs(TEST))
    assert ["newdoc" in sentence.metadata for sentence in found[:2]] == [True, False]


@pytest.mark.parametrize("space", "\t\xa0\u2003\u202f\u3000\x0b\x0c\x1c\x85\u2028\u2029\r")
def test_white_space_is_never_a_word(space):
    found = forms(segment(f"{space}El gatul {space} zuku{space}pisu.{space}"))
    assert [form for sentence in found for form in sentence] == ["El", "gatul", "zuku", "pisu", "."]
    assert segment(space) == []


@pytest.mark.parametrize("text", ["a", "İ\0ẞ _ #\u200b😀\u0301", "x" * 4500, "gatul " * 2500])
def test_any_text_is_kept_within_the_limits(text):
    assert segment(text)


def test_what_is_too_long_is_cut():
    text = "a" * 1999 + " " + "b" * 2001 + "\n"
    assert token_spans(text, np.array([c == "\n" for c in text])) == [
        (0, 1999),
        (2000, 4000),
        (4000, 4001),
    ]
    count = MAX_SENTENCE_WORDS
    scores = np.zeros(count, np.float32)
    scores[[10, 399, 700, 899]] = 0.3, 0.2, 0.1, 0.3
    ranges = sentence_ranges(np.arange(count) == count - 1, scores, [2] * count)
    assert list(ranges) == [range(400), range(400, 900), range(900, 1000)]


def test_tokens_may_hold_spaces():
    train = invented(["ba lo", "ki", "mu ta ri", "se"], ".")
    assert forms(segment("ki ba\nlo se mu ta ri ki se .", trained(train))) == [
        ["ki", "ba lo", "se", "mu ta ri", "ki", "se", "."]
    ]


ADDRESSES = [
    "https://www.site.invalid/bako/dilo.html?kiro=3&a=b.#Top",
    "http://site.invalid/wiki/Gatul_(zuku)",
    "www.site.invalid/él",
    "site.org/a.b",
    "bako.dilo+x@mail.site.invalid",
]


def reloaded(learner, folder):
    learner.save(folder)
    return learner.stage.load(folder, Context())


def test_an_address_is_one_token(tmp_path):
    loaded = reloaded(model(), tmp_path)
    for address in ADDRESSES:
        for text in (f"El gatul {address} pisu.", f"El gatul ({address}) pisu.", f"El {address}."):
            assert any(address in sentence for sentence in forms(segment(text, loaded)))


def test_addresses_are_cut_where_training_cut_them(tmp_path):
    pieces = ["ki", "http", "://", "se", ".", "mu", "ba", "@", "lo", ".", "mu", "!"]
    train = [from_forms(pieces) for _ in range(40)]
    for sentence in train:
        for number in (1, 2, 3, 4, 6, 7, 8, 9):
            sentence[number]["misc"] = "SpaceAfter=No"
    loaded = reloaded(trained(train), tmp_path)
    assert forms(segment("ki http://se.mu ba@lo.mu !", loaded)) == [pieces]


def test_chinese_lines_may_break_inside_words():
    train = invented(["天地", "人", "山川水", "日月"], "。", "SpaceAfter=No")
    text = raw_text(train)
    assert "山\n川" in text or "川\n水" in text
    assert forms(segment(text, trained(train))) == forms(train)
    assert tidy("a\r\nb 天\r\n地\r\n \r\n한\n글") == "a b 天地\n한 글\n"


def test_icu_splits_only_a_script_that_training_did_not_see():
    line = "ฉันกินข้าว" * 4
    expected = ["ฉัน", "กิน", "ข้าว"] * 4
    assert forms(segment(f"{line} {line}")) == [expected, expected]
    learner = trained(invented(["ฉันกินข้าว"], "."), icu=True)
    assert forms(segment("ฉันกินข้าว " * 6 + ".", learner)) == [["ฉันกินข้าว"] * 6 + ["."]]


def test_a_known_token_splits_as_on_record_and_a_new_one_by_the_general_rules():
    seen = {"del": "de el", "darlo": "dar lo", "verlo": "ver lo", "solo": "solo"}
    rules = [rule_of(form, parts.split()) for form, parts in seen.items()]
    splitter = WordSplitter(collect_rules(list(seen), rules))

    def readings(form):
        return [" ".join(splitter.words(form, rule)) for rule in splitter.choices(form)]

    assert readings("del") == ["de el"]
    assert readings("comerlo") == ["comerlo", "comer lo"]
    assert (readings("lo"), readings("papel")) == (["lo"], ["papel"])


def test_the_training_text_has_every_token_in_its_place():
    odd = from_forms(["a\xa0 b", "\u2028", "天 地"])
    gold = GoldText([*TRAIN, odd])
    assert [gold.text[start:end] for start, end in gold.spans] == [t.form for t in gold.tokens]
    assert sum(token.ends_sentence for token in gold.tokens) == len(TRAIN) + 1


@pytest.mark.parametrize("count", [1, 350, 351, 400, 401, 1234])
def test_windows_give_each_item_what_one_pass_would(count):
    symbols = {"letter": list("abcdefghi"), "lenders": []}
    tagger = WindowTagger(
        {"letter": 0}, symbols, 4, 0, 0, dilations=(1, 2, 5), recurrent=False
    ).eval()
    row = Row(torch.randint(10, (count, 1)), None, None, None)
    whole = tagger(row, torch.arange(count)[None])[0]
    torch.testing.assert_close(tagger.scan(row, lambda states: states), whole)


def test_it_learns_from_one_word():
    learner = trained([from_forms(["a"])], min_batches=2, max_epochs=1)
    assert [len(words(sentence)) for sentence in segment("a", learner)] == [1]


def test_with_an_encoder_and_borrowing_it_resumes_exactly(tmp_path):
    train = [copy(sentence) for sentence in TRAIN]
    for sentence in train[20:]:
        sentence.metadata[LENDER] = "other"
    context = Context(needs={"encoder": encoder_vectors()})
    learner = trained(train, context, vectors="encoder", encoded_characters=2000)
    assert DevSet(QUICK, TEST, 1).score(learner) > 90
    learner.save(tmp_path)
    loaded = learner.stage.load(tmp_path, context)
    assert segment(raw_text(TEST), loaded) == segment(raw_text(TEST), learner)
    assert loaded.train_epoch(train, 3) == learner.train_epoch(train, 3)


def test_errors_name_their_cause(monkeypatch):
    with pytest.raises(HarnessError, match="must name an encoder"):
        Segmenter(vectors="lm").create(TRAIN, Context(needs={"lm": model()}))
    monkeypatch.setitem(sys.modules, "icu4py", None)
    with pytest.raises(HarnessError, match="needs icu4py"):
        Segmenter(icu=True).fingerprint()


def test_the_recipes():
    system = System(load_recipe("biaffine"), {"tokenizer.epochs": "1"})
    assert system.stages["tokenizer"].max_epochs == 1
    assert system.required(system.running(SUPPLIED["raw"])) == ["encoder", "tokenizer", "parser"]
    assert "tokenizer" not in system.required(system.running(SUPPLIED["official-tokens"]))
    for name in ["treestack", "kirnap17", "pointer", "biaffine-chars"]:
        assert System(load_recipe(name)).stages["tokenizer"] == Segmenter()
    for name in ["treestack-paper", "udpipe"]:
        assert not isinstance(System(load_recipe(name)).stages["tokenizer"], Segmenter)
