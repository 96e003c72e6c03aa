"""The promises that the pointer and biaffine parsers make."""

import pytest
import torch

from harness.contract import Context
from harness.evaluation import check_tree
from tests.systems import tiny
from tests.systems.tiny_graph import (
    attending_encoder,
    biaffine,
    encoder_vectors,
    fast_pointer,
    pointer,
)
from ud_treebanks.conllu import dumps
from ud_treebanks.sentences import blank, from_forms, words

TRAIN, TEST = tiny.TRAIN[:12], tiny.TEST[:10]
STAGES = {
    "pointer-paper": pointer(batch_size=4),
    "pointer": fast_pointer(),
    "pointer-words": fast_pointer(reader="words", attention="soft", tag_loss=0),
    "pointer-tags": fast_pointer(reader="tags", tag_loss=0),
    "biaffine-chars": biaffine(averaging=True, length_noise=0.2, decay=0.99),
    "biaffine": biaffine(
        vectors="encoder", affix_size=8, whole_vector_dropout=0.1, vector_dropout=0.2
    ),
    "biaffine-large": biaffine(vectors="encoder", pair_size=8, lemma_size=8, read_tokens=True),
    "biaffine-tuned": biaffine(vectors="encoder", tune_encoder=True, averaging=True),
}


def stages(*names):
    names = names or list(STAGES)
    return pytest.mark.parametrize("stage", [STAGES[name] for name in names], ids=names)


def context(stage):
    source = attending_encoder if getattr(stage, "pair_size", 0) else encoder_vectors
    return Context(needs={name: source() for name in stage.needs})


def trained(stage, epochs):
    learner = stage.create(TRAIN, context(stage))
    for epoch in range(1, epochs + 1):
        learner.train_epoch(TRAIN, epoch)
    return learner


def predict(stage, model, sentences):
    return model.predict([blank(sentence, stage.reads) for sentence in sentences])


@stages(*list(STAGES)[1:])
def test_it_fits_a_tiny_set_and_neither_batching_nor_reloading_changes_a_prediction(
    stage, tmp_path
):
    before = dumps(TRAIN)
    learner = trained(stage, 15)
    assert dumps(TRAIN) == before
    pairs = [
        pair
        for sentences in zip(predict(stage, learner, TRAIN), TRAIN, strict=True)
        for pair in zip(*map(words, sentences), strict=True)
    ]
    for column in stage.writes:
        assert sum(found[column] == gold[column] for found, gold in pairs) > 0.8 * len(pairs)

    together = dumps(predict(stage, learner, TEST))
    assert dumps([predict(stage, learner, [sentence])[0] for sentence in TEST]) == together
    learner.export(tmp_path)
    assert dumps(predict(stage, stage.load(tmp_path, context(stage)), TEST)) == together


@stages()
def test_a_resumed_run_equals_an_uninterrupted_one(stage, tmp_path):
    trained(stage, 2).save(tmp_path)
    resumed, whole = stage.load(tmp_path, context(stage)), trained(stage, 3)
    resumed.train_epoch(TRAIN, 3)
    states = [[*model.parameters, *model.average] for model in (resumed, whole)]
    torch.testing.assert_close(*states, rtol=0, atol=0)
    assert getattr(resumed, "clipping", None) == getattr(whole, "clipping", None)


@stages()
def test_bfloat16_computes_nearly_the_same_loss(stage):
    losses = []
    for dtype in ("float32", "bfloat16"):
        learner = stage.model_copy(update={"dtype": dtype}).create(TRAIN, context(stage))
        losses.append(learner.train_epoch(TRAIN, 1))
        assert not any(map(check_tree, predict(stage, learner, TEST[:2])))
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


@stages("pointer", "biaffine", "biaffine-large")
def test_odd_sentences_become_trees(stage):
    odd = (["_"], ["☃" * 5000, "a" * 5000, "x y", "\u200b"], ["la"] * 1000)
    for sentence in trained(stage, 1).predict([from_forms(forms) for forms in odd]):
        assert check_tree(sentence) is None
        assert all((word["head"] == 0) == (word["deprel"] == "root") for word in sentence)


@stages("pointer", "pointer-tags", "biaffine-chars")
def test_one_word_with_no_tags_is_enough_to_train_on(stage):
    [word] = sentence = from_forms(["a"])
    word.update(head=0, deprel="root")
    learner = stage.create([sentence], Context())
    assert learner.train_epoch([sentence], 1) >= 0
    assert not any(map(check_tree, predict(stage, learner, TEST[:2])))
