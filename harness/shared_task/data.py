"""A task's treebanks: listing them, fetching them ahead of a run, and splitting a corpus."""

import codecs
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from conllu import TokenList

from harness.errors import HarnessError
from harness.overwriting import check_overwrite
from harness.training.training_sets import TrainingSetChooser
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank, catalogue, matches, parent
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.files import atomic_write, open_data
from ud_treebanks.folds import split_by_guideline
from ud_treebanks.sentences import words
from ud_treebanks.task_definitions import resolve
from ud_treebanks.treebank import SPLITS
from ud_treebanks.unsplit import corpus_files


def list_treebanks(
    treebanks: Sequence[str] = (),
    *,
    task: str | Path | None = None,
    release: str | None = None,
    language: str | None = None,
    sources: Sequence[str | Path] = (),
    workdir: Path | str = "harness-work",
) -> list[dict[str, Any]]:
    """A record for each treebank of a task. What only its files can tell is None without them."""
    chosen, folder = resolve(task, release), Workdir(workdir).data
    every = chosen.select((), sources, folder)
    found = chosen.select(treebanks, sources, folder, language)
    if not chosen.own:  # No run selects a treebank without words, but the release has it.
        known = catalogue(chosen.release, sources, folder)
        named = {
            treebank.code: treebank
            for pattern in treebanks or ["all"]
            for treebank in matches(pattern, known)
        }
        if wordless := [
            treebank
            for treebank in named.values()
            if not treebank.has_words and treebank not in found
        ]:
            found = sorted([*found, *wordless], key=lambda treebank: treebank.code)
    return [_record(treebank, every) for treebank in found]


def _record(treebank: Treebank, candidates: list[Treebank]) -> dict[str, Any]:
    chosen_parent = None
    if treebank.described and not (treebank.has_train or treebank.unsplit):
        with suppress(DataError):  # Its relatives are not at hand.
            chosen_parent = parent(treebank, candidates)
    splits = {
        "train_words": treebank.train_words,
        "train_words_estimated": treebank.estimated,
        "has_train": treebank.has_train,
        "has_dev": treebank.has_dev,
    }
    return {
        "release": treebank.release,
        "code": treebank.code,
        "language": treebank.language,
        "iso": treebank.iso,
        "family": treebank.family,
        "genus": treebank.genus,
        "group": treebank.group or None,
        **(splits if treebank.described else dict.fromkeys(splits)),
        "parent": chosen_parent and chosen_parent.code,
        "licence": treebank.licence,
        "has_words": treebank.has_words,
    }


@dataclass
class Downloads:
    #: The files that a run on each treebank reads, by its code.
    files: dict[str, list[Path]] = field(default_factory=dict)
    #: Why a treebank lacks files, by its code.
    failures: dict[str, str] = field(default_factory=dict)
    #: Those among the files for which no checksum was known in advance.
    unverified: set[Path] = field(default_factory=set)
    official_runs: Path | None = None


def download(
    treebanks: Sequence[str] = (),
    *,
    task: str | Path | None = None,
    release: str | None = None,
    language: str | None = None,
    input: str | None = None,
    parents: Mapping[str, str] = {},
    official_runs: bool = False,
    sources: Sequence[str | Path] = (),
    workdir: Path | str = "harness-work",
) -> Downloads:
    """Fetch what runs with these options need. One treebank's failure does not stop the others."""
    chosen, store = resolve(task, release), Workdir(workdir)
    library, done = Library(store.data, sources), Downloads()

    def others(patterns: Sequence[str]) -> list[Treebank]:
        return chosen.select(patterns, sources, store.data, outside=True)

    named = treebanks or not official_runs
    wanted = chosen.select(treebanks, sources, store.data, language) if named else []
    chooser = TrainingSetChooser(others, library.files, library.describe)
    store.create()
    if official_runs:
        done.official_runs = library.official_runs()
    for treebank in wanted:
        try:
            files = [*library.files(treebank, "test")]
            source = others([parents[treebank.code]])[0] if treebank.code in parents else treebank
            if not source.unsplit:
                files += chooser.for_stages(["any"], source, None, treebank)["any"].files
            if (input or chosen.input or "").startswith("official"):
                files.append(library.official_input(treebank))
        except (DataError, HarnessError) as error:
            done.failures[treebank.code] = str(error)
        else:
            done.files[treebank.code] = [file.path for file in files]
            done.unverified |= {file.path for file in files if not file.verified}
    return done


@dataclass(frozen=True)
class SplitFile:
    path: Path
    sentences: int
    words: int


def split_file(
    file: Path | str, output: Path | str, *, overwrite: bool = False
) -> dict[str, SplitFile]:
    """Divide a file, or a folder or archive of files, into a treebank by UD's guideline.

    The lines are copied as they are, so that columns beyond CoNLL-U's are kept too.
    """
    corpus, output = Path(file), Path(output)
    paths = {split: output / f"{split}.conllu" for split in SPLITS}
    _check_output(corpus, output, list(paths.values()))
    check_overwrite(paths.values(), overwrite)

    header, sentences, blocks = _read(corpus)
    written = {}
    for split, indices in split_by_guideline(sentences).items():
        size = sum(len(words(sentences[i])) for i in indices)
        written[split] = SplitFile(paths[split], len(indices), size)
        with atomic_write(paths[split]) as temporary:
            temporary.write_bytes(header + b"".join(blocks[i] for i in indices))
    # What is left of an earlier split would overlap with this one.
    for split in paths.keys() - written.keys():
        paths[split].unlink(missing_ok=True)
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
