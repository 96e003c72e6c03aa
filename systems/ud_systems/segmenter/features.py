"""What the two taggers see of each character and of each token."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from ud_systems.segmenter.text import PARAGRAPH, Span

#: Each feature, with how often training hides it, so that the others can stand in for it.
CHARACTER_FEATURES = {"character": 0.05, "category": 0.0, "bigram": 0.2, "trigram": 0.4}
TOKEN_FEATURES = {
    "form": 0.3,
    "shape": 0.0,
    "space": 0.0,
    **{f"prefix {size}": 0.2 for size in (1, 2, 3)},
    **{f"suffix {size}": 0.2 for size in (1, 2, 3, 4)},
}

Features = Mapping[str, Iterable[str]]


def character_features(text: str) -> Features:
    # Most treebanks mark no paragraphs, so their ends must look like any space.
    text = text.replace(PARAGRAPH, " ")
    alphabet = set(text)
    lower = f" {text} ".translate({ord(c): "0" if c.isdigit() else c.lower()[0] for c in alphabet})
    return {
        "character": text,
        "category": map(unicodedata.category, text),
        "bigram": (lower[i + 1 : i + 3] for i in range(len(text))),
        "trigram": (lower[i : i + 3] for i in range(len(text))),
    }


def token_features(text: str, spans: Sequence[Span]) -> Features:
    forms = [text[start:end] for start, end in spans]
    shapes = {form: _shape(form) for form in set(forms)}
    lower = [form.lower() for form in forms]
    return {
        "form": lower,
        "shape": map(shapes.__getitem__, forms),
        "space": ("yes" if text[end].isspace() else "no" for _, end in spans),
        **{f"prefix {size}": [form[:size] for form in lower] for size in (1, 2, 3)},
        **{f"suffix {size}": [form[-size:] for form in lower] for size in (1, 2, 3, 4)},
    }


def _shape(form: str) -> str:
    """The first few runs of Unicode categories, as "Lu Ll" for "Paris"."""
    return " ".join([category for category, _ in groupby(map(unicodedata.category, form))][:3])
