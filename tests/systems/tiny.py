"""The KParse stages at sizes that train in a moment."""

from harness.contract import Context
from ud_systems.kirnap17 import FeatureParser
from ud_systems.lm import LanguageModel
from ud_systems.morphnet import MorphNet
from ud_systems.treestack import TreeStack
from ud_treebanks import demo

TRAIN = demo.gold("demo_big", "train")[:40]
TEST = demo.gold("demo_big", "test")[:20]

COMMON = {"dtype": "float32", "initialisation": "xavier", "learning_rate": 0.01}
AIDS = {
    "tune_lm": True,
    "lm_dropout": 0.1,
    "word_dropout": 0.05,
    "tag_noise": 0.1,
    "tag_loss": 0.5,
    "averaging": True,
    "length_noise": 0.2,
}


def language_model(**settings):
    return LanguageModel(**COMMON | {"word_size": 12, "context_size": 10} | settings)


def morphnet(**settings):
    sizes = {"character_size": 16, "output_size": 16, "hidden_size": 48, "dropout": 0.1}
    return MorphNet(**COMMON | sizes | settings)


def treestack(**settings):
    sizes = {f"{part}_size": 8 for part in ("upos", "feature", "relation", "action")}
    sizes |= {"word_size": 14, "hidden_size": 24, "mlp_size": 48}
    return TreeStack(**COMMON | sizes | {"dropout": 0.1, "mlp_dropout": 0.1} | settings)


def kirnap17(**settings):
    sizes = {"upos_size": 8, "relation_size": 6, "count_size": 4, "mlp_size": 48}
    return FeatureParser(**COMMON | sizes | {"mlp_dropout": 0.1} | settings)


def context(**settings):
    return Context(needs={"lm": language_model(**settings).create(TRAIN, Context())})
