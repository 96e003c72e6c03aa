"""What words can be sliced by. A new attribute is a function here, and a line of ATTRIBUTES."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from harness.evaluation import reading, structure
from harness.evaluation.coding import Column
from harness.evaluation.columns import ROOT, Columns
from harness.evaluation.counts import Flags, Ints
from ud_treebanks.conditions import Scoring
from ud_treebanks.relations import universal
from ud_treebanks.unsplit import corpus_files

#: The slice of the words that have no value.
NONE = "(none)"
NO_YES = ("no", "yes")
#: Bins, each with the least number that it holds.
ARC_LENGTHS = {"root": -1, "1": 0, "2": 2, "3": 3, "4-6": 4, "7-10": 7, "11+": 11}
SENTENCE_LENGTHS = {"1-10": 1, "11-20": 11, "21-30": 21, "31-40": 31, "41-50": 41, "51+": 51}
DEPTHS = {"root": 0, "1": 1, "2": 2, "3": 3, "4": 4, "5-6": 5, "7+": 7}

_JUDGE_HEAD = ("UAS", "LAS", "CLAS", "MLAS", "BLEX")
_JUDGE_RELATION = ("LA", "LAS", "CLAS", "MLAS", "BLEX")
_JUDGE_UPOS = ("UPOS", "AllTags", "MLAS")


class SliceOptions(NamedTuple):
    """What an attribute may need besides the words."""

    scoring: Scoring
    #: The KEY of meta:KEY or misc:KEY.
    key: str = ""
    training_forms: frozenset[str] | None = None


@dataclass(frozen=True)
class Attribute:
    #: Gives [words]: the name of each one's slice.
    values: Callable[[Columns, SliceOptions], Column]
    #: The metrics that judge the system's own value, and so give a slice a precision of its own.
    judged_by: Sequence[str] = ()
    #: Whether only gold has it.
    gold_only: bool = False
    #: The slices, if they have an order. Otherwise the commonest comes first.
    order: Sequence[str] = ()

    def of_gold(self, gold: Columns, options: SliceOptions) -> Column:
        """As `values`, but worked out once for all the outputs of a gold file."""
        known = _GOLD_VALUES.setdefault(gold, {})
        if (self, options) not in known:
            known[self, options] = self.values(gold, options)
        return known[self, options]


_GOLD_VALUES: WeakKeyDictionary[Columns, dict[tuple[Attribute, SliceOptions], Column]] = (
    WeakKeyDictionary()
)


def _deprel(side: Columns, options: SliceOptions) -> Column:
    return side.column("deprel", universal if options.scoring == "conll18" else None)


def _upos(side: Columns, options: SliceOptions) -> Column:
    return side.column("upos").map(lambda tag: NONE if tag == "_" else tag)


def _feature(side: Columns, options: SliceOptions) -> Column:
    """All of a word's features. `Slices` takes them apart."""
    return side.column("feats").map(lambda feats: NONE if feats == "_" else feats)


def _nonprojective(side: Columns, options: SliceOptions) -> Column:
    return _no_or_yes(structure.nonprojective(side))


def _punctuation(side: Columns, options: SliceOptions) -> Column:
    return _no_or_yes(side.column("deprel", universal).flags("punct".__eq__))


def _unseen(side: Columns, options: SliceOptions) -> Column:
    if options.training_forms is None:
        return _by_sentence(side, [NONE] * side.sentences)
    return _no_or_yes(~side.column("form").flags(options.training_forms.__contains__))


def _arc_length(side: Columns, options: SliceOptions) -> Column:
    lengths = np.abs(side.heads - np.arange(side.words))
    return _binned(np.where(side.heads == ROOT, ARC_LENGTHS["root"], lengths), ARC_LENGTHS)


def _sentence_length(gold: Columns, options: SliceOptions) -> Column:
    return _binned(gold.lengths[gold.sentence_of_word], SENTENCE_LENGTHS)


def _depth(side: Columns, options: SliceOptions) -> Column:
    return _binned(structure.depths(side), DEPTHS)


def _document(gold: Columns, options: SliceOptions) -> Column:
    names, name, number = [], NONE, 0
    for comments in map(gold.metadata, range(gold.sentences)):
        if _opens_document(comments):
            number += 1
            name = comments.get("newdoc id") or f"document {number}"
        names.append(name)
    return _by_sentence(gold, names)


