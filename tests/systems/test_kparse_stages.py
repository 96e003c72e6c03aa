"""The promises that MorphNet, the language model and both transition parsers make."""

import math
import random
from itertools import pairwise

import pytest
import torch

from harness.contract import Context, HarnessError, Model
from harness.evaluation import check_tree
from tests.systems import tiny
from ud_systems.encoder import Encoder
from ud_systems.morphnet.network import LAST, TAG, analysis, write_analysis
from ud_systems.neural.lemmas import Rule, edit_rule
from ud_systems.transition.noise import swap_tags
from ud_treebanks.conllu import dumps
from ud_treebanks.sentences import blank, copy, from_forms, words

STAGES = {
    "morphnet": tiny.morphnet(),
    "morphnet-rules": tiny.morphnet(lemmas="rules", averaging=True, clip=1),
    "morphnet-marked": tiny.morphnet(ending="mark", context_in_cell=True, initialisation="he"),
    "treestack-frozen": tiny.treestack(features="always"),
    "treestack-tuned": tiny.treestack(**tiny.AIDS),
    "treestack-dynamic": tiny.treestack(oracle="dynamic", buffer_update="chain"),
    "kirnap17": tiny.kirnap17(**tiny.AIDS),
}
each_stage = pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)


def trained(stage, epochs):
    learner = stage.create(tiny.TRAIN, tiny.context())
    for epoch in range(1, epochs + 1):
        learner.train_epoch(tiny.TRAIN, epoch)
    return learner


def predict(stage, model, sentences):
    return model.predict([blank(sentence, stage.reads) for sentence in sentences])


@each_stage
def test_it_learns_and_neither_batching_nor_reloading_changes_a_prediction(stage, tmp_path):
    before = dumps(tiny.TRAIN)
    learner = trained(stage, 14)
    assert dumps(tiny.TRAIN) == before
    column = "upos" if "upos" in stage.writes else "head"
    right = [
        found[column] == gold[column]
        for pair in zip(predict(stage, learner, tiny.TRAIN), tiny.TRAIN, strict=True)
        for found, gold in zip(*map(words, pair), strict=True)
    ]
    assert sum(right) / len(right) > 0.6

    together = dumps(predict(stage, learner, tiny.TEST))
    assert dumps([predict(stage, learner, [sentence])[0] for sentence in tiny.TEST]) == together
    learner.export(tmp_path)
    assert dumps(predict(stage, stage.load(tmp_path, tiny.context()), tiny.TEST)) == together


@each_stage
def test_a_resumed_run_equals_an_uninterrupted_one(stage, tmp_path):
    trained(stage, 1).save(tmp_path)
    resumed, whole = stage.load(tmp_path, tiny.context()), trained(stage, 2)
    resumed.train_epoch(tiny.TRAIN, 2)
    states = [[*model.parameters, *model.average] for model in (resumed, whole)]
    torch.testing.assert_close(*states, rtol=0, atol=0)


@each_stage
def test_bfloat16_computes_nearly_the_same_loss(stage):
    losses = []
    for dtype in ("float32", "bfloat16"):
        learner = stage.model_copy(update={"dtype": dtype}).create(tiny.TRAIN, tiny.context())
        losses.append(learner.train_epoch(tiny.TRAIN[:8], 1))
        assert len(predict(stage, learner, tiny.TEST[:2])) == 2
    assert losses[1] == pytest.approx(losses[0], rel=0.1)


@pytest.mark.parametrize(
    ("flags", "parser", "encoder"),
    [
        ([], "float32", "float32"),
        (["avx512_bf16"], "bfloat16", "bfloat16"),
        (["avx512_bf16", "avx512_vnni"], "bfloat16", "int8"),
        (["avx512_bf16", "avx512_vnni", "amx_bf16"], "float32", "bfloat16"),
    ],
    ids=["emulated", "avx512", "vnni", "amx"],
)
def test_auto_takes_bfloat16_only_where_it_is_faster(monkeypatch, flags, parser, encoder):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(flags, True))
    assert tiny.treestack(dtype="auto").precision("cpu") == parser
    assert tiny.treestack(dtype="bfloat16").precision("cpu") == "bfloat16"
    assert Encoder().precision("cpu") == encoder


@each_stage
def test_odd_sentences_go_through(stage):
    sentences = [from_forms(forms) for forms in (["_"], ["☃" * 2000, "x y"], ["la"] * 300)]
    for sentence in trained(stage, 1).predict(sentences):
        assert check_tree(sentence) is None if "head" in stage.writes else sentence[0]["lemma"]


