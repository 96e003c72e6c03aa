"""A task's treebanks: listing them, fetching them ahead of a run, and making one from a file."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.runs.workdir import Workdir
from harness.training.training_sets import TrainingSetChooser
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank, catalogue, matches, parent
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.files import aside, open_data
from ud_treebanks.folds import split_by_guideline
from ud_treebanks.sentences import words
from ud_treebanks.tasks import resolve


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
        named = {it.code: it for pattern in treebanks or ["all"] for it in matches(pattern, known)}
        if wordless := [it for it in named.values() if not it.has_words and it not in found]:
            found = sorted([*found, *wordless], key=lambda it: it.code)
    return [_record(treebank, every) for treebank in found]


def _record(treebank: Treebank, candidates: list[Treebank]) -> dict[str, Any]:
    elder = None
    if treebank.surveyed and not (treebank.has_train or treebank.unsplit):
        with suppress(DataError):  # Its relatives are not at hand.
            elder = parent(treebank, candidates)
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
        **(splits if treebank.surveyed else dict.fromkeys(splits)),
        "parent": elder and elder.code,
        "licence": treebank.licence,
        "has_words": treebank.has_words,
    }


@dataclass
class Downloads:
    #: The files that a run on each treebank reads, by its code.
    files: dict[str, list[Path]] = field(default_factory=dict)
    #: Why a treebank lacks files, by its code.
    failures: dict[str, str] = field(default_factory=dict)
    #: Those among the files that no checksum known in advance vouches for.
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
    chooser = TrainingSetChooser(others, library.files, library.survey)
    store.create()
    if official_runs:
        done.official_runs = library.official_runs()
    for treebank in wanted:
        try:
            files = [*library.files(treebank, "test")]
            teacher = others([parents[treebank.code]])[0] if treebank.code in parents else treebank
            if not teacher.unsplit:
                files += chooser.for_stages(["any"], teacher, None, treebank)["any"].files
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


def split_file(file: Path | str, output: Path | str) -> dict[str, SplitFile]:
    """Divide a file into train, dev and test files in a folder, by UD's guideline.

    The lines are copied as they are, so that columns beyond CoNLL-U's are kept too.
    """
    output = Path(output)
    if present := sorted(path.name for path in output.glob("*") if conllu.stem(path)):
        raise DataError(f"{output} already holds {', '.join(present)}; name another folder")
    with open_data(file) as opened:
        content = opened.read()
    sentences = list(conllu.stream(io.BytesIO(content), str(file)))
    if not sentences:
        raise DataError(f"{file} is empty")
    lines = io.BytesIO(content).readlines()
    newline = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
    # A sentence's last line is the last line of its last token.
    ends = [0, *(conllu.line_of(sentence, sentence[-1]) for sentence in sentences)]
    written = {}
    for split, indices in split_by_guideline(sentences).items():
        header = lines[0] if indices[0] and conllu.is_plus(content) else b""
        body = b"".join(lines[ends[indices[0]] : ends[indices[-1] + 1]]).strip(b"\r\n")
        size = sum(len(words(sentences[i])) for i in indices)
        written[split] = SplitFile(output / f"{split}.conllu", len(indices), size)
        with aside(written[split].path) as draft:
            draft.write_bytes(header + body + 2 * newline)
    return written
