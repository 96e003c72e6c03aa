"""Tags with errors, so that a parser trained on gold tags does not trust a tagger blindly."""

import random

from conllu import Token


def swap_tags(words: list[Token], rate: float, rng: random.Random) -> list[Token]:
    """The words, with about `rate` of them replaced by copies that have swapped their tags.

    A word's chance grows with its length, since taggers err on long, rare, open-class words.
    """
    per_character = rate * len(words) / max(1, sum(len(word["form"]) for word in words))
    chosen = [i for i, word in enumerate(words) if rng.random() < per_character * len(word["form"])]
    noisy = list(words)
    for i, donor in zip(chosen, rng.sample(chosen, len(chosen)), strict=True):
        noisy[i] = Token(words[i], upos=words[donor]["upos"], feats=words[donor]["feats"])
    return noisy
