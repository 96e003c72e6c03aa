"""Which treebanks are related, and whose models serve one that has no training set."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches

from ud_treebanks.errors import DataError
from ud_treebanks.listing import of_any_release, pinned
from ud_treebanks.treebank import Treebank

#: Gives a treebank its splits and size, as `Library.describe` does, perhaps by downloading it.
Describer = Callable[[Treebank], Treebank]


def as_listed(treebank: Treebank) -> Treebank:
    """The `Describer` that fetches nothing, and so refuses to guess."""
    if not treebank.described:
        raise DataError(f"the splits of {treebank.code} are unknown until it is downloaded")
    return treebank


def tiers(treebank: Treebank, others: Iterable[Treebank]) -> list[list[Treebank]]:
    """Those of the same language, of the same genus and of the same family."""
    others = list(others)
    family = [other for other in others if treebank.family and other.family == treebank.family]
    return [
        [other for other in others if treebank.iso and other.iso == treebank.iso],
        [other for other in family if treebank.genus and other.genus == treebank.genus],
        family,
    ]


def trainable(treebanks: Iterable[Treebank], describe: Describer) -> list[Treebank]:
    """Those that have a training set with words in it."""
    described = [describe(treebank) for treebank in treebanks if treebank.has_words]
    return [treebank for treebank in described if treebank.has_train and treebank.has_words]


def parent(
    treebank: Treebank,
    candidates: Iterable[Treebank] | Mapping[str, Treebank],
    describe: Describer = as_listed,
) -> Treebank | None:
    """Whose models to use for a treebank with no training set.

    The rule of Kırnap et al. (2018): the largest of the same language, else of the same genus,
    else of the same family. Their own choice comes first, unless it is of another language and
    the treebank's language has since got a training set. Nearer relatives are fetched first.
    """
    every = candidates.values() if isinstance(candidates, Mapping) else candidates
    others = [other for other in every if other.code != treebank.code]
    language, genus, family = tiers(treebank, others)
    listed = [other for other in others if other.code == treebank.listed_parent]
    for tier in ([other for other in listed if other in language], language, listed, genus, family):
        if found := trainable(tier, describe):
            return max(found, key=lambda other: (other.train_words, other.code))
    return None


def in_language(treebank: Treebank, language: str) -> Treebank:
    """The treebank, said to be of a language that UD has, or else of a genus or a family."""
    known = [*of_any_release(), *pinned("demo").values()]
    wanted = language.strip().replace("_", " ").casefold()
    for other in known:
        if wanted in (other.iso, other.language.casefold()):
            return replace(
                treebank,
                language=other.language,
                iso=other.iso,
                family=other.family,
                genus=other.genus,
            )
    for other in known:
        if wanted and wanted in (other.family.casefold(), other.genus.casefold()):
            genus = "" if wanted == other.family.casefold() else other.genus
            return replace(treebank, family=other.family, genus=genus)
    names = {name for other in known for name in (other.language, other.family, other.genus)}
    near = get_close_matches(language.title(), sorted(names))
    raise DataError(
        f"unknown language {language!r}; "
        + (f"did you mean {' or '.join(near)}? " if near else "")
        + "Give a name or code as UD has it (Turkish or tr). For a language that UD lacks, give "
        "its nearest relative, its genus or its family (Celtic, Turkic)"
    )
