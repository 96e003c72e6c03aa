"""The encoder stage, over a tiny model that the tests make."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from harness.contract import Context, HarnessError
from harness.evaluation import check_tree
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from tests.systems.tiny import TEST, TRAIN
from tests.systems.tiny_graph import biaffine, encoder, encoder_folder, encoder_vectors
from ud_systems.encoder import COMMIT_FILE, int8
from ud_systems.encoder.cache import VectorCache
from ud_systems.encoder.pieces import PieceReader
from ud_systems.encoder.splitting import REACH, Reading
from ud_systems.encoder.transformer import Transformer
from ud_systems.encoder.vectors import WHOLE_MODEL, FrozenEncoder, forms_of
from ud_systems.encoder.xlmr import Xlmr
from ud_treebanks.sentences import blank, from_forms, words

BATCH = [words(sentence) for sentence in TRAIN]


def stored(cache):
    return sorted((cache / "encoder").rglob("*.safetensors"))


def test_a_vector_is_the_mean_over_layers_and_pieces_of_the_whole_model():
    from transformers import AutoModel, AutoTokenizer

    forms = ("the", "Cat's", "a", "hat")
    tokenizer = AutoTokenizer.from_pretrained(encoder_folder())
    encoded = tokenizer(list(forms), is_split_into_words=True, return_tensors="pt")
    model = AutoModel.from_pretrained(encoder_folder())
    states = model(**encoded, output_hidden_states=True).hidden_states
    pieces, owners = (states[1][0] + states[2][0]) / 2, encoded.word_ids()
    expected = [pieces[[owner == i for owner in owners]].mean(0) for i in range(len(forms))]
    [found] = FrozenEncoder(encoder(), Context())([forms])
    torch.testing.assert_close(found, torch.stack(expected).half())


def byte_level_model(folder, kind):
    """A random model of three layers, whose tokenizer makes a space part of the next piece."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    pieces = ["<pad>", *"abcĠ", "Ġa", "Ġb", "Ġc"]
    merges = [("Ġ", letter) for letter in "abc"]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.ByteLevel(False)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    special = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    others = {
        "modernbert": {"intermediate_size": 16, **special},
        "t5": {"d_ff": 16, "d_kv": 8, "num_decoder_layers": 1},
        "bart": {"encoder_ffn_dim": 16, "decoder_layers": 1, "decoder_ffn_dim": 16},
    }
    config = transformers.AutoConfig.for_model(kind, vocab_size=8, **sizes, **others[kind])
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    whole = model if kind == "modernbert" else model.get_encoder()
    numbers = torch.tensor([tokenizer.encode(" ab c bca").ids])
    return [layer[0].detach() for layer in whole(numbers, output_hidden_states=True).hidden_states]


@pytest.mark.parametrize("kind", ["modernbert", "t5", "bart"])
def test_other_architectures_give_the_whole_models_vectors(tmp_path, kind):
    states = byte_level_model(tmp_path, kind)
    for layers in [(0,), (1, 2), (2, 3)]:
        pieces = sum(states[layer] for layer in layers) / len(layers)
        expected = torch.stack([word.mean(0) for word in pieces.split([2, 1, 3])])
        transformer = Transformer(encoder(model=str(tmp_path), layers=layers))
        torch.testing.assert_close(transformer([("ab", "c", "bca")]), expected)


def test_a_model_stored_with_legacy_vectors_keeps_them(tmp_path):
    byte_level_model(tmp_path / "model", "modernbert")
    stage, context = encoder(model=str(tmp_path / "model")), Context(cache=tmp_path)
    forms = ("ab", "c", "bca")
    stage.fit([from_forms(forms)], [], tmp_path, context)
    [new] = stage.load(tmp_path, context).frozen([forms])
    (tmp_path / WHOLE_MODEL).unlink()
    [old] = stage.load(tmp_path, context).frozen([forms])
    torch.testing.assert_close(old, Transformer(stage, legacy=True)([forms]).half())
    assert not torch.allclose(old, new, atol=0.1)


