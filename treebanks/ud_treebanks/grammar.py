"""An invented language, so that the whole harness can be tried with no data.

It is subject-verb-object with case and agreement. A parser can learn most of it but not all:
some stems are both nouns and verbs, the object sometimes comes first, prepositions only lean
towards noun or verb, and relative clauses sometimes move to the end, which crosses arcs.
"""

import random
from dataclasses import dataclass

_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprstvz" for vowel in "aeiou"]
_CASES = {"Nom": "", "Acc": "m", "Gen": "s"}
#: How often a phrase with each preposition belongs to the object and not to the verb.
_PREPOSITIONS = {"da": 0.85, "su": 0.15, "po": 0.4}
#: The multiword tokens.
CONTRACTIONS = {("da", "el"): "dal", ("su", "el"): "sul"}


@dataclass(eq=False)
class Word:
    """A word, with its head given as a word so that phrases can move freely."""

    form: str
    lemma: str
    upos: str
    feats: str = "_"
    deprel: str = "root"
    head: "Word | None" = None


class Grammar:
    """Draws sentences. All grammars share one lexicon, and `seed` chooses what is said."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random("lexicon")
        stems = list(dict.fromkeys(self._stem() for _ in range(150)))
        self._stems = {
            "NOUN": stems[:60],
            "VERB": stems[60:65] + stems[2:6] + stems[65:85],
            "ADJ": [stem + "l" for stem in stems[85:105]],
            "ADV": [stem + "x" for stem in stems[105:112]],
            "PROPN": [stem.capitalize() for stem in stems[112:125]],
        }
        self._random = random.Random(seed)

    def sentence(self) -> list[Word]:
        """The words of a new sentence, in order."""
        root, words = self._clause()
        if self._chance(0.15):
            verb, clause = self._clause()
            link = [_function(",", "PUNCT", "punct", verb), _function("e", "CCONJ", "cc", verb)]
            words += link + clause
            verb.head, verb.deprel = root, "conj"
        words.append(_function("!" if self._chance(0.1) else ".", "PUNCT", "punct", root))
        words[0].form = words[0].form.capitalize()
        return words

    def _clause(self) -> tuple[Word, list[Word]]:
        plural = self._chance(0.3)
        verb = self._verb(plural)
        subject, before = self._noun_phrase(verb, "nsubj", "Nom", plural)
        middle = [verb]
        after: list[Word] = []
        moved: list[Word] = []
        if self._chance(0.2):
            moved = self._relative_clause(subject, plural)
            if self._chance(0.5):
                before, moved = before + moved, []
        if self._chance(0.2):
            middle.insert(0, _function("va", "AUX", "aux", verb))
        noun = None
        if self._chance(0.75):
            noun, after = self._noun_phrase(verb, "obj", "Acc", self._chance(0.3))
            if self._chance(0.1):
                before, after, noun = after, before, subject
        if self._chance(0.5):
            after += self._prepositional_phrase(verb, noun)
        if self._chance(0.25):
            adverb = self._draw("ADV")
            after.append(Word(adverb, adverb, "ADV", "_", "advmod", verb))
        return verb, before + middle + after + moved

    def _verb(self, plural: bool) -> Word:
        stem, past = self._draw("VERB"), self._chance(0.5)
        feats = f"Number={'Plur' if plural else 'Sing'}|Tense={'Past' if past else 'Pres'}"
        ending = ("t" if past else "") + ("in" if plural else "")
        return Word(stem + ending, stem, "VERB", feats)

    def _noun_phrase(
        self, head: Word, deprel: str, case: str, plural: bool = False
    ) -> tuple[Word, list[Word]]:
        upos = "PROPN" if not plural and self._chance(0.15) else "NOUN"
        stem = self._draw(upos)
        # Plurals do not mark the accusative, so only the sentence tells their case.
        plural_ending = "ns" if case == "Gen" else "n"
        ending = plural_ending if plural else _CASES[case]
        feats = f"Case={case}|Number={'Plur' if plural else 'Sing'}"
        noun = Word(stem + ending, stem, upos, feats, deprel, head)
        words = [noun]
        if upos == "NOUN" and self._chance(0.3):
            adjective = self._draw("ADJ")
            words.insert(0, Word(adjective, adjective, "ADJ", "Degree=Pos", "amod", noun))
        if upos == "NOUN" and self._chance(0.55):
            words.insert(0, Word("el", "el", "DET", "Definite=Def|PronType=Art", "det", noun))
        if case != "Gen" and self._chance(0.12):
            words += self._noun_phrase(noun, "nmod:poss", "Gen")[1]
        return noun, words

    def _prepositional_phrase(self, verb: Word, noun: Word | None) -> list[Word]:
        [preposition] = self._random.choices(list(_PREPOSITIONS))
        low = self._chance(_PREPOSITIONS[preposition])
        head, deprel = (noun, "nmod") if noun and low else (verb, "obl")
        complement, words = self._noun_phrase(head, deprel, "Acc")
        return [_function(preposition, "ADP", "case", complement), *words]

    def _relative_clause(self, noun: Word, plural: bool) -> list[Word]:
        verb = self._verb(plural)
        verb.head, verb.deprel = noun, "acl:relcl"
        pronoun = Word("ki", "ki", "PRON", "PronType=Rel", "nsubj", verb)
        return [pronoun, verb, *self._noun_phrase(verb, "obj", "Acc")[1]]

    def _stem(self) -> str:
        return "".join(self._random.choices(_SYLLABLES, k=3 if self._chance(0.3) else 2))

    def _draw(self, upos: str) -> str:
        """A stem by Zipf's law, so that test sets have unseen words."""
        stems = self._stems[upos]
        return self._random.choices(stems, [1 / rank for rank in range(1, len(stems) + 1)])[0]

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _function(form: str, upos: str, deprel: str, head: Word) -> Word:
    return Word(form, form, upos, "_", deprel, head)
