"""How likely a prediction is to be right: the network's probabilities, and their calibration."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from conllu import Token
from torch import Tensor, nn

from ud_treebanks.parts_of_speech import UPOS
from ud_treebanks.relations import UNIVERSAL, universal

CALIBRATION_FILE = "calibration.json"
#: A trained network is too sure. Logits are divided by this, so that doubts show in the evidence.
TEMPERATURE = 2.0
#: Keeps probabilities from 0 and 1, and a tree possible in rounded numbers.
EPSILON = 1e-9
#: The value of a label's feature. Being small, it holds a rare label's weight nearer to the prior.
INDICATOR = 0.3


def arc_marginals(scores: Tensor, lengths: list[int]) -> Tensor:
    """Each arc's probability among the trees with one root (Koo et al. 2007).

    Both `scores` and the result are (words of all sentences, longest + 1 heads), root first.
    """
    weights = scores.double().softmax(1) + EPSILON * scores.isfinite()
    padded = nn.utils.rnn.pad_sequence(list(weights.split_with_sizes(lengths)), batch_first=True)
    roots, arcs = padded[..., :1], padded[..., 1:]  # (sentences, words, 1 or heads)
    real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    laplacian = torch.diag_embed(arcs.sum(2) + ~real) - arcs
    laplacian[..., :1] = roots
    # The marginals are the weights times the gradient of the log determinant.
    gradient = torch.linalg.inv_ex(laplacian).inverse.mT.contiguous()
    of_roots = roots * gradient[..., :1]
    gradient[..., 0] = 0
    of_arcs = arcs * (gradient.diagonal(dim1=1, dim2=2)[..., None] - gradient)
    return torch.cat([of_roots, of_arcs], dim=2)[real].nan_to_num().clamp(0, 1)


def evidence(
    words: list[Token], heads: list[int], arc: Tensor, relation: Tensor, upos: Tensor
) -> dict[str, Tensor]:
    """For each confidence, (words, features) from what was predicted and its probabilities.

    `heads` are rows. The first feature is the network's own log odds. A doubtful tag makes an arc
    doubtful too, and the network is too sure of some relations and parts of speech.
    """

    def features(own: Tensor, logs: list[Tensor], odds: list[Tensor], *kinds: Tensor) -> Tensor:
        columns = [own.double().logit(EPSILON)]
        columns += [each.double().clamp(min=EPSILON).log() for each in logs]
        columns += [torch.ones(len(own)), *(each.double().logit(EPSILON) for each in odds)]
        return torch.column_stack([*columns, *kinds])

    tags = _indicators([word["upos"] for word in words], UPOS)
    relations = _indicators([universal(word["deprel"]) for word in words], UNIVERSAL)
    both, kinds = arc * relation, (relations, tags, tags[heads])
    return {
        "confidence": features(both, [arc, upos, upos[heads]], [arc, relation, upos], *kinds),
        "tag_confidence": features(upos, [both], [], tags),
    }


def _indicators(values: list[str], known: Sequence[str]) -> Tensor:
    """(values, known), by UD's lists, since the folds that are calibrated together differ."""
    return torch.from_numpy((np.array(values)[:, None] == np.array(known)) * INDICATOR)


class Calibration:
    """A logistic regression for each confidence (Platt 1999). With none, odds stay as they are."""

    def __init__(self, weights: dict[str, list[float]]) -> None:
        self.weights = weights

    @classmethod
    def load(cls, folder: Path) -> "Calibration":
        path = folder / CALIBRATION_FILE
        return cls(json.loads(path.read_bytes()) if path.exists() else {})

    def save(self, folder: Path) -> None:
        (folder / CALIBRATION_FILE).write_text(json.dumps(self.weights), encoding="utf-8")

    def __call__(self, name: str, features: Tensor) -> list[float]:
        if name not in self.weights:
            return features[:, 0].sigmoid().tolist()
        # New features go last, so that a stored model keeps to those that it was fitted on.
        weights = features.new_tensor(self.weights[name])
        return (features[:, : len(weights)] @ weights).sigmoid().tolist()

    def fit(self, name: str, features: Tensor, right: list[bool]) -> None:
        """A unit normal prior holds the weights near the network's own odds where words are few."""
        outcomes, prior = features.new_tensor(right), torch.eye(features.size(1))[0].double()
        weights = prior.clone().requires_grad_()
        optimizer = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimizer.zero_grad()
            misfit = nn.functional.binary_cross_entropy_with_logits(features @ weights, outcomes)
            total = misfit + (weights - prior).square().sum() / (2 * len(right))
            torch.autograd.backward(total)
            return total

        optimizer.step(loss)  # type: ignore[no-untyped-call]
        self.weights[name] = weights.tolist()
