"""A language model as tagger and parser, behind any OpenAI-compatible chat endpoint."""

import hashlib
import random
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from conllu import TokenList
from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from harness.contract import Context, FitStage, HarnessError, Model, Operational, words
from ud_systems.llm.parser import ChatModel
from ud_systems.llm.prompts import Prompt, instructions
from ud_systems.llm.replies import ReplyStore
from ud_systems.llm.server import USUAL_KEY_VARIABLE, Server
from ud_treebanks import conllu
from ud_treebanks.copies import copy_key
from ud_treebanks.sentences import blank

EXAMPLES_FILE = "examples.conllu"
#: Shorter sentences show little, and longer ones are paid for in every request.
EXAMPLE_WORDS = range(5, 31)
#: Kept beyond `shots`, to stand in for examples that turn out to be copies of test sentences.
SPARE_EXAMPLES = 200


class ChatParser(FitStage):
    """Asks for one sentence at a time. Its only training is to draw the examples."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    writes = ("upos", "head", "deprel")
    prediction_settings = (
        *("url", "model", "temperature", "max_tokens"),
        *("json_schema", "options", "attempts"),
    )
    path_settings = ("prompt",)
    loads_read_only = True
    makes_requests = True
    caveat = "Public treebanks, with their test sets, may be in a language model's training data."

    #: The address before /chat/completions, such as http://localhost:8000/v1.
    url: str = ""
    model: str = ""
    #: A file of instructions, in place of ours.
    prompt: str = ""
    shots: NonNegativeInt = 0
    #: How often a sentence is asked for before it is given up on.
    attempts: PositiveInt = 3
    #: None leaves these two to the server.
    temperature: float | None = Field(default=0, ge=0)
    max_tokens: PositiveInt | None = None
    json_schema: bool = False
    #: Further fields of each request, such as reasoning_effort.
    options: dict[str, Any] = {}
    holdout: float = Field(default=0, ge=0, lt=1)

    key_variable: Operational[str] = USUAL_KEY_VARIABLE
    concurrency: Operational[PositiveInt] = 4
    #: The seconds to wait for a reply.
    timeout: Operational[PositiveFloat] = 300
    #: How often a request is repeated when the server is busy, down or late.
    retries: Operational[NonNegativeInt] = 5

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        # The message for a ValueError would quote the address, which may hold a secret.
        if any(mark in url for mark in "@?#"):
            raise HarnessError(
                "`url` is recorded with the results, so it may hold no name, password or query. "
                f"Put the key in the variable {USUAL_KEY_VARIABLE}."
            )
        if url and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
            raise HarnessError("`url` must be an address such as http://localhost:8000/v1.")
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("options")
    @classmethod
    def _check_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        reserved = {"model", "messages", "stream", "temperature", "max_tokens", "api_key"}
        if found := sorted(reserved & options.keys()):
            raise HarnessError(f"`options` cannot hold {found[0]}, which the stage sets itself.")
        return options

    def needs_training(self) -> bool:
        return self.shots > 0

    def missing_input(self) -> str:
        if not (self.url and self.model):
            return (
                "it has no default address or model. Give both, as in "
                "--set parser.url=http://localhost:8000/v1 --set parser.model=NAME."
            )
        if not find_spec("openai"):
            return "it needs the openai package: pip install 'ud-harness[llm]'."
        return ""

    def code_files(self) -> list[Path]:
        # With this method, an exported model is trusted no more than a command is. Its card
        # therefore cannot choose the address that the user's key is sent to.
        return [Path(self.prompt).expanduser().absolute()] if self.prompt else []

    def fingerprint(self) -> str:
        for path in self.code_files():
            if not path.is_file():
                raise HarnessError(f"`prompt` must name a file, and there is no {path}.")
        text = self._instructions({path: path.read_bytes() for path in self.code_files()})
        return hashlib.sha256(text.encode()).hexdigest()

    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        distinct = list({copy_key(sentence): sentence for sentence in train}.values())
        random.Random(context.seed).shuffle(distinct)
        distinct.sort(key=lambda sentence: len(words(sentence)) not in EXAMPLE_WORDS)
        drawn = distinct[: self.shots + SPARE_EXAMPLES]
        conllu.write(folder / EXAMPLES_FILE, [blank(sentence, self.writes) for sentence in drawn])

    def load(self, folder: Path, context: Context) -> Model:
        if missing := self.missing_input():
            raise HarnessError(missing)
        fields = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        prompt = Prompt(
            self._instructions(dict(context.code)),
            self._examples(folder, context),
            self.json_schema,
            {"model": self.model}
            | {name: value for name, value in fields.items() if value is not None}
            | self.options,
        )
        # Each seed gets its own sample of a model that draws at random.
        seed = None if self.temperature == 0 else context.seed
        return ChatModel(
            prompt,
            ReplyStore(context.replies, self.url, self.model, seed),
            Server(self.url, self.key_variable, self.timeout, self.retries),
            self.attempts,
            self.concurrency,
            context,
        )

    def _instructions(self, files: dict[Path, bytes]) -> str:
        for path in self.code_files():
            try:
                text = "\n".join(files[path].decode("utf-8-sig").splitlines()).strip()
            except UnicodeDecodeError:
                raise HarnessError(f"{path} is not text in UTF-8. Save it as that.") from None
            if not text:
                raise HarnessError(f"The prompt {path} is empty.")
            return text
        return instructions(self.json_schema)

    def _examples(self, folder: Path, context: Context) -> list[TokenList]:
        drawn = conllu.read(folder / EXAMPLES_FILE) if self.shots else []
        usable = [sentence for sentence in drawn if not context.is_scored(sentence)]
        if len(usable) < self.shots:
            raise HarnessError(
                f"`shots` is {self.shots}, but only {len(usable)} training sentences can serve as "
                "examples, since copies of each other or of a test sentence cannot. Lower it."
            )
        return usable[: self.shots]
