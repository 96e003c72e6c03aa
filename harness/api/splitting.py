"""Dividing an annotated corpus into train, dev and test."""

import codecs
import io
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from conllu import TokenList

from harness.api.arguments import Name
from harness.api.checking import checked
from harness.errors import HarnessError
from harness.overwriting import check_overwrite
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write, open_data
from ud_treebanks.folds import split_by_guideline
from ud_treebanks.sentences import words
from ud_treebanks.treebank import SPLITS
from ud_treebanks.unsplit import corpus_files


@dataclass(frozen=True)
class SplitFile:
    path: Path
    sentences: int
    words: int


@checked
def split(file: Name, output: Name, *, overwrite: bool = False) -> dict[str, SplitFile]:
    """Divide a file, or a folder or archive of files, into a treebank by UD's guideline.

    The lines are copied as they are, so that columns beyond CoNLL-U's are kept too.
    """
    corpus, folder = Path(file), Path(output)
    paths = {name: folder / f"{name}.conllu" for name in SPLITS}
    _check_output(corpus, folder, list(paths.values()))
    check_overwrite(paths.values(), overwrite)

    header, sentences, blocks = _read(corpus)
    written = {}
    for name, indices in split_by_guideline(sentences).items():
        size = sum(len(words(sentences[i])) for i in indices)
        written[name] = SplitFile(paths[name], len(indices), size)
        with atomic_write(paths[name]) as temporary:
            temporary.write_bytes(header + b"".join(blocks[i] for i in indices))
    # What is left of an earlier split would overlap with this one.
    for name in paths.keys() - written.keys():
        paths[name].unlink(missing_ok=True)
    return written


def _check_output(corpus: Path, output: Path, paths: list[Path]) -> None:
    if corpus.resolve() in map(Path.resolve, paths) or output.resolve().is_relative_to(
        corpus.resolve()
    ):
        raise HarnessError(f"The split would be written into {corpus} itself. Name another folder.")
    others = [path.name for path in output.glob("*") if conllu.stem(path) and path not in paths]
    if others:
        raise HarnessError(
            f"{output} already holds {', '.join(sorted(others))}. Name another folder."
        )


def _read(corpus: Path) -> tuple[bytes, list[TokenList], list[bytes]]:
    """The header of CoNLL-U Plus if there is one, the sentences, and the lines of each."""
    headers: dict[bytes, tuple[str, bytes]] = {}
    sentences: list[TokenList] = []
    blocks = []
    with corpus_files(corpus) as files:
        for name, path in files.items():
            with open_data(path) as opened:
                content = opened.read().removeprefix(codecs.BOM_UTF8)
            if not (part := list(conllu.stream(io.BytesIO(content), name))):
                continue
            lines = io.BytesIO(content).readlines()
            newline = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
            header = lines[0] if conllu.is_plus(content) else b""
            headers.setdefault(header.strip(), (name, header))
            # A sentence's last line is the line of its last token.
            ends = [conllu.line_of(sentence, sentence[-1]) for sentence in part]
            for start, end in pairwise([1 if header else 0, *ends]):
                block = b"".join(line for line in lines[start:end] if line.strip())
                blocks.append(block.rstrip(b"\r\n") + 2 * newline)
            sentences += part
    if not sentences:
        raise DataError(f"{corpus} is empty")
    (first, header), *others = headers.values()
    if others:
        raise DataError(
            f"{first} and {others[0][0]} cannot be joined: their global.columns lines differ"
        )
    return header, sentences, blocks
