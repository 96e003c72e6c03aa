"""The graph-based parsers at sizes that train in a moment, and an encoder made on the spot."""

import atexit
import string
import tempfile
from functools import cache
from pathlib import Path

import torch

from harness.contract import Context
from tests.systems.tiny import TRAIN
from ud_systems.biaffine import Biaffine
from ud_systems.encoder import Encoder
from ud_systems.pointer import Pointer


def pointer(**settings):
    sizes = {f"{part}_size": 24 for part in ("reader", "word", "hidden", "scorer", "labeller")}
    sizes |= {"filters": 3, "highway_layers": 1, "tag_size": 8, "dtype": "float32"}
    return Pointer(**sizes | settings)


def fast_pointer(**settings):
    dropouts = {f"{part}_dropout": 0.05 for part in ("reader", "tagger", "labeller")}
    training = {"training": "fast", "learning_rate": 0.02, "decay": 1, "min_batches": 1}
    return pointer(**dropouts | training | {"batch_size": 4} | settings)


def biaffine(**settings):
    sizes = {f"{part}_size": 24 for part in ("character", "word", "hidden", "tag", "arc", "label")}
    training = {"dropout": 0.05, "learning_rate": 0.02, "warm_up": 3, "batch_words": 40}
    return Biaffine(**sizes | training | {"filters": 48, "dtype": "float32"} | settings)


@cache
def scratch():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return Path(folder.name)


@cache
def encoder_folder():
    """A random BERT of three layers, whose pieces are letters."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    special = {f"{kind}_token": f"[{kind.upper()}]" for kind in ("pad", "unk", "cls", "sep")}
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    vocabulary = {piece: i for i, piece in enumerate([*special.values(), *letters])}
    tokenizer = Tokenizer(models.WordPiece(vocabulary))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    folder = scratch() / "bert"
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 130}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=3, num_attention_heads=2, **sizes
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    return folder


def encoder(**settings):
    defaults = {"model": str(encoder_folder()), "layers": (1, 2), "dtype": "float32"}
    return Encoder(**defaults | settings)


@cache
def encoder_vectors(**settings):
    stage, context = encoder(**settings), Context(cache=scratch() / "cache")
    folder = Path(tempfile.mkdtemp(dir=scratch()))
    stage.fit(TRAIN, [], folder, context)
    return stage.load(folder, context)


def attending_encoder():
    return encoder_vectors(pooling="ends", attention_layers=(2, 3))
