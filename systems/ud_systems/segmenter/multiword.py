"""The ways in which a token may split into words: those on record, or else learnt edit rules."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from ud_systems.neural import Symbols
from ud_systems.neural.lemmas import Rule, edit_rule

#: A rule edits a token into its words with this between them. No form holds it.
BETWEEN = "\n"
WHOLE = str(Rule("keep"))
#: A rule is tried on new tokens if training has it for this many different ones.
MIN_FORMS = 2
#: A longer token is never split.
MAX_CHARACTERS = 100


def rule_of(form: str, words: Sequence[str], blank_words: bool = False) -> str:
    """With `blank_words`, words that have no forms come from a rule that fits any token."""
    splits = len(words) > 1 and len(form) <= MAX_CHARACTERS
    if splits and blank_words and set(words) == {"_"}:
        return str(Rule("blank", new_prefix=BETWEEN.join(words)))
    return edit_rule(form, BETWEEN.join(words)) if splits else WHOLE


def collect_rules(forms: Sequence[str], rules: Sequence[str]) -> Symbols:
    """The rules, and each reading of every token that has been split."""
    pairs = dict.fromkeys(zip(forms, rules, strict=True))
    split = {form for form, rule in pairs if rule != WHOLE}
    return {
        "rules": list(dict.fromkeys([WHOLE, *rules])),
        "readings": [f"{form}\t{rule}" for form, rule in pairs if form in split],
    }


class WordSplitter:
    """Knows rules by their numbers. Rule 0 leaves a token whole."""

    def __init__(self, symbols: Symbols) -> None:
        self.numbers = {rule: number for number, rule in enumerate(symbols["rules"])}
        self.rules = [Rule(*rule.split("\t")) for rule in self.numbers]
        self.readings: dict[str, list[int]] = defaultdict(list)
        for reading in symbols["readings"]:
            form, rule = reading.split("\t", 1)
            self.readings[form].append(self.numbers[rule])
        uses = Counter(number for numbers in self.readings.values() for number in numbers)
        #: The general rules, by the first and the last letter that they ask for, if any.
        self.by_ends: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, edit in enumerate(self.rules):
            if number and uses[number] >= MIN_FORMS:
                ends = edit.old_prefix.lower()[:1], edit.old_suffix.lower()[-1:]
                self.by_ends[ends].append(number)
        self.fitting = lru_cache(maxsize=2**16)(self._fitting)

    def _fitting(self, form: str) -> list[int]:
        """The rules that would be open to a token if it were new."""
        lower = form.lower()
        ends = product(("", lower[0]), ("", lower[-1])) if len(form) <= MAX_CHARACTERS else ()
        near = (number for pair in ends for number in self.by_ends.get(pair, ()))
        return [0, *(number for number in near if self.words(form, number))]

    def choices(self, form: str) -> list[int]:
        return self.readings.get(form) or self.fitting(form)

    def words(self, form: str, number: int) -> list[str]:
        """The words that a rule makes of a token; none if it does not fit."""
        if not number:
            return [form]
        words = [word.strip() for word in (self.rules[number].apply(form) or "").split(BETWEEN)]
        return words if all(words) else []
