"""Recovering SpaceAfter marks from `# text`, for files whose annotation tool wrote none."""

from difflib import SequenceMatcher
from itertools import accumulate

from conllu.models import Token, TokenList

from ud_treebanks.sentences import copy, surface_tokens

#: A `# text` with less than this in common with the tokens is something else, such as a gloss.
_MIN_SIMILARITY = 0.6


def with_spacing(sentence: TokenList) -> TokenList:
    """The sentence, or a copy with SpaceAfter=No wherever `# text` has no space after a token."""
    tokens = list(surface_tokens(sentence))
    joined = _joined(sentence.metadata.get("text") or "", [token["form"] for token in tokens])
    if not any(has_space_after(tokens[number]) for number in joined):
        return sentence
    marked = copy(sentence)
    for number, token in enumerate(surface_tokens(marked)):
        if number in joined:
            remove_space_after(token)
    return marked


def has_space_after(token: Token) -> bool:
    return "SpaceAfter=No" not in token["misc"].split("|")


def remove_space_after(token: Token) -> None:
    if has_space_after(token):
        others = [] if token["misc"] in ("_", "") else [token["misc"]]
        token["misc"] = "|".join([*others, "SpaceAfter=No"])


def _joined(text: str, forms: list[str]) -> set[int]:
    """The positions of the tokens that the text joins to the next one."""
    # Offsets count the characters other than white space.
    chunks = text.split()
    spaces = set(accumulate(map(len, chunks), initial=0))
    tokens = ["".join(form.split()) for form in forms]
    offsets = _align("".join(tokens), "".join(chunks))
    ends = accumulate(map(len, tokens[:-1]))
    return {number for number, end in enumerate(ends) if offsets.get(end, 0) not in spaces}


def _align(spelled: str, text: str) -> dict[int, int]:
    """Where offsets in the tokens lie in the text, which may have other quotes or accents."""
    if spelled == text:
        return {offset: offset for offset in range(len(text))}
    matcher = SequenceMatcher(None, spelled, text, autojunk=False)
    if matcher.real_quick_ratio() < _MIN_SIMILARITY or matcher.ratio() < _MIN_SIMILARITY:
        return {}
    return {
        block.a + step: block.b + step
        for block in matcher.get_matching_blocks()
        for step in range(block.size + 1)
    }
