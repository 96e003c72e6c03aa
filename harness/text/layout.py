"""Writing tokens as sentences: the user's characters, the spacing, and UD's comments."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import count

from conllu import Token, TokenList

from harness.text.spelling import normalise_lemmas, spell_like
from harness.text.tokens import TextToken
from ud_treebanks.conllu import FileSentence
from ud_treebanks.sentences import surface_tokens
from ud_treebanks.spacing import has_space_after

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
#: A line break is as a space, and `# newpar` tells of a blank line.
_USUAL_GAPS = ("", " ", "\n", "\n\n")
_SPACE = re.compile(r"\s")


def running_text(
    text: str, sentences: Sequence[list[TextToken]], starts_paragraph: bool = True
) -> list[TokenList]:
    """The sentences of a text, with `# newpar` after each blank line."""
    result = []
    for number, tokens in enumerate(sentences):
        start = tokens[0].start if number else 0
        end = sentences[number + 1][0].start if number + 1 < len(sentences) else None
        sentence = make_sentence(text, tokens, start, end)
        if number:
            starts_paragraph = text.count("\n", sentences[number - 1][-1].end, start) > 1
        else:
            sentence.metadata["newdoc"] = None
        if starts_paragraph:
            sentence.metadata["newpar"] = None
        result.append(sentence)
    normalise_lemmas(result)
    return result


def make_sentence(text: str, tokens: list[TextToken], start: int, end: int | None) -> TokenList:
    """The sentence that lies between `start` and `end`. With no `end`, nothing follows it."""
    words = [word for token in tokens for word in token.words]
    numbers = {word["id"]: number for number, word in enumerate(words, 1)}
    for number, word in enumerate(words, 1):
        word["id"], word["head"] = number, numbers.get(word["head"], word["head"])
    rows: list[Token] = []
    for token, following in zip(tokens, [*(token.start for token in tokens[1:]), end], strict=True):
        row, form = token.row, _form(text, token)
        if following is None:
            marks = _last_marks(text[token.end :].rstrip())
        else:
            marks = _marks(text[token.end : following], row)
        if form != text[token.start : token.end]:
            marks.append(f"SpacesInToken={_escape(text[token.start : token.end])}")
        if not rows and text[start : token.start].strip():
            marks.append(f"SpacesBefore={_escape(text[start : token.start])}")
        if row is not token.words[0]:
            row["id"] = (token.words[0]["id"], "-", token.words[-1]["id"])
            rows.append(row)
            for word in token.words:
                word["misc"] = "_"
                if form != row["form"]:
                    word["form"] = spell_like(word["form"], form)
        row["form"], row["misc"] = form, "|".join(marks) or "_"
        rows += token.words
    return TokenList(rows)


def _form(text: str, token: TextToken) -> str:
    """A single space of any kind stays in a form. Anything else between its parts is a space."""
    form, last_end = "", token.start
    for start, end in token.parts:
        if gap := text[last_end:start]:
            form += gap if len(gap) == 1 and unicodedata.category(gap) == "Zs" else " "
        form += "".join(text[start:end].split())
        last_end = end
    return form


def _marks(gap: str, row: Token) -> list[str]:
    # A tokenizer may find that a line break is no space, as in Chinese.
    is_joined = not _SPACE.search(gap) or (gap == "\n" and not has_space_after(row))
    marks = ["SpaceAfter=No"] if is_joined else []
    return marks if gap in _USUAL_GAPS else [*marks, f"SpacesAfter={_escape(gap)}"]


def _last_marks(rest: str) -> list[str]:
    return [f"SpacesAfter={_escape(rest)}"] if rest else []


def _escape(text: str) -> str:
    escaped = ""
    for character in text:
        if character in _ESCAPES:
            escaped += _ESCAPES[character]
        elif character.isprintable() or character > "\uffff":
            escaped += character
        else:
            escaped += f"\\u{ord(character):04X}"
    return escaped


def add_required_comments(sentence: TokenList, sent_id: str) -> None:
    """Give a sentence the `# sent_id` and `# text` that it lacks."""
    if not sentence.metadata.get("sent_id"):
        set_comment(sentence, "sent_id", sent_id)
    if not sentence.metadata.get("text"):
        tokens = surface_tokens(sentence)
        forms = (token["form"] + (" " if has_space_after(token) else "") for token in tokens)
        set_comment(sentence, "text", "".join(forms).strip())


def number_sentences(sentences: Sequence[TokenList]) -> None:
    """Give each sentence of a file the comments that it lacks, with an id that no other has."""
    used = {sentence.metadata.get("sent_id") for sentence in sentences}
    unused = (str(number) for number in count(1) if str(number) not in used)
    for sentence, sent_id in zip(sentences, unused, strict=False):
        add_required_comments(sentence, sent_id)


def set_comment(sentence: TokenList, key: str, value: str) -> None:
    """Set one comment, and leave the others of a file as they are spelled."""
    if isinstance(sentence, FileSentence):
        line = f"# {key} = {value}"
        if key in sentence.metadata:
            sentence.comments = [
                line if _key(comment) == key else comment for comment in sentence.comments
            ]
        else:
            sentence.comments = [*sentence.comments, line]
    sentence.metadata[key] = value


def remove_comment(sentence: TokenList, key: str) -> None:
    if key in sentence.metadata and isinstance(sentence, FileSentence):
        sentence.comments = [comment for comment in sentence.comments if _key(comment) != key]
    sentence.metadata.pop(key, None)


def _key(comment: str) -> str:
    return comment[1:].partition("=")[0].strip()
