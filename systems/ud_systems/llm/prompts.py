"""What is sent for a sentence.

The answer is a short table with UPOS before heads and relations, after Matsuda, Ma and Asahara
(2025). They fine-tune, and ask for a table at each step. We ask for the last one alone.
"""

import json
import textwrap
from dataclasses import dataclass
from typing import Any

from conllu import TokenList

from harness.contract import words
from ud_treebanks.parts_of_speech import UPOS
from ud_treebanks.relations import UNIVERSAL

COLUMNS = ("id", "form", "upos", "head", "deprel")

#: The JSON body of a request to /chat/completions.
Request = dict[str, Any]

_TASK = f"""\
    You annotate sentences in Universal Dependencies, version 2. Each message gives one sentence, \
as numbered words. Keep those words and numbers exactly. For each word, decide in this order:

    UPOS: its part of speech, one of {", ".join(UPOS)}.
    HEAD: the ID of the word that it depends on, or 0 for the root of the sentence.
    DEPREL: its relation to that head, one of {", ".join(UNIVERSAL)}.

    Content words are heads. Adpositions, auxiliaries, copulas, determiners and conjunctions \
depend on them. The heads must form a tree: exactly one word has HEAD 0 and the relation root, \
and there is no cycle.
    """
_AS_TABLE = (
    "Answer with a table and nothing else. It has a line for each word, with five columns "
    "separated by tabs: ID, FORM, UPOS, HEAD, DEPREL."
)
_AS_JSON = (
    'Answer with a JSON object and nothing else. Its "words" lists an object for each word, with '
    '"id", "form", "upos", "head" and "deprel".'
)


def instructions(as_json: bool) -> str:
    return f"{textwrap.dedent(_TASK)}\n{_AS_JSON if as_json else _AS_TABLE}"


@dataclass(frozen=True)
class Prompt:
    instructions: str
    examples: list[TokenList]
    as_json: bool
    #: The model's name, and the other fields that every request has.
    fields: dict[str, Any]

    @property
    def labels(self) -> set[str]:
        """The relations that the examples show."""
        return {word["deprel"] for example in self.examples for word in words(example)}

    def request(self, forms: tuple[str, ...], faults: list[str]) -> Request:
        """The request that follows answers with these faults, and so differs from theirs."""
        messages = [{"role": "system", "content": self.instructions}]
        for example in self.examples:
            question = _question(tuple(word["form"] for word in words(example)))
            messages.append({"role": "user", "content": question})
            messages.append({"role": "assistant", "content": self._answer(example)})
        # The bad answers are not quoted, since one that ran on may fill the model's context.
        remarks = "".join(f"An earlier answer could not be used: {fault}.\n" for fault in faults)
        messages.append({"role": "user", "content": remarks + _question(forms)})
        schema = {"response_format": self._format(len(forms))} if self.as_json else {}
        return {**self.fields, "messages": messages, **schema}

    def _answer(self, example: TokenList) -> str:
        rows = [{column: word[column] for column in COLUMNS} for word in words(example)]
        if self.as_json:
            return json.dumps({"words": rows}, ensure_ascii=False)
        return "\n".join("\t".join(map(str, row.values())) for row in rows)

    def _format(self, length: int) -> dict[str, Any]:
        word = _object(
            id={"type": "integer"},
            form={"type": "string"},
            upos={"type": "string", "enum": list(UPOS)},
            head={"type": "integer", "minimum": 0, "maximum": length},
            deprel={"type": "string", "enum": sorted({*UNIVERSAL, *self.labels})},
        )
        rows = {"type": "array", "items": word, "minItems": length, "maxItems": length}
        schema = {"name": "parse", "strict": True, "schema": _object(words=rows)}
        return {"type": "json_schema", "json_schema": schema}


def _question(forms: tuple[str, ...]) -> str:
    return "\n".join(f"{number}\t{form}" for number, form in enumerate(forms, 1))


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
