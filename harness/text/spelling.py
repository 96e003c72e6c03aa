"""Showing a model each character as its training data spelled it, and restoring the user's own.

Unicode has several spellings of "é". All that have the same NFC form get the same analysis.
"""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import regex
from conllu import TokenList

from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.files import open_data

#: In the folder of a model whose training data is not in NFC.
SPELLINGS_FILE = ".spellings.json"
#: A larger file of a model holds weights, and no vocabulary.
_MAX_VOCABULARY_BYTES = 20_000_000

_INVISIBLE = r"[\p{Cc}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]"
is_invisible = regex.compile(f"{_INVISIBLE}+").fullmatch
#: Splits a text into grapheme clusters, each of which a reader sees as one character.
clusters = regex.compile(r"\X").findall
nfc = partial(unicodedata.normalize, "NFC")

#: Matches visible characters that are a cluster each.
_is_simple = regex.compile(
    rf"(?V1)[\p{{GCB=Other}}\p{{GCB=LV}}\p{{GCB=LVT}}--{_INVISIBLE}]*"
).fullmatch
_separates_words = regex.compile(r"[\p{Cc}\u200b]").fullmatch
_COMBINING = regex.compile(r"[\p{M}\p{GCB=V}]")
#: From "À" to the last Hangul syllable.
_COMPOSED_RANGE = range(0xC0, 0xD7A4)
_MONGOLIAN_VOWEL_SEPARATOR = "\u180e"
_SPACES_AND_CHUNK = re.compile(r"(\s*)(\S*)")
_BAD_SPACES = re.compile(r"^\s|\s\s|\s$")


class ShownText(NamedTuple):
    """A text as a model reads it."""

    text: str
    #: For each of its characters but white space: where that cluster lies in the user's text.
    starts: list[int]
    ends: list[int]


@dataclass(frozen=True)
class Spelling:
    """How text is shown to one model."""

    #: The training data's usual spelling of each NFC cluster, where that is not NFC.
    learnt: Mapping[str, str] = field(default_factory=dict)
    #: False for a test set, since the scorer needs each of its characters in some token.
    hides_invisible: bool = True

    def show(self, text: str) -> ShownText:
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        for found in _SPACES_AND_CHUNK.finditer(text):
            (spaces, chunk), start = found.groups(), found.start(2)
            parts.append(spaces)
            if self._is_unchanged(chunk):
                parts.append(chunk)
                starts += range(start, found.end())
                ends += range(start + 1, found.end() + 1)
                continue
            for cluster in clusters(chunk):
                parts.append(self._show_cluster(cluster, chunk))
                size = len(parts[-1].strip())
                starts += [start] * size
                start += len(cluster)
                ends += [start] * size
        return ShownText("".join(parts), starts, ends)

    def show_word(self, word: str) -> str:
        if self._is_unchanged(word):
            return word
        parts = (self._show_cluster(cluster, word) for cluster in clusters(word))
        if " " not in word:
            parts = (part for part in parts if part != " ")
        return "".join(parts).strip(" ") or word

    def _is_unchanged(self, text: str) -> bool:
        if text.isascii():
            return text.isprintable()
        return not self.learnt and bool(_is_simple(text)) and nfc(text) == text

    def _show_cluster(self, cluster: str, chunk: str) -> str:
        is_spelling = cluster == _MONGOLIAN_VOWEL_SEPARATOR and not is_invisible(chunk)
        if self.hides_invisible and is_invisible(cluster) and not is_spelling:
            return " " if _separates_words(cluster) else ""
        composed = nfc(cluster)
        return composed if composed.isascii() else self.learnt.get(composed, composed)

    @contextmanager
    def applied(self, sentences: list[TokenList], writes_lemmas: bool) -> Iterator[None]:
        """A block in which the sentences are spelled for the model."""
        originals = []
        for sentence in sentences:
            columns = ("form",) if writes_lemmas else ("form", "lemma")
            places = [(token, column) for token in sentence for column in columns]
            for holder, key in [*places, (sentence.metadata, "text")]:
                if (value := holder.get(key)) and (shown := self.show_word(value)) != value:
                    originals.append((holder, key, value))
                    holder[key] = shown
        yield
        for holder, key, value in originals:
            holder[key] = value
        if writes_lemmas:
            normalise_lemmas(sentences)


def normalise_lemmas(sentences: list[TokenList]) -> None:
    """Make predicted lemmas valid: no stray spaces, and in NFC if the text is."""
    tokens = [token for sentence in sentences for token in sentence]
    is_composed = all(nfc(token["form"]) == token["form"] for token in tokens)
    for token in tokens:
        if _BAD_SPACES.search(token["lemma"]):
            token["lemma"] = " ".join(token["lemma"].split()) or "_"
        if is_composed:
            token["lemma"] = nfc(token["lemma"])


def spell_like(word: str, original: str) -> str:
    """A word of a multiword token, with its characters spelled as they are in that token."""
    spellings = {nfc(cluster): cluster for cluster in clusters(original)}
    return "".join(spellings.get(cluster, cluster) for cluster in clusters(nfc(word)))


def training_spellings(files: Sequence[DataFile]) -> dict[str, str]:
    """What `Spelling.learnt` is for a model of these files."""
    if all(map(_is_in_nfc, files)):
        return {}
    return _usual_spellings(token["form"] for sentence in read_files(files) for token in sentence)


def save_spellings(files: Sequence[DataFile], folder: Path) -> None:
    if spellings := training_spellings(files):
        (folder / SPELLINGS_FILE).write_text(json.dumps(spellings), encoding="ascii")


def load_spellings(folder: Path, *needed: Path) -> dict[str, str]:
    """What `Spelling.learnt` is for the model in `folder`, which uses those in `needed`."""
    if (folder / SPELLINGS_FILE).is_file():
        saved: dict[str, str] = json.loads((folder / SPELLINGS_FILE).read_bytes())
        return saved
    # Without that file, the model's vocabularies show how its data was spelled.
    vocabulary = "\n".join(text for each in (folder, *needed) for text in _text_files(each))
    spellings = _known_only_in_parts(set(vocabulary))
    if nfc(vocabulary) != vocabulary:
        spellings |= _usual_spellings(vocabulary.split())
    return spellings


def _text_files(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.stat().st_size < _MAX_VOCABULARY_BYTES:
            with suppress(ValueError):
                content = path.read_text(encoding="utf-8")
                if path.suffix == ".json":
                    content = json.dumps(json.loads(content), ensure_ascii=False)
                yield content


def _known_only_in_parts(alphabet: set[str]) -> dict[str, str]:
    """The NFD form of each character that the alphabet lacks, but has the parts of."""
    if not _COMBINING.search("".join(alphabet)):
        return {}
    unknown = (character for character in map(chr, _COMPOSED_RANGE) if character not in alphabet)
    decomposed = ((character, unicodedata.normalize("NFD", character)) for character in unknown)
    return {
        character: parts
        for character, parts in decomposed
        if len(parts) > 1 and alphabet.issuperset(parts)
    }


def _is_in_nfc(file: DataFile) -> bool:
    with open_data(file.path) as content:
        return unicodedata.is_normalized("NFC", content.read().decode(errors="replace"))


def _usual_spellings(forms: Iterable[str]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for form, count in Counter(form for form in forms if not form.isascii()).items():
        for cluster in clusters(form):
            counts[nfc(cluster)][cluster] += count
    usual = {composed: seen.most_common(1)[0][0] for composed, seen in counts.items()}
    return {
        composed: cluster
        for composed, cluster in usual.items()
        if cluster != composed and not composed.isascii()
    }
