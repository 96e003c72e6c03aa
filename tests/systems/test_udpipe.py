import pytest

from harness.contract import Context, HarnessError
from harness.evaluation import score
from ud_systems.udpipe import MODEL_FILE, Parser, Tagger, Tokenizer
from ud_treebanks import demo
from ud_treebanks.sentences import blank, copy, from_forms, words
from ud_treebanks.text import raw_text

TRAIN, TEST = demo.gold("demo_big", "train"), demo.gold("demo_big", "test")


def fitted(stage, folder):
    stage.fit(TRAIN, [], folder, Context())
    return stage.load(folder, Context())


def test_the_tokenizer_finds_sentences_and_multiword_tokens(tmp_path):
    model = fitted(Tokenizer(epochs=1, options="dimension=16;segment_size=20"), tmp_path)
    sentences = model.tokenize(raw_text(TEST))
    parsed = fitted(Parser(iterations=1, options="hidden_layer=16"), tmp_path).predict(sentences)
    scores = score(TEST, parsed)
    assert scores["Words"].f1 > 95
    assert scores["Sentences"].f1 > 80
    assert any(isinstance(token["id"], tuple) for sentence in parsed for token in sentence)
    assert model.tokenize("") == []


def test_the_tagger_and_parser_learn(tmp_path):
    sentences = [blank(sentence) for sentence in TEST]
    for stage in (Tagger(iterations=2), Parser(iterations=2, options="hidden_layer=32")):
        sentences = fitted(stage, tmp_path).predict(sentences)
    scores = score(TEST, sentences)
    assert scores["UPOS"].f1 > 80
    assert scores["LAS"].f1 > 40


def test_udpipes_own_errors_become_ours(tmp_path):
    with pytest.raises(HarnessError, match=r"UDPipe: .*dimension"):
        fitted(Tokenizer(options="dimension=5"), tmp_path)
    (tmp_path / MODEL_FILE).write_bytes(b"junk")
    with pytest.raises(HarnessError, match="not a UDPipe model"):
        Tagger().load(tmp_path, Context())


def test_what_udpipe_refuses_is_handled(tmp_path):
    train, warnings = list(map(copy, TRAIN[:20])), []
    for word in (word for sentence in train for word in words(sentence)):
        word.update(xpos=f"{word['upos']} common", deprel="_" if word["head"] else "Pred", misc="")
    words(train[0])[0].update(lemma="", feats="")
    words(train[1])[0].update(form="é" * 128)
    words(train[2])[0].update(feats="A=" + "b" * 250)
    next(token for s in train for token in s if isinstance(token["id"], tuple))["upos"] = "X"
    train[3] = from_forms("abc")
    for word, head, deprel in zip(train[3], [3, 0, 2], ["root", "Pred", "_"], strict=True):
        word.update(head=head, deprel=deprel, upos="X", xpos="X common")
    sentences = list(map(blank, train))
    for stage in (Tagger(iterations=1), Parser(iterations=1, options="hidden_layer=4")):
        stage.fit(train, [], tmp_path, Context(warn=warnings.append))
        sentences = stage.load(tmp_path, Context()).predict(sentences)
    found = [word for sentence in sentences for word in words(sentence)]
    assert all(word["xpos"] == f"{word['upos']} common" for word in found)
    assert {word["deprel"] for word in found if not word["head"]} == {"Pred"}
    assert {word["deprel"] for word in found if word["head"]} - {"root"} == {"_"}
    assert "leaves out 2 of the 20" in warnings[0]
    assert "non-projective" in warnings[1]
