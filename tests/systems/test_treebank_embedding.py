"""The biaffine parser's treebank embedding."""

from harness.contract import TREEBANK, Context
from tests.systems.tiny import TRAIN
from tests.systems.tiny_graph import biaffine
from ud_treebanks.sentences import blank, copy, words


def tagged_as(treebank, tag):
    sentences = [copy(sentence) for sentence in TRAIN]
    for sentence in sentences:
        sentence.metadata[TREEBANK] = treebank
        for word in words(sentence):
            word["xpos"] = tag
    return sentences


def tags(model):
    predicted = model.predict([blank(sentence) for sentence in TRAIN])
    return {word["xpos"] for sentence in predicted for word in words(sentence)}


def test_the_same_text_is_annotated_as_the_named_treebank_has_it(tmp_path):
    stage, train = biaffine(), tagged_as("a", "A") + tagged_as("b", "B")
    learner = stage.create(train, Context())
    for epoch in range(1, 9):
        learner.train_epoch(train, epoch)
    assert train == tagged_as("a", "A") + tagged_as("b", "B")
    learner.export(tmp_path)
    model = stage.load(tmp_path, Context())
    # The vector for text from elsewhere is trained too.
    untrained = stage.create(train, Context())
    assert (model.network.treebank.vectors - untrained.network.treebank.vectors)[
        0
    ].abs().max() > 0.05
    for treebank in "ab":
        model.use_treebank(treebank)
        assert tags(model) == {treebank.upper()}


def test_there_is_none_for_one_treebank_or_when_it_is_always_hidden():
    plain = biaffine().create(TRAIN, Context())
    hidden = biaffine(treebank_dropout=1).create(tagged_as("a", "A"), Context())
    assert plain.network.treebank is hidden.network.treebank is None
