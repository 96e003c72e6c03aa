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
    """The words to take from each treebank: the nearest relatives first, up to `cap` in all."""
    borrowed: dict[Treebank, int] = {}
    for tier in _tiers(target, pool, describe):
        languages: dict[str, dict[str, Treebank]] = defaultdict(dict)
        for other in tier:
            if other not in borrowed:
                languages[other.iso or other.code][other.code] = other
        sizes = {
            iso: {code: other.train_words for code, other in treebanks.items()}
            for iso, treebanks in languages.items()
        }
        totals = {iso: sum(sizes[iso].values()) for iso in sizes}
        for iso, quota in _share(cap - sum(borrowed.values()), totals).items():
            borrowed |= {languages[iso][code]: n for code, n in _share(quota, sizes[iso]).items()}
        if sum(borrowed.values()) == cap:
            break
    return {
        other: borrowed[other]
        for other in sorted(borrowed, key=lambda t: t.code)
        if borrowed[other]
    }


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
                "%s has no relative with a training set, so it borrows from the whole pool: "
                "that takes the files of %d treebanks. "
                "--set multi_source.pool=CODE,CODE names fewer.",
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
