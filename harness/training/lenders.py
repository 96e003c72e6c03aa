"""Multi-source training: which treebanks lend a small one their sentences, and how many."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ud_treebanks.catalogue import Treebank


def borrowed_words(target: Treebank, pool: Sequence[Treebank], cap: int) -> dict[Treebank, int]:
    """How many words each treebank lends: the nearest relatives first, until `cap` is reached."""
    circles = [
        [other for other in pool if target.iso and other.iso == target.iso],
        [o for o in pool if target.genus and (o.family, o.genus) == (target.family, target.genus)],
        [other for other in pool if target.family and other.family == target.family],
        [other for other in pool if other.code == target.listed_parent],
    ]
    lent: dict[Treebank, int] = {}
    for circle in circles if any(circles) else [list(pool)]:
        languages: dict[str, dict[str, Treebank]] = defaultdict(dict)
        for other in circle:
            if other not in lent:
                languages[other.iso or other.code][other.code] = other
        sizes = {iso: {c: t.train_words for c, t in own.items()} for iso, own in languages.items()}
        totals = {iso: sum(own.values()) for iso, own in sizes.items()}
        for iso, quota in _share(cap - sum(lent.values()), totals).items():
            lent |= {languages[iso][code]: n for code, n in _share(quota, sizes[iso]).items()}
    return {other: lent[other] for other in sorted(lent, key=lambda t: t.code) if lent[other]}


def _share(total: int, sizes: Mapping[str, int]) -> dict[str, int]:
    """Equal shares of `total`. What one is too small to give is spread over the others."""
    shares: dict[str, int] = {}
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        shares[name] = min(sizes[name], total // (len(sizes) - len(shares)))
        total -= shares[name]
    return shares
