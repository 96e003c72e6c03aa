"""Multi-source training: which source treebanks a small one borrows from, and how much."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ud_treebanks.kin import Describer, as_listed, tiers, trainable
from ud_treebanks.treebank import Treebank

log = logging.getLogger(__name__)


def borrowed_words(
    target: Treebank, pool: Sequence[Treebank], cap: int, describe: Describer = as_listed
) -> dict[Treebank, int]:
    """How many words each treebank lends: the nearest relatives first, until `cap` is reached."""
    lent: dict[Treebank, int] = {}
    for tier in _tiers(target, pool, describe):
        languages: dict[str, dict[str, Treebank]] = defaultdict(dict)
        for other in tier:
            if other not in lent:
                languages[other.iso or other.code][other.code] = other
        sizes = {iso: {c: t.train_words for c, t in own.items()} for iso, own in languages.items()}
        totals = {iso: sum(own.values()) for iso, own in sizes.items()}
        for iso, quota in _share(cap - sum(lent.values()), totals).items():
            lent |= {languages[iso][code]: n for code, n in _share(quota, sizes[iso]).items()}
        if sum(lent.values()) == cap:
            break
    return {other: lent[other] for other in sorted(lent, key=lambda t: t.code) if lent[other]}


def _tiers(
    target: Treebank, pool: Sequence[Treebank], describe: Describer
) -> Iterator[list[Treebank]]:
    """Source treebanks by language, then genus, then family. Each tier is fetched on demand."""
    listed = [other for other in pool if other.code == target.listed_parent]
    has_kin = False
    for tier in [*tiers(target, pool), listed]:
        if found := trainable(tier, describe):
            has_kin = True
            yield found
    if not has_kin:
        if unknown := sum(not other.described for other in pool):
            log.warning(
                "%s has no relative with a training set, so the whole pool lends: that takes the "
                "files of %d treebanks. --set multi_source.pool=CODE,CODE names fewer.",
                target.code,
                unknown,
            )
        yield trainable(pool, describe)


def _share(total: int, sizes: Mapping[str, int]) -> dict[str, int]:
    """Equal shares of `total`. What one is too small to give is spread over the others."""
    shares: dict[str, int] = {}
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        shares[name] = min(sizes[name], total // (len(sizes) - len(shares)))
        total -= shares[name]
    return shares
