"""The biaffine parser's confidences and constraints, and what `biaffine-large` adds."""

from functools import cache
from itertools import product

import pytest
import torch

from harness.contract import Context
from harness.evaluation import check_tree
from tests.systems.tiny import TEST, TRAIN
from tests.systems.tiny_graph import attending_encoder, biaffine
from ud_systems.biaffine.attention import Pairs
from ud_systems.biaffine.confidence import Calibration, arc_marginals, evidence
from ud_systems.biaffine.lexicon import LemmaLexicon, lexicon_symbols
from ud_systems.encoder.splitting import REACH
from ud_systems.segmenter.examples import collect_symbols
from ud_systems.segmenter.multiword import WordSplitter
from ud_treebanks import conllu
from ud_treebanks.sentences import blank, from_forms, words

COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel")


def sentence(*rows):
    """From rows of a form and `COLUMNS`."""
    made = from_forms(row.split()[0] for row in rows)
    for word, row in zip(made, rows, strict=True):
        word.update(zip(COLUMNS, row.split()[1:], strict=True))
        word["head"] = int(word["head"])
    return made


def trained(train, epochs, context=None, **settings):
    learner = biaffine(**settings).create(train, context or Context())
    for epoch in range(1, epochs + 1):
        learner.train_epoch(train, epoch)
    return learner


def test_marginals_equal_sums_over_all_trees():
    torch.manual_seed(0)
    lengths = [4, 1, 3]
    scores, expected = torch.full((8, 5), -torch.inf), torch.zeros(8, 5).double()
    for size, own, sums in zip(
        lengths, scores.split(lengths), expected.split(lengths), strict=True
    ):
        own[:, : size + 1] = torch.randn(size, size + 1) * 2
        own[range(size), range(1, size + 1)] = -torch.inf
        for heads in product(range(size + 1), repeat=size):
            if not check_tree(sentence(*(f"w w X X _ {head} dep" for head in heads))):
                sums[range(size), heads] += own[range(size), heads].sum().exp()
        sums /= sums[0].sum()
    torch.testing.assert_close(arc_marginals(scores, lengths), expected, rtol=0, atol=1e-5)


def test_calibration_finds_the_true_odds():
    torch.manual_seed(0)
    features = torch.stack([torch.randn(20_000) * 4, torch.ones(20_000)], 1).double()
    true = (features[:, 0] / 2 - 1).sigmoid()
    calibration = Calibration({})
    calibration.fit("confidence", features, (torch.rand(20_000) < true).tolist())
    assert calibration("confidence", features) == pytest.approx(true.tolist(), abs=0.02)


def test_a_calibrated_model_is_as_sure_as_it_is_right(tmp_path):
    learner = trained(TRAIN[:6], 3)
    learner.export(tmp_path)
    assert not learner.stage.load(tmp_path, Context()).calibrated
    learner.stage.calibrate(tmp_path, [(learner, TEST)])
    model = learner.stage.load(tmp_path, Context())
    found = [word for s in model.predict([blank(s) for s in TEST]) for word in words(s)]
    pairs = list(zip(found, (word for s in TEST for word in words(s)), strict=True))
    for name, columns in [("confidence", ("head", "deprel")), ("tag_confidence", ("upos",))]:
        right = sum(all(word[c] == gold[c] for c in columns) for word, gold in pairs)
        assert 0 < right < len(pairs) and model.calibrated
        assert sum(word[name] for word in found) == pytest.approx(right, abs=3)


#: The last word is mostly a noun under the verb, and at times an adjective under the subject.
START = ("ta ta PRON P Case=Nom 2 nsubj", "saret sar VERB V Tense=Past 0 root")
USUAL, RARE = "fenos feno NOUN N Number=Plur 2 obj", "fenos fen ADJ A Degree=Pos 1 amod"


@cache
def ambiguous(lemma_size):
    return trained(
        [sentence(*START, last) for last in [USUAL] * 9 + [RARE] * 3], 25, lemma_size=lemma_size
    )


@pytest.mark.parametrize("lemma_size", [0, 8])
@pytest.mark.parametrize(
    ("column", "following"),
    [(None, COLUMNS), ("head", ["deprel"]), ("upos", COLUMNS)]
    + [(column, COLUMNS[:4]) for column in ("lemma", "xpos", "feats")]
    + [("deprel", COLUMNS)],
)
def test_the_gaps_follow_what_is_given(column, following, lemma_size):
    expected = sentence(*START, RARE if column else USUAL)
    given = blank(expected)
    for word in given:
        word.update(dict.fromkeys(COLUMNS))
    if column:
        given[2][column] = expected[2][column]
    [filled] = ambiguous(lemma_size).fill_gaps([given])
    assert [filled[2][c] for c in following] == [expected[2][c] for c in following]
    assert check_tree(filled) is None


def test_values_that_training_never_had_are_kept():
    given = sentence("a b NEW N New=Yes 0 new", "c d NEW N New=Yes 0 new")
    given[0].update(head=None, feats=None, lemma=None)
    given[1].update(head=None, upos=None, deprel=None)
    [filled] = ambiguous(0).fill_gaps([given])
    assert [(w["head"], w["deprel"]) for w in filled] == [(2, "new"), (0, "root")]
    assert (filled[0]["upos"], filled[1]["feats"]) == ("NEW", "New=Yes")