def _meta(gold: Columns, options: SliceOptions) -> Column:
    """A comment holds for its document if it begins with meta::, or only ever opens one."""
    every = list(map(gold.metadata, range(gold.sentences)))
    key = options.key
    if not any(key in comments for comments in every):
        key = "meta::" + key.removeprefix(":")
    of_document = key.startswith("meta::") or all(
        _opens_document(comments) for comments in every if key in comments
    )
    values, value = [], NONE
    for comments in every:
        if _opens_document(comments) or not of_document:
            value = NONE
        value = comments.get(key) or value
        values.append(value)
    return _by_sentence(gold, values)


def _misc(gold: Columns, options: SliceOptions) -> Column:
    """A word that lacks the key has the value of its multiword token."""
    rows = gold.rows["misc"].map(lambda misc: pairs(misc).get(options.key) or NONE)
    has_own = rows.take(gold.word_rows).flags(NONE.__ne__)
    return rows.take(np.where(has_own, gold.word_rows, gold.token_rows[gold.token_of_word]))


ATTRIBUTES = {
    "deprel": Attribute(_deprel, _JUDGE_RELATION),
    "upos": Attribute(_upos, _JUDGE_UPOS),
    "feature": Attribute(_feature),
    "nonprojective": Attribute(_nonprojective, _JUDGE_HEAD, order=NO_YES),
    # Gold says what is left out of a score "without punctuation", as is the custom.
    "punctuation": Attribute(_punctuation, order=NO_YES),
    "unseen": Attribute(_unseen, order=NO_YES),
    "arc_length": Attribute(_arc_length, _JUDGE_HEAD, order=tuple(ARC_LENGTHS)),
    "sentence_length": Attribute(_sentence_length, gold_only=True, order=tuple(SENTENCE_LENGTHS)),
    "depth": Attribute(_depth, _JUDGE_HEAD, order=tuple(DEPTHS)),
    "document": Attribute(_document, gold_only=True),
    "meta:": Attribute(_meta, gold_only=True),
    "misc:": Attribute(_misc, gold_only=True),
}
WITHOUT_KEY = [name for name in ATTRIBUTES if not name.endswith(":")]


def available(gold: Columns) -> list[str]:
    """The attributes that a file has, as `--by` spells them."""
    options = SliceOptions("conll18", training_forms=frozenset())
    names = [name for name in WITHOUT_KEY if has_values(ATTRIBUTES[name].of_gold(gold, options))]
    comments = {
        key.removeprefix("meta::")
        for sentence in range(gold.sentences)
        for key, value in gold.metadata(sentence).items()
        if value and key not in ("sent_id", "text", "newdoc id")
    }
    misc = {key for cell in gold.rows["misc"].values for key in pairs(cell)}
    return [*names, *sorted(f"meta:{key}" for key in comments), *sorted(f"misc:{k}" for k in misc)]


def has_values(values: Column) -> bool:
    return values.distinct() != [NONE]


def pairs(cell: str) -> dict[str, str]:
    """The KEY=VALUE items of FEATS or MISC."""
    items = (item.partition("=") for item in cell.split("|"))
    return {key: value for key, _, value in items if value}


def read_forms(paths: Sequence[str | PathLike[str]]) -> frozenset[str]:
    """The forms of the words in training files, folders or archives. They may lack trees."""
    forms: set[str] = set()
    for path in paths:
        with corpus_files(Path(path)) as files:
            for name, file in files.items():
                columns = reading.from_bytes(reading.read_content(file, name), name, parsed=False)
                forms.update(columns.column("form").distinct())
    return frozenset(forms)


def _opens_document(comments: Mapping[str, str]) -> bool:
    return "newdoc" in comments or "newdoc id" in comments


def _by_sentence(side: Columns, values: Sequence[str]) -> Column:
    return Column.of(values).take(side.sentence_of_word)


def _no_or_yes(flags: Flags) -> Column:
    return Column(list(NO_YES), flags.astype(np.int32))


def _binned(numbers: Ints, bins: Mapping[str, int]) -> Column:
    places = np.searchsorted(list(bins.values()), numbers, side="right") - 1
    return Column(list(bins), places.astype(np.int32))
