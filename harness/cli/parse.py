"""`harness parse`."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from harness.cli import options

if TYPE_CHECKING:
    from conllu import TokenList

# The first line that is neither blank nor a comment starts with an ID and a tab. One whose tabs
# have become spaces counts too, so that it is refused and not parsed as prose.
_CONLLU = re.compile(rb"(\xef\xbb\xbf)?(\s*#.*\n)*\s*[0-9]+([-.][0-9]+)?(\t| .* _\s)")


@click.command("parse")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--system", required=True, help="A system's name or a recipe's path.")
@click.option("--treebank", required=True, help="The code or folder that it was run on.")
@click.option(
    "--from",
    "kind",
    type=click.Choice(["text", "conllu"]),
    help="What FILE holds. Default: CoNLL-U if it is named or begins as such.",
)
@click.option("--keep-tags", is_flag=True, help="Use the lemmas and tags of a CoNLL-U file.")
@options.release
@options.workdir
@options.settings
@click.option("--seed", type=int, default=1, show_default=True, help="The seed of the run.")
@options.quick
@options.device
def command(file: BinaryIO, kind: str | None, keep_tags: bool, **trained: Any) -> None:
    """Annotate raw text or CoNLL-U, from FILE or standard input, and print CoNLL-U.

    The models are those that `run-all` trained with the same options.
    """
    from harness.parsing.pipeline import Pipeline
    from harness.parsing.stored import StoredSystem
    from ud_treebanks import conllu
    from ud_treebanks.text import passages

    pipeline = Pipeline(StoredSystem(**trained))
    name = getattr(file, "name", "<stdin>")
    head = file.read(1 << 16)
    stream = io.BufferedReader(_Rejoined(head, file))
    if kind == "conllu" or (not kind and (name.lower().endswith(".conllu") or _CONLLU.match(head))):
        parsed = pipeline.parse_sentences(_limited(conllu.stream(stream, name), name), keep_tags)
    elif keep_tags:
        raise click.UsageError(f"--keep-tags needs CoNLL-U, and {name} is raw text.")
    else:
        parsed = pipeline.parse_text(passages(stream, name))
    output, empty = sys.stdout.buffer, True
    with redirect_stdout(sys.stderr):  # What a plug-in prints is not CoNLL-U.
        for sentence in parsed:
            output.write(conllu.dumps([sentence]).encode())
            empty = False
    output.flush()
    if empty:
        raise click.ClickException(f"{name} is empty.")


def _limited(sentences: Iterator["TokenList"], name: str) -> Iterator["TokenList"]:
    from ud_treebanks.sentences import check_limits

    for number, sentence in enumerate(sentences, 1):
        check_limits([sentence], name, number)
        yield sentence


class _Rejoined(io.RawIOBase):
    """A stream whose head was read already. A pipe cannot seek back."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
