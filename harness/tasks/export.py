"""`task export`: what participants get, with no gold test annotation."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Self

from conllu import TokenList
from pydantic import AfterValidator, BaseModel, ValidationError

from harness.engine.overlap import MAX_SHARE, MIN_WORDS
from harness.engine.plan import conditions
from harness.errors import HarnessError
from harness.recipes.system import SUPPLIED
from harness.runs.imports import read_gold
from harness.runs.run import Input
from harness.runs.workdir import Workdir
from harness.scoring.counts import Scoring, asks_enhanced
from harness.store import files
from ud_treebanks import conllu
from ud_treebanks.fetch import Library, read_files
from ud_treebanks.sentences import blank, words
from ud_treebanks.tasks import resolve
from ud_treebanks.text import paragraphs, raw_text
from ud_treebanks.treebank import Treebank

log = logging.getLogger(__name__)

METADATA = "metadata.json"


def _inside(path: str) -> str:
    if Path(path).is_absolute() or ".." in Path(path).parts:
        raise ValueError("the path leaves the export")
    return path


_File = Annotated[str, AfterValidator(_inside)]


class Entry(BaseModel):
    """A treebank in an export. Nothing here may hint at the test set's sentences or words."""

    code: str
    language: str
    group: str
    licence: str
    input: _File
    #: The name that a participant's output must have.
    output: str
    train: _File | None = None
    dev: _File | None = None


class Export(BaseModel):
    """The content of an export's metadata.json."""

    task: str
    release: str
    input: Input
    scoring: Scoring
    metrics: list[str]
    treebanks: list[Entry] = []

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / METADATA).read_bytes())
        except (FileNotFoundError, ValidationError):
            raise HarnessError(
                f"{folder} is not a task's export: it has no {METADATA} from `harness task export`."
            ) from None

    @property
    def paths(self) -> list[str]:
        return [path for it in self.treebanks for path in (it.input, it.train, it.dev) if path]


def export_task(
    task: str | Path,
    output: str | Path,
    *,
    sources: Sequence[str | Path] = (),
    workdir: str | Path,
) -> Export:
    """Write a task's training and dev files, its blind test inputs and its metadata to a folder."""
    folder, chosen, store = Path(output).expanduser(), resolve(task), Workdir(workdir)
    library = Library(store.data, sources)
    # Any other folder may hold gold files, which would be handed out with the export.
    if any(folder.glob("[!.]*")) and not (folder / METADATA).exists():
        raise HarnessError(f"{folder} is not empty. Export to a new folder.")
    earlier = Export.read(folder).paths if (folder / METADATA).exists() else []

    input, scoring = conditions(chosen, None, None)
    export = Export(
        task=chosen.name,
        release=chosen.release,
        input=input,
        scoring=scoring,
        metrics=list(chosen.metrics),
    )
    treebanks = [library.survey(it) for it in chosen.select((), sources, store.data)]
    contents: dict[str, str] = {}
    tests: dict[str, list[tuple[str, ...]]] = {}
    given: dict[int, str] = {}
    for treebank in treebanks:
        code, entry = treebank.code, _entry(treebank, input)
        export.treebanks.append(entry)
        gold = read_gold(library.files(treebank, "test")[0], scoring, asks_enhanced(chosen.metrics))
        tests[code] = list(_forms(gold))
        contents[entry.input] = _blind(library, treebank, gold, input)
        for split, path in (("train", entry.train), ("dev", entry.dev)):
            if path:
                sentences = read_files(library.files(treebank, split))
                contents[path] = conllu.dumps(sentences)
                given |= dict.fromkeys(map(hash, _forms(sentences)), path)
    for code, sentences_forms in tests.items():
        _check_overlap(code, sentences_forms, given)

    for path in {*earlier} - {*contents}:
        (folder / path).unlink(missing_ok=True)
    for path, text in {METADATA: export.model_dump_json(indent=2) + "\n", **contents}.items():
        files.write_text(folder / path, text)
    return export


def _entry(treebank: Treebank, input: Input) -> Entry:
    code = treebank.code
    return Entry(
        code=code,
        language=treebank.language,
        group=treebank.group,
        licence=treebank.licence,
        input=f"input/{code}.{'txt' if input == 'raw' else 'conllu'}",
        output=f"{code}.conllu",
        **{it: f"{it}/{code}-ud-{it}.conllu" for it in ("train", "dev") if treebank.has(it)},
    )


def _blind(library: Library, treebank: Treebank, gold: list[TokenList], input: Input) -> str:
    """Just what a system that is trained here is given."""
    if input != "raw":
        given = read_files([library.official_input(treebank)]) if "official" in input else gold
        return conllu.dumps(blank(sentence, SUPPLIED[input]) for sentence in given)
    if len(list(paragraphs(gold))) > max(1, 0.9 * len(gold)):
        log.warning(
            "Nearly every test sentence of %s starts a paragraph, so the raw text shows where "
            "sentences end. To hide that, remove its # newpar and # newdoc comments.",
            treebank.code,
        )
    return raw_text(gold)


def _forms(sentences: list[TokenList]) -> Iterator[tuple[str, ...]]:
    return (tuple(word["form"] for word in words(sentence)) for sentence in sentences)


def _check_overlap(code: str, test: list[tuple[str, ...]], given: dict[int, str]) -> None:
    """A test sentence that is also in a training or dev file is handed out with its annotation."""
    repeated = [forms for forms in test if hash(forms) in given]
    message = (
        f"{len(repeated)} of the {len(test)} test sentences of {code} are also, annotated, in "
        + " and ".join(sorted({given[hash(forms)] for forms in repeated}))
    )
    sizes, total = [len(forms) for forms in repeated], sum(map(len, test))
    if sum(sizes) > total / 2:
        raise HarnessError(f"{message}. Nothing was exported: remove them on one side.")
    if sum(size for size in sizes if size >= MIN_WORDS) > MAX_SHARE * total:
        log.warning("%s.", message)
