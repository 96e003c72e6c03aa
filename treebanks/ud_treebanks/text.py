"""Raw text: made from a gold file as the 2018 organisers made it, or read from a user's file."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import BinaryIO

from conllu.models import Token, TokenList

from ud_treebanks.conllu import not_utf8
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import copy, place, surface_tokens
from ud_treebanks.spacing import has_space_after, remove_space_after, with_spacing

#: The most characters of the text that one passage holds.
PASSAGE_SIZE = 100_000
#: A mark of layout on more than this share of the sentences gives their boundaries away.
MAX_MARKED_SHARE = 0.75

_HAN_OR_KANA = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_SPACED_LINE = re.compile(r"(.{1,80}|[^ ]+)(?: |$)")
_LATIN = r"[0-9A-Za-zÀ-ÖØ-öø-ɏ０-９Ａ-Ｚａ-ｚ]"
_UNSPACED_LINE = re.compile(rf".{{1,81}}(?!(?<={_LATIN}){_LATIN})|{_LATIN}+")
# Python takes these for white space, but a tokenizer may take them for words.
_OTHER_BREAKS = str.maketrans(
    dict.fromkeys("\v\f\x1c\x1d\x1e\x1f\x85\u2028", "\n") | {"\u2029": "\n\n"}
)
_BLANK_LINES = re.compile(r"\n\s*\n")
_TRAILING_SPACES = re.compile(r"(?<![ \t])[ \t]+\n")
# Where to cut a passage, best first: after a paragraph, a likely sentence, a line, a word.
_CUTS = [re.compile(f".*({end})", re.DOTALL) for end in (r"\n\n", r"[.!?]\s|[。！？]", r"\n", " ")]


def raw_text(sentences: Iterable[TokenList]) -> str:
    """The text that the sentences spell. Only paragraph breaks show, never sentence breaks."""
    texts = list(paragraphs(map(with_spacing, sentences)))
    # The organisers broke Chinese and Japanese lines inside words. Sparing a tokenizer that would
    # make its scores incomparable with theirs.
    line = _UNSPACED_LINE if _is_unspaced(texts) else _SPACED_LINE
    return "".join("\n".join(line.findall(text)) + "\n\n" for text in texts)


def _is_unspaced(texts: list[str]) -> bool:
    return 2 * sum(len(_HAN_OR_KANA.findall(text)) for text in texts) > sum(map(len, texts))


def as_running_text(sentences: list[TokenList]) -> list[TokenList]:
    """Copies that are spaced as `# text` is, and whose layout does not show where sentences end.

    Annotation tools often mark each sentence as a paragraph or a document, and space its end
    unlike the rest: with a space in a script that has none, or the other way round.
    """
    sentences = [copy(with_spacing(sentence)) for sentence in sentences]
    for comment in ("newpar", "newdoc"):
        if len(list(paragraphs(sentences))) > max(1, MAX_MARKED_SHARE * len(sentences)):
            for sentence in sentences:
                _remove_paragraph_marks(sentence, comment)
    texts = [text for sentence in sentences for text in paragraphs([sentence])]
    mostly_spaced = 2 * sum(" " in text for text in texts) >= len(texts)
    last_tokens = [list(surface_tokens(sentence))[-1] for sentence in sentences]
    joined = [token for token in last_tokens if not has_space_after(token)]
    if _is_unspaced(texts):
        for token in [] if mostly_spaced else last_tokens:
            remove_space_after(token)
    elif mostly_spaced and len(joined) > max(1, MAX_MARKED_SHARE * len(sentences)):
        for token in joined:
            _remove_mark(token, "SpaceAfter=No")
    return sentences


def _remove_paragraph_marks(sentence: TokenList, comment: str) -> None:
    for key in list(sentence.metadata):
        if key.split(" ")[0] == comment:
            del sentence.metadata[key]
    for token in sentence:
        _remove_mark(token, "NewPar=Yes")


def _remove_mark(token: Token, mark: str) -> None:
    token["misc"] = "|".join(other for other in token["misc"].split("|") if other != mark) or "_"


def paragraphs(sentences: Iterable[TokenList]) -> Iterator[str]:
    """The text of each paragraph, on one line."""
    pieces: list[str] = []
    for sentence in sentences:
        starts = any(key.split(" ")[0] in ("newdoc", "newpar") for key in sentence.metadata)
        for token in surface_tokens(sentence):
            marks = token["misc"].split("|")
            if pieces and (starts or "NewPar=Yes" in marks):
                yield "".join(pieces).rstrip(" ")
                pieces = []
            starts = False
            pieces.append(token["form"] if "SpaceAfter=No" in marks else token["form"] + " ")
    if pieces:
        yield "".join(pieces).rstrip(" ")


def check_has_text(sentences: list[TokenList], name: str) -> None:
    """Refuse a file whose raw text would be its tokens, with even the punctuation spaced."""
    tokens = [list(surface_tokens(sentence)) for sentence in sentences]
    has_marks = not all(has_space_after(token) for row in tokens for token in row)
    if has_marks or any(sentence.metadata.get("text") for sentence in sentences):
        return
    punctuated = sum(any(_is_punctuation(token["form"]) for token in row) for row in tokens)
    if 2 * punctuated > len(sentences):
        raise DataError(
            f"{name} has neither `# text` nor SpaceAfter=No, so its raw text would give the tokens "
            'away. Add either, or use --input gold-tokens (in a task file, input = "gold-tokens")'
        )


def _is_punctuation(form: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in form)


def text_mismatch(sentences: Iterable[TokenList], name: str) -> str | None:
    """A warning if any `# text` contradicts the tokens or their SpaceAfter=No marks."""
    faults = []
    for number, sentence in enumerate(sentences, 1):
        if stated := sentence.metadata.get("text"):
            spelled = " ".join(paragraphs([with_spacing(sentence)]))
            if stated.split() != spelled.split():
                faults.append((number, sentence, stated.split(), spelled.split()))
    if not faults:
        return None
    number, sentence, text, tokens = faults[0]
    at = next(i for i, (one, other) in enumerate(zip_longest(text, tokens)) if one != other)
    return (
        f"{place(name, number, sentence)}: `# text` has {' '.join(text[at : at + 2])!r} where the "
        f"words and SpaceAfter=No marks spell {' '.join(tokens[at : at + 2])!r}; they disagree in "
        f"{len(faults):,} of the sentences. Raw input follows the words, as the scorer does"
    )


def passages(binary_file: BinaryIO, name: str) -> Iterator[str]:
    """The pieces of a text, each ending in one line break."""
    return (piece.rstrip() + "\n" for piece in pieces(binary_file, name))


def pieces(binary_file: BinaryIO, name: str) -> Iterator[str]:
    """A UTF-8 text in pieces of bounded size, cut at paragraph ends where it has any.

    The way it was saved leaves no trace: a BOM, line ends, trailing spaces, extra blank lines.
    """
    text = ""
    for block in _decode(binary_file, name):
        text += block.translate(_OTHER_BREAKS)
        text = _BLANK_LINES.sub("\n\n", _TRAILING_SPACES.sub("\n", text)).lstrip()
        while len(text.rstrip()) > PASSAGE_SIZE:
            cuts = (end.match(text, 0, PASSAGE_SIZE) for end in _CUTS)
            cut = next((found.end() for found in cuts if found), PASSAGE_SIZE)
            rest = text[cut:].lstrip()
            yield text[: len(text) - len(rest)]
            text = rest
        if len(text) > 10 * PASSAGE_SIZE:
            raise DataError(f"{name} has a run of spaces over the limit of {9 * PASSAGE_SIZE:,}")
    if text.strip():
        yield text.strip() + "\n"


def _decode(binary_file: BinaryIO, name: str) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), True)
    line = 1
    try:
        while block := binary_file.read(PASSAGE_SIZE):
            yield decoder.decode(block)
            line += block.count(b"\n")
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise DataError(f"{name} line {line}: {not_utf8(error.object[error.start])}") from None