def test_raw_text_gets_the_vector_of_the_piece_that_holds_each_character(tmp_path):
    states = byte_level_model(tmp_path, "modernbert")
    read = PieceReader(FrozenEncoder(encoder(model=str(tmp_path)), Context()), 1)("ab c bca\n")
    assert read.owners.tolist() == [0, 1, 1, 2, 2, 3, 4, 5, 5]
    torch.testing.assert_close(read.vectors, states[1].half())


def test_the_training_sets_vectors_are_standardised():
    vectors = encoder_vectors().vectors(BATCH, keep=True)
    assert vectors.shape == (sum(map(len, BATCH)), encoder_vectors().size)
    torch.testing.assert_close(vectors.mean(0), torch.zeros(32), rtol=0, atol=1e-4)
    torch.testing.assert_close(vectors.std(0, correction=0), torch.ones(32))


@pytest.mark.parametrize("length", [1, 10, 11, 12, 13, 26])
def test_windows_want_each_piece_once_and_give_it_context(length):
    transformer, letters = Transformer(encoder(window=12)), "abcdefghijklmnopqrstuvwxyz"[:length]
    windows = transformer.split(tuple(letters)).windows
    spelled = [transformer.tokenizer.convert_ids_to_tokens(w.pieces) for w in windows]
    wanted = [pieces[window.wanted] for pieces, window in zip(spelled, windows, strict=True)]
    assert "".join(piece for pieces in wanted for piece in pieces) == letters
    assert (len(windows) == 1) == (length <= 10)
    for pieces, window in zip(spelled, windows, strict=True):
        assert (pieces[0], pieces[-1]) == ("[CLS]", "[SEP]") and len(pieces) <= 12
        assert pieces[1] == "a" or window.wanted.start == 3
        assert pieces[-2] == letters[-1] or len(pieces) - window.wanted.stop == 3


def test_every_word_gets_its_own_vector_however_odd():
    frozen = FrozenEncoder(encoder(layers=(0,), window=40), Context())
    forms = ("\u200b", "[SEP]", "a" * 5000, *["ab", "c"] * 50)
    assert frozen.transformer.tokenizer.tokenize(forms[0]) == []
    assert frozen.transformer.split(forms).sizes[:3] == [1, 5, 32]
    [vectors] = frozen([forms])
    assert vectors.shape == (len(forms), 32)
    torch.testing.assert_close(vectors, frozen.transformer([forms]).half())


def test_a_vector_does_not_depend_on_what_is_computed_with_it():
    frozen, sentences = FrozenEncoder(encoder(), Context()), forms_of(BATCH)
    alone = [frozen([forms])[0] for forms in sentences]
    torch.testing.assert_close(frozen(sentences), alone, rtol=0, atol=0)


def test_vectors_are_computed_once_and_a_damaged_file_is_made_again(tmp_path):
    stage, context = encoder(), Context(cache=tmp_path)
    stage.fit(TRAIN[:6], TRAIN[6:8], tmp_path, context)
    files = stored(tmp_path)
    assert len(files) == 8
    model = stage.load(tmp_path, Context(seed=2, cache=tmp_path))
    vectors = model.vectors(BATCH[:8], keep=False)
    assert "transformer" not in vars(model.frozen)

    whole = files[0].read_bytes()
    files[0].write_bytes(whole[:-9])
    files[1].write_bytes(b"")
    random_state = torch.get_rng_state()
    assert torch.equal(model.vectors(BATCH[:8], keep=True), vectors)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert files[0].read_bytes() == whole

    tested = model.vectors(BATCH, keep=False)
    another_seed = stage.load(tmp_path, Context(seed=3, cache=tmp_path))
    assert torch.equal(another_seed.vectors(BATCH, keep=False), tested)
    assert "transformer" not in vars(another_seed.frozen)


def test_dev_sentences_do_not_shape_the_model(tmp_path):
    encoder().fit(TRAIN, TEST, tmp_path, Context())
    assert torch.equal(encoder().load(tmp_path, Context()).mean, encoder_vectors().mean)


def test_readers_never_see_half_of_a_file_that_others_write(tmp_path):
    vectors = torch.randn(50, 768).half()

    def write_and_read(_):
        cache = VectorCache(tmp_path)
        cache.put(("a",), Reading(vectors))
        return torch.equal(cache.get(("a",)).vectors, vectors)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(100)))
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1