def test_an_arc_is_scored_by_the_attention_of_its_two_words():
    lengths, module = [2, REACH + 3], Pairs(3, 4, 5, 6).eval()
    torch.nn.init.normal_(module.query.weight)
    states, expected = torch.randn(sum(lengths), 5), torch.zeros(sum(lengths), max(lengths) + 1)
    attention = {
        (start + i, start + j): (j, torch.randn(3))
        for start, size in zip((0, 2), lengths, strict=True)
        for i, j in product(range(size), repeat=2)
        if abs(i - j) <= REACH
    }
    for (word, head), (place, outward) in attention.items():
        both = module.both_ways(outward)[:4] + module.both_ways(attention[head, word][1])[4:]
        expected[word, place + 1] = both.relu() @ module.query(states[word]) / 2
    found = module(torch.stack([values for _, values in attention.values()]), states, lengths)[0]
    torch.testing.assert_close(found, expected)


def test_a_training_word_has_the_features_that_it_would_have_as_a_new_one():
    rows = ["evler ev", "evde ev", "evler ev", "kitabı kitap"]
    train = [
        sentence(f"{row} NOUN N _ 0 root", f"{i} {i} X X _ 1 dep") for i, row in enumerate(rows)
    ]

    def features(sentences, own):
        lemmas, found = LemmaLexicon(lexicon_symbols(sentences), []).candidates("evler", own)
        return dict(zip(lemmas, found.tolist(), strict=True))

    assert features(train, "ev") == features(train[1:], None)
    assert {"kitap", "kitab"} <= {
        *LemmaLexicon(lexicon_symbols(train), []).candidates("kitabın", None)[0]
    }


def formless(token, first, second):
    blanks = "\t_" * 8
    return conllu.loads(
        f"1-2\t{token}{blanks}\n"
        f"1\t_\t{first}\tNOUN\t_\t_\t0\troot\t_\t_\n2\t_\t{second}\tADP\t_\t_\t1\tcase\t_\t_\n\n"
    )[0]


def test_words_without_forms_are_found_and_read_through_their_token():
    stems, endings = ("ba", "kedi", "lom", "turu", "sif"), {"ca": "co", "war": "war"}
    train = [formless(stem + end, stem, lemma) for stem in stems for end, lemma in endings.items()]
    splitter = WordSplitter(collect_symbols(train, blank_words=True))
    assert ["_", "_"] in [splitter.words("gemaca", rule) for rule in splitter.choices("gemaca")]
    context = Context(needs={"encoder": attending_encoder()})
    settings = {"pair_size": 4, "lemma_size": 8, "read_tokens": True, "vectors": "encoder"}
    [found] = trained(train, 30, context, **settings).predict([blank(formless("gemaca", "_", "_"))])
    assert [(word["form"], word["lemma"]) for word in words(found)] == [("_", "gema"), ("_", "co")]


def ensemble(epochs, **settings):
    context = Context(needs={"encoder": attending_encoder()})
    return trained(TRAIN, epochs, context, members=3, pair_size=4, vectors="encoder", **settings)


@pytest.mark.parametrize("lemma_size", [0, 8])
def test_an_ensemble_has_the_mean_of_its_members_logits(lemma_size):
    network, batch = ensemble(1, lemma_size=lemma_size).network, list(map(words, TEST[:3]))
    assert [bool(member.pairs) for member in network.members] == [True, False, True]

    def logits(scorer):
        scores = scorer.score(batch)
        lemmas = network.tagger.lemmatizer.choices(scores.tagging[1], batch[0][1])
        lemmas = torch.tensor([logit for _, logit in sorted(lemmas.items())])
        labels = scorer.label(scores, [0, 1], [2, 0])
        return [scores.arcs, labels, *network.tagger(scores.tagging), lemmas]

    each = list(map(logits, network.members))
    assert not torch.allclose(each[0][1], each[2][1], atol=0.01)
    expected = [sum(parts) / 3 for parts in zip(*each, strict=True)]
    torch.testing.assert_close(logits(network), expected)


def test_an_ensemble_resumes_as_it_would_have_gone_on(tmp_path):
    learner = ensemble(1, pair_dropout=0.5, averaging=True)
    learner.save(tmp_path)
    resumed = learner.stage.load(tmp_path, learner.context)
    assert resumed.train_epoch(TRAIN, 2) == learner.train_epoch(TRAIN, 2)
    assert resumed.probabilities(TEST) == learner.probabilities(TEST)


def test_the_attention_is_dropped_in_training_alone():
    member, batch = ensemble(0, pair_dropout=0.25).network.members[0], [words(TRAIN[0])]
    assert all(member.score(batch).pairs for _ in range(20))
    dropped = sum(not member.train().score(batch).pairs for _ in range(200))
    assert dropped == pytest.approx(50, abs=20)


def test_calibration_learns_which_relations_the_network_is_too_sure_of():
    torch.manual_seed(0)
    found = [{"upos": "NOUN", "deprel": relation} for relation in ("obl:tmod", "det", "new") * 3000]
    true, sure = torch.tensor([0.5, 0.95, 0.8]).repeat(3000), torch.full([9000], 0.9)
    features = evidence(found, [0] * 9000, sure, sure, sure)["confidence"]
    calibration = Calibration({})
    calibration.fit("confidence", features, (torch.rand(9000) < true).tolist())
    assert calibration("confidence", features) == pytest.approx(true.tolist(), abs=0.03)


def test_an_ensemble_runs_the_encoder_once_without_a_cache(tmp_path, monkeypatch):
    stage = attending_encoder().frozen.stage
    stage.fit(TRAIN[:3], [], tmp_path, Context())
    source, read = stage.load(tmp_path, Context()), []
    split = source.frozen.transformer.split
    monkeypatch.setattr(source.frozen.transformer, "split", lambda s: read.append(s) or split(s))
    context = Context(needs={"encoder": source})
    trained(TRAIN, 0, context, members=3, pair_size=4, vectors="encoder").predict([blank(TEST[0])])
    assert len(read) == 1
