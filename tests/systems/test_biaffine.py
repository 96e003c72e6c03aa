"""The biaffine parser's parts, against plain versions."""

import random

import pytest
import torch

from harness.contract import Context, HarnessError, Model
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from tests.systems.tiny import TRAIN
from tests.systems.tiny_graph import biaffine, encoder_vectors
from ud_systems.biaffine.network import MAX_DISTANCE, ArcScorer
from ud_systems.neural.directions import BiLSTM, Directions
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.lemmas import Lemmatizer, edit_rule
from ud_treebanks.catalogue import select
from ud_treebanks.sentences import words


def test_arc_scores_equal_those_of_one_pair_at_a_time():
    lengths, scorer = [2, MAX_DISTANCE + 3, 1], ArcScorer(6, 4, dropout=0)
    for parameter in scorer.parameters():
        torch.nn.init.normal_(parameter)
    states = torch.randn(sum(lengths), 6)
    expected = torch.full((sum(lengths), max(lengths) + 1), -torch.inf)
    for sentence, rows in zip(states.split(lengths), expected.split(lengths), strict=True):
        as_word, as_head = scorer.roles(sentence).detach().chunk(2, dim=1)
        for i, query in enumerate(scorer.query(as_word).detach()):
            rows[i, 0] = query[4]
            for j in set(range(len(sentence))) - {i}:
                distance = max(-MAX_DISTANCE, min(MAX_DISTANCE, j - i))
                rows[i, j + 1] = query[:4] @ as_head[j] / 2 + query[5 + MAX_DISTANCE + distance]
    torch.testing.assert_close(scorer(states, lengths), expected, rtol=1e-4, atol=1e-4)


def test_the_bilstm_reads_each_sentence_both_ways():
    lengths, layer, expected = [3, 1, 2], BiLSTM(4, 5), []
    inputs = torch.randn(sum(lengths), 4)

    def run(lstm, rows):
        state = torch.zeros(1, 5), torch.zeros(1, 5)
        return torch.cat([(state := lstm.step(lstm.input(row), state))[0] for row in rows])

    for sentence in inputs.split(lengths):
        forwards, backwards = layer.directions
        both = [run(forwards, sentence), run(backwards, sentence.flip(0)).flip(0)]
        expected.append(torch.cat(both, dim=1))
    found, expected = layer(inputs, Directions(lengths)), torch.cat(expected)
    torch.testing.assert_close(found, expected)
    gradients = (
        torch.autograd.grad(h.square().sum(), [*layer.parameters()]) for h in (found, expected)
    )
    torch.testing.assert_close(*gradients)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(inputs, Directions(lengths)), expected, rtol=0, atol=0.02)


def test_batches_hold_every_sentence_once_and_keep_to_their_limits():
    learner = biaffine(batch_words=12, batch_size=2).create(TRAIN, Context())
    batches = learner.training_batches(TRAIN, random.Random(1))
    assert sorted(id(s[0]) for b in batches for s in b) == sorted(id(words(s)[0]) for s in TRAIN)
    assert all(len(b) == 1 or (len(b) == 2 and sum(map(len, b)) <= 12) for b in batches)
    assert any(len(batch) == 2 for batch in batches)


def test_a_tuned_encoder_learns_at_its_own_rate_and_leaves_the_frozen_one_alone():
    source = encoder_vectors()
    stage = biaffine(vectors="encoder", tune_encoder=True, warm_up=0, batch_words=1000)
    learner = stage.create(TRAIN, Context(needs={"encoder": source}))
    batch, tuned = [words(sentence) for sentence in TRAIN[:3]], learner.network.reader.encoder
    torch.testing.assert_close(tuned(batch), source.vectors(batch, False), rtol=0, atol=0.01)
    learner.train_epoch(TRAIN[:3], 1)
    pairs = zip(tuned.parameters(), source.frozen.transformer.parameters(), strict=True)
    # Adam's first step is as long as the learning rate.
    largest = max((new - old).abs().max().item() for new, old in pairs)
    assert largest == pytest.approx(stage.encoder_learning_rate, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"vectors": "other"}, "must be an encoder"), ({"tune_encoder": True}, "needs `vectors`")],
)
def test_a_wrong_source_of_vectors_is_named(settings, message):
    with pytest.raises(HarnessError, match=message):
        biaffine(**settings).create(TRAIN, Context(needs={"other": Model()}))


def test_the_pool_is_26_training_sets_and_only_xlmr_counts_as_outside():
    pool = System(load_recipe("biaffine")).multi_source.patterns("2.2")
    assert sum(treebank.has_train for treebank in select("2.2", pool)) == 26
    names = ["biaffine", "treestack-xlmr", "biaffine-chars"]
    assert [load_recipe(name).outside_resources for name in names] == [True, True, False]


@pytest.mark.parametrize("rate", [0.05, 0.33, 0.9])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropout, ones = Dropout(rate), torch.ones(100_001, 4)
    output = dropout(ones)
    dropped = (output == 0).float()
    # Each column has its own bits of the random numbers.
    assert dropped.mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    torch.testing.assert_close(dropped.T.corrcoef(), torch.eye(4), rtol=0, atol=0.02)
    assert output.mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(dropout.eval()(ones), ones)


def test_a_forms_candidate_rules_are_all_those_that_fit_it():
    rng = random.Random(0)
    forms = ["".join(rng.choices("abAİΣ", k=rng.randint(1, 5))) for _ in range(300)]
    rules = [edit_rule(form, rng.choice([*forms, "_"])) for form in forms]
    lemmatizer = Lemmatizer(4, rules)
    for form in forms:
        fitting = [i for i, rule in enumerate(lemmatizer.rules) if rule.apply(form)]
        assert lemmatizer.candidates(form) == fitting