def test_other_layers_or_other_weights_have_another_cache(tmp_path):
    def cache(**settings):
        return FrozenEncoder(encoder(**settings), Context(cache=tmp_path)).cache.folder

    moved = shutil.copytree(encoder_folder(), tmp_path / "moved")
    assert cache() == cache(model=str(moved))
    (moved / "model.safetensors").write_bytes(b"other weights")
    assert len({cache(), cache(model=str(moved)), cache(layers=(1,)), cache(window=20)}) == 4


def test_errors_name_their_cause(tmp_path, monkeypatch):
    with pytest.raises(HarnessError, match=r"no layer 9.*0 to 3"):
        Transformer(encoder(layers=(9,)))
    with pytest.raises(HarnessError, match="Cannot load the encoder"):
        Transformer(encoder(model=str(tmp_path)))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(HarnessError, match=r"pip install '\.\[transformers\]'"):
        encoder().fingerprint()


def test_the_tree_stack_parser_trains_over_the_encoder():
    system = System(load_recipe("treestack-xlmr"), {"parser.min_batches": 1}, quick=True)
    assert type(system.stages["lm"]) is type(encoder())
    stage = system.stages["parser"]
    learner = stage.create(TRAIN, Context(needs={"lm": encoder_vectors()}))
    assert learner.train_epoch(TRAIN, 1) > learner.train_epoch(TRAIN, 2)
    assert not any(map(check_tree, learner.predict([blank(s, stage.reads) for s in TEST])))


@pytest.fixture(scope="module")
def small_xlmr(tmp_path_factory):
    """A random XLM-R of three layers, in which a few dimensions are far larger than the rest."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    special = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>"}
    pieces = [*special.values(), *(start + c for start in ("", "▁") for c in "abcdefgh"), "▁"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    folder = tmp_path_factory.mktemp("xlmr")
    named = {f"{name}_token": piece for name, piece in special.items()}
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named)
    fast.save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(pieces), num_hidden_layers=3, initializer_range=0.1, **sizes
    )
    torch.manual_seed(0)
    model = transformers.XLMRobertaModel(config)
    model.embeddings.LayerNorm.bias.data[:2] = 8
    model.save_pretrained(folder)
    return encoder(model=str(folder), layers=(0, 2, 3), attention_layers=(1, 3), window=20)


SENTENCES = [("ab", "c"), ("hag", "</s>", "x", "bead"), ("fed", "a") * 9, ("d",)]


def test_our_xlmr_gives_the_vectors_of_the_transformers_library(small_xlmr):
    ours, theirs = Xlmr(small_xlmr, int8=False), Transformer(small_xlmr).eval()
    for forms in SENTENCES:
        split = ours.split(forms)
        assert split == theirs.split(forms)
        torch.testing.assert_close(ours.read(split.windows, 20), theirs.read(split.windows, 20))


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_the_vectors_do_not_depend_on_the_precision_of_the_parser(small_xlmr, dtype):
    if dtype == "int8" and not int8.is_native():
        pytest.skip("The processor has no VNNI")
    frozen = FrozenEncoder(small_xlmr.model_copy(update={"dtype": dtype}), Context())
    with torch.autocast("cpu", torch.bfloat16):
        [within] = frozen([("the", "hat")])
    assert torch.equal(within, frozen([("the", "hat")])[0])


@pytest.mark.skipif(not int8.is_native(), reason="The processor has no VNNI")
def test_int8_vectors_are_near_the_true_ones_whatever_is_read_with_them(small_xlmr):
    rounded = FrozenEncoder(small_xlmr.model_copy(update={"dtype": "int8"}), Context())
    together = rounded(SENTENCES)
    torch.testing.assert_close(together, [rounded([s])[0] for s in SENTENCES], rtol=0, atol=0)
    true = torch.cat(FrozenEncoder(small_xlmr, Context())(SENTENCES)).float()
    cosines = torch.cosine_similarity(torch.cat(together) - true.mean(0), true - true.mean(0))
    assert cosines.min() > 0.999


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Adds a commit to `main` of some/encoder, in a local cache with no hub behind it."""
    from huggingface_hub import constants
    from safetensors.torch import load_file, save_file

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub" / "models--some--encoder"

    def commit(letter):
        snapshot = shutil.copytree(encoder_folder(), repository / "snapshots" / (letter * 40))
        weights = load_file(encoder_folder() / "model.safetensors")
        weights = {name: tensor.roll(ord(letter), 0) for name, tensor in weights.items()}
        save_file(weights, snapshot / "model.safetensors", {"format": "pt"})
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(letter * 40)

    return commit


