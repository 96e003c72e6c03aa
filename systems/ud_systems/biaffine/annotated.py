"""How probable the network finds the heads and relations that words already have."""

import torch

from ud_systems.biaffine.confidence import TEMPERATURE, arc_marginals
from ud_systems.biaffine.ensemble import Scorer
from ud_systems.neural.network import Batch
from ud_systems.neural.spanning import fitting_relations


def set_probabilities(network: Scorer, batch: Batch) -> None:
    """A word's "probability" is its arc's among all trees, times its relation's on that arc.

    A gap is certain. A relation with no head is judged on the likeliest arc.
    """
    words, scores = [word for sentence in batch for word in sentence], network.score(batch)
    arcs = arc_marginals(scores.arcs.float().cpu() / TEMPERATURE, list(map(len, batch)))
    heads = [
        likeliest if word["head"] is None else word["head"]
        for word, likeliest in zip(words, arcs.argmax(1).tolist(), strict=True)
    ]
    logits = network.label(scores, list(range(len(words))), heads).float().cpu()
    logits = fitting_relations(logits, heads, network.symbols)
    relations = (logits.double() / TEMPERATURE).softmax(1).tolist()  # (words, relations)
    of_heads = arcs[torch.arange(len(words)), heads].tolist()
    for word, of_head, of_relations in zip(words, of_heads, relations, strict=True):
        word["probability"] = 1.0 if word["head"] is None else of_head
        if word["deprel"] is not None:
            number = network.relation_numbers.get(word["deprel"])
            word["probability"] *= 0 if number is None else of_relations[number]