@each_stage
def test_stopping_on_the_loss_is_refused(stage):
    with pytest.raises(ValueError, match="metric"):
        type(stage)(metric="loss")


def test_nothing_to_train_on_is_an_error():
    with pytest.raises(HarnessError, match="no training sentence"):
        trained(tiny.morphnet(), 0).train_epoch([from_forms(["a"] * 101)], 1)


def test_a_words_context_leaves_the_word_out():
    reader = tiny.context().needs["lm"].network.reader
    first, second = (reader([words(from_forms(["a", middle, "o"]))]) for middle in ("ka", "mi"))
    same = [
        [torch.allclose(a, b) for a, b in zip(*(v.split([12, 10, 10]) for v in pair), strict=True)]
        for pair in zip(first, second, strict=True)
    ]
    assert same == [[True, True, False], [False, True, True], [True, False, True]]


def test_the_language_model_beats_a_uniform_guess():
    learner = trained(tiny.language_model(), 5)
    assert learner.loss(tiny.TEST) < 0.8 * math.log(len(learner.network.forms))


def test_a_corpus_adds_to_the_language_models_text_and_key(tmp_path):
    class Spaces(Model):
        def tokenize(self, text):
            return [from_forms(text.split())]

    corpus = tmp_path / "corpus.txt"
    corpus.write_text("zzz zzz")
    stage = tiny.language_model(corpus=str(corpus))
    assert stage.needs == ("tokenizer",)
    assert "zzz" in stage.symbols(tiny.TRAIN, Context(needs={"tokenizer": Spaces()}))["forms"]
    before = stage.fingerprint()
    corpus.write_text("yyy")
    assert stage.fingerprint() != before


@pytest.mark.parametrize("ending", ["symbol", "mark"])
def test_the_decoder_is_trained_as_it_decodes_one_word_and_step_at_a_time(ending):
    stage, sentence = tiny.morphnet(ending=ending), words(tiny.TRAIN[0])
    network, losses = trained(stage, 1).network, []
    states = network.encode(sentence, [len(sentence)])
    for i, word in enumerate(sentence):
        lower, upper = ((h[[i]], c[[i]]) for h, c in states)
        targets = network.outputs.encode(analysis(stage, word)) + (
            [0] if ending == "symbol" else []
        )
        for previous, target in pairwise([0, *targets]):
            embedded = network.output_embedding.weight[[previous]]
            lower = network.lower.step(network.lower.input(embedded), lower)
            upper = network.upper.step(network.upper.input(lower[0]), upper)
            losses.append(-network.output(upper[0]).log_softmax(1)[0, target])
    torch.testing.assert_close(network.loss([sentence]), torch.stack(losses).mean())


@pytest.mark.parametrize(
    ("outputs", "columns"),
    [
        (
            ["X", TAG + "NOUN", TAG + "N=b", TAG + "VERB", TAG + "C=a", TAG + "N=c"],
            "X NOUN C=a|N=b",
        ),
        ([TAG + "Case=Nom"], "form X Case=Nom"),
        ([TAG + "NOUN", TAG + "Case=Nom" + LAST], "form NOUN Case=Nom"),
        ([" "], "form X _"),
    ],
)
def test_any_decoder_output_becomes_valid_columns(outputs, columns):
    [word] = from_forms(["form"])
    write_analysis(word, outputs)
    assert [word["lemma"], word["upos"], word["feats"]] == columns.split()


@pytest.mark.parametrize(
    ("form", "lemma", "other", "expected"),
    [
        ("Stacked", "stack", "counted", "count"),
        ("gesagt", "sagen", "gemacht", "machen"),
        ("Annas", "Anna", "Otters", "Otter"),
        ("went", "go", "sent", None),
        ("s", "be", "s", "be"),
        ("word", "_", "other", "_"),
    ],
)
def test_edit_rules_restore_their_lemma_and_generalise(form, lemma, other, expected):
    rule = Rule(*edit_rule(form, lemma).split("\t"))
    assert (rule.apply(form), rule.apply(other)) == (lemma, expected)


def test_tag_noise_changes_some_tags_and_leaves_gold_alone():
    gold = [word for sentence in tiny.TRAIN for word in words(copy(sentence))]
    tags = [word["upos"] for word in gold]
    noisy = [word["upos"] for word in swap_tags(gold, 0.3, random.Random(1))]
    assert [word["upos"] for word in gold] == tags
    assert sorted(noisy) == sorted(tags)
    assert 0.1 < sum(a != b for a, b in zip(noisy, tags, strict=True)) / len(tags) < 0.3