def test_a_model_keeps_to_the_commit_that_it_learnt_with(tmp_path, hub):
    stage = encoder(model="some/encoder")

    def fit(name, cache=None):
        (tmp_path / name).mkdir()
        stage.fit(TRAIN[:3], [], tmp_path / name, Context(cache=cache))
        return load(name)

    def load(name):
        return stage.load(tmp_path / name, Context())

    hub("a")
    before = fit("first", tmp_path / "cache").vectors(BATCH[:3], False)
    parser = biaffine(vectors="encoder")
    parser.create(TRAIN, Context(needs={"encoder": load("first")})).export(tmp_path)
    hub("b")
    assert torch.equal(load("first").vectors(BATCH[:3], False), before)
    assert fit("same work directory", tmp_path / "cache").commit == "a" * 40
    assert not torch.equal(fit("another").vectors(BATCH[:3], False), before)
    with pytest.raises(HarnessError, match=r"learnt with a{40}.*now b{40}"):
        parser.load(tmp_path, Context(needs={"encoder": load("another")}))


def test_a_model_without_a_commit_opens_unless_the_cache_leaves_a_choice(tmp_path, hub):
    stage = encoder(model="some/encoder")
    hub("a")
    stage.fit(TRAIN[:3], [], tmp_path, Context())
    (tmp_path / COMMIT_FILE).unlink()
    assert stage.load(tmp_path, Context()).commit == "a" * 40
    hub("b")
    with pytest.raises(HarnessError, match="does not record which commit"):
        stage.load(tmp_path, Context())


def test_ends_and_attention_are_those_of_each_words_pieces():
    from transformers import AutoModel, AutoTokenizer

    forms = ("the", "a", "hat", *"abcdefghijklmnopqrstuvwx")
    encoded = AutoTokenizer.from_pretrained(encoder_folder())(" ".join(forms), return_tensors="pt")
    model = AutoModel.from_pretrained(encoder_folder(), attn_implementation="eager")
    output = model(**encoded, output_hidden_states=True, output_attentions=True)
    owners = encoded.word_ids()
    pieces = [[p for p, owner in enumerate(owners) if owner == i] for i in range(len(forms))]
    ends = [output.hidden_states[1][0, [own[0], own[-1]]].flatten() for own in pieces]
    attention = [
        output.attentions[2][0][:, own][:, :, other].sum(2).mean(1)
        for i, own in enumerate(pieces)
        for j, other in enumerate(pieces)
        if abs(i - j) <= REACH
    ]
    stage = encoder(layers=(1,), pooling="ends", attention_layers=(3,))
    [found] = FrozenEncoder(stage, Context()).readings([forms])
    torch.testing.assert_close(found.vectors, torch.stack(ends).half())
    expected = torch.stack(attention).sqrt()
    torch.testing.assert_close(found.attention / 255, expected, rtol=0, atol=0.002)
    states = output.hidden_states[1][0]
    both = [torch.cat([states[own].mean(0), states[own[-1]]]) for own in pieces]
    [found] = FrozenEncoder(encoder(layers=(1,), pooling="mean+last"), Context())([forms])
    torch.testing.assert_close(found, torch.stack(both).half())


def test_a_word_that_two_windows_share_attends_in_both():
    transformer = Transformer(encoder(attention_layers=(1,), window=12)).eval()
    split = transformer.split(("abc", "defgh", "i", "jklm", "no"))
    # Each piece attends to itself alone.
    parts = [
        Reading(torch.ones(w.wanted.stop - w.wanted.start, 1), torch.eye(len(w.pieces))[None])
        for w in split.windows
    ]
    assert len(parts) == 3
    torch.testing.assert_close(transformer.word_attention(split, parts).view(5, 5), torch.eye(5))
