"""Pair the system's words with the gold words, as the CoNLL 2018 shared task did."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from harness.evaluation.columns import ROOT, SPACES, Columns
from harness.evaluation.counts import Flags, Ints
from harness.evaluation.mismatch import require_same_text, require_same_words
from harness.evaluation.subsequence import common_subsequence
from ud_treebanks.conditions import Scoring

UNALIGNED = -2


class Alignment:
    """Two files of the same text, and which of their words are the same."""

    def __init__(self, gold: Columns, system: Columns, partners: Ints) -> None:
        self.gold, self.system = gold, system
        #: [gold words]: the system's word, or UNALIGNED.
        self.partners = partners
        #: [pairs] each, ascending.
        self.gold_words: Ints = np.flatnonzero(partners != UNALIGNED)
        self.system_words: Ints = partners[self.gold_words]

    @cached_property
    def home(self) -> Ints:
        """[system words]: the gold sentence under which each is counted."""
        gold, system = self.gold, self.system
        home = np.full(system.words, UNALIGNED)
        home[self.system_words] = gold.sentence_of_word[self.gold_words]
        if len(others := np.flatnonzero(home == UNALIGNED)):
            home[others] = gold.sentence_at(system.token_bounds[system.token_of_word[others]])
        return home

    def as_gold(self, system_words: Ints) -> Ints:
        """The gold partners of these system words: UNALIGNED for none, and ROOT for ROOT."""
        partners = np.full(self.system.words + 1, UNALIGNED)
        partners[self.system_words] = self.gold_words
        partners[ROOT] = ROOT
        return partners[system_words]

    def agrees(self, column: str, reduce: Callable[[str], str] | None = None) -> Flags:
        """[gold words]: whether each has a partner with the same value in a column.

        Two heads are the same if they are aligned, or both the root.
        """
        if column == "head":
            gold, system = self.gold.heads, self.as_gold(self.system.heads)
        else:
            values = self.gold.column(column, reduce)
            gold = values.codes.astype(np.int64)
            system = self.system.column(column, reduce).codes_in(values)
        agrees = np.zeros(self.gold.words, bool)
        agrees[self.gold_words] = gold[self.gold_words] == system[self.system_words]
        return agrees


def align(gold: Columns, system: Columns, scoring: Scoring) -> Alignment:
    """Raises a HarnessError if the system has another text, or other words where that matters."""
    if scoring == "attachment":
        require_same_words(gold, system)
        return Alignment(gold, system, np.arange(gold.words))
    require_same_text(gold, system)
    partners = np.full(gold.words, UNALIGNED)
    gold_tokens, system_tokens = _same_tokens(gold, system)
    partners[_words_of(gold, gold_tokens)] = _words_of(system, system_tokens)

    # Between those tokens, words can be aligned only where one side has a multiword token.
    sides = (gold, gold_tokens), (system, system_tokens)
    searched = np.union1d(*(_gaps_with_multiwords(*side) for side in sides))
    if len(searched):
        cursors = _Cursor(gold), _Cursor(system)
        gaps = zip(*(_gap_bounds(*side, searched) for side in sides), strict=True)
        pairs = chain.from_iterable(_pairs(*cursors, *gap) for gap in gaps)
        gold_words, system_words = np.array(list(pairs), np.int64).reshape(-1, 2).T
        partners[gold_words] = system_words
    return Alignment(gold, system, partners)


def same_spans(gold_bounds: Ints, system_bounds: Ints) -> tuple[Flags, Ints]:
    """[gold spans] twice: whether the system has the same span, and if so, its number there."""
    bound_at = np.full(gold_bounds[-1] + 1, -1, np.int32)
    bound_at[system_bounds] = np.arange(len(system_bounds))
    places = bound_at[gold_bounds].astype(np.int64)
    shared = places >= 0
    return shared[:-1] & shared[1:] & (np.diff(places) == 1), places[:-1]


def _same_tokens(gold: Columns, system: Columns) -> tuple[Ints, Ints]:
    """The pairs of tokens whose words the official search is sure to align one to one."""
    same, places = same_spans(gold.token_bounds, system.token_bounds)
    places = np.where(same, places, 0)
    same_kind = same & (gold.is_multiword == system.is_multiword[places])
    sure = same_kind & ~gold.is_multiword
    if gold.is_multiword.any():
        # The search round a multiword token can take in words before it that are out of step.
        in_step = np.append(True, same[:-1])
        same_size = np.diff(gold.token_words) == np.diff(system.token_words)[places]
        forms = gold.column("form")
        shifts = (system.token_words[places] - gold.token_words[:-1])[gold.token_of_word]
        system_forms = system.column("form").codes_in(forms)
        same_form = forms.codes == system_forms.take(np.arange(gold.words) + shifts, mode="clip")
        same_forms = np.logical_and.reduceat(same_form, gold.token_words[:-1])
        sure |= same_kind & in_step & same_size & same_forms
    return np.flatnonzero(sure), places[sure]


def _words_of(side: Columns, tokens: Ints) -> Ints:
    chosen = np.zeros(len(side.token_rows), bool)
    chosen[tokens] = True
    return np.flatnonzero(np.repeat(chosen, np.diff(side.token_words)))


def _gaps_with_multiwords(side: Columns, tokens: Ints) -> Ints:
    """The gaps that hold a multiword token. Gap i ends where `tokens[i]` begins."""
    others = side.is_multiword.copy()
    others[tokens] = False
    return np.searchsorted(tokens, np.flatnonzero(others))


def _gap_bounds(side: Columns, tokens: Ints, gaps: Ints) -> Iterator[tuple[int, int]]:
    """The first word of each gap, and the word after its last."""
    starts, ends = np.append(0, tokens + 1)[gaps], np.append(tokens, len(side.token_rows))[gaps]
    return zip(side.token_words[starts].tolist(), side.token_words[ends].tolist(), strict=True)


class _Cursor:
    """A position among one side's words. A multiword token's words all carry its span."""

    def __init__(self, side: Columns) -> None:
        self.word = 0
        tokens = side.token_of_word
        # One more word, beyond the end of the text, spares every step a bounds check.
        beyond = int(side.token_bounds[-1]) + 1
        # A view reads as fast as a list, and needs no object for each number.
        self.starts = np.append(side.token_bounds[tokens], beyond).data
        self.ends = np.append(side.token_bounds[tokens + 1], beyond).data
        self.multiword = np.append(side.is_multiword[tokens], False).data
        #: For each word, the first word of the next surface token.
        self.next_tokens = side.token_words[tokens + 1].data
        self._forms = side.column("form").strings().tolist()

    def within(self, end: int) -> bool:
        """Whether the current word belongs to a stretch that reaches to character `end`."""
        word = self.word
        return self.starts[word] < end if self.multiword[word] else self.ends[word] <= end

    def forms(self, first: int) -> list[str]:
        """What is compared of the words from `first` to here. Only surface tokens lose spaces."""
        forms, multiword = self._forms, self.multiword
        return [
            (forms[word] if multiword[word] else SPACES.sub("", forms[word])).lower()
            for word in range(first, self.word)
        ]


def _pairs(
    gold: _Cursor, system: _Cursor, gold_gap: tuple[int, int], system_gap: tuple[int, int]
) -> Iterator[tuple[int, int]]:
    """The official search, over the words of one gap."""
    (gold.word, gold_end), (system.word, system_end) = gold_gap, system_gap
    while gold.word < gold_end and system.word < system_end:
        if gold.multiword[gold.word] or system.multiword[system.word]:
            yield from _stretch_pairs(gold, system)
        else:
            _earlier(gold, system).word += 1


def _earlier(gold: _Cursor, system: _Cursor) -> _Cursor:
    return gold if gold.starts[gold.word] <= system.starts[system.word] else system


def _stretch_pairs(gold: _Cursor, system: _Cursor) -> Iterable[tuple[int, int]]:
    """Pass over a multiword token and all that overlap it, and pair the words by their forms."""
    opener, other = (gold, system) if gold.multiword[gold.word] else (system, gold)
    end = opener.ends[opener.word]
    # The official figures leave out just one ordinary word that begins before the stretch.
    if not other.multiword[other.word] and other.starts[other.word] < opener.starts[opener.word]:
        other.word += 1
    gold_first, system_first = gold.word, system.word
    while gold.within(end) or system.within(end):
        side = _earlier(gold, system)
        if side.multiword[side.word]:
            end = max(end, side.ends[side.word])
        side.word = side.next_tokens[side.word]
    gold_forms, system_forms = gold.forms(gold_first), system.forms(system_first)
    if gold_forms == system_forms:
        return zip(range(gold_first, gold.word), range(system_first, system.word), strict=True)
    if set(gold_forms).isdisjoint(system_forms):
        return ()
    return [
        (gold_first + gold_place, system_first + system_place)
        for gold_place, system_place in common_subsequence(gold_forms, system_forms)
    ]
