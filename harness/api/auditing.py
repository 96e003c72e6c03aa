"""Finding a treebank's likely annotation errors."""

from dataclasses import replace
from pathlib import Path
from typing import Literal, cast

import pandas as pd

from harness import hardware
from harness.api.arguments import (
    Count,
    Device,
    Folds,
    Name,
    Names,
    Release,
    Seed,
    Settings,
    TableFormat,
)
from harness.api.checking import checked
from harness.api.experiments import read_experiment
from harness.errors import UsageError
from harness.execution.scheduler import train_only
from harness.files import has_content
from harness.inference.auditing import find_errors, learnable
from harness.reporting import findings, formats
from harness.training.plan import Plan
from ud_treebanks import conllu
from ud_treebanks.conllu import FileSentence
from ud_treebanks.fetch import read_files
from ud_treebanks.tags import without_stray_spaces
from ud_treebanks.treebank import SPLITS, Treebank
from ud_treebanks.unsplit import read_corpus


@checked
def audit(
    system: Name,
    treebank: Name,
    *,
    folds: Folds = 3,
    top: Count | None = None,
    input: Literal["gold-tokens", "gold-tags"] = "gold-tokens",
    format: TableFormat | None = None,
    output: Name | None = None,
    overwrite: bool = False,
    task: Name | None = None,
    release: Release | None = None,
    sources: Names = (),
    workdir: Name | None = None,
    settings: Settings | None = None,
    seed: Seed = 1,
    quick: bool = False,
    language: str | None = None,
    jobs: Count | None = None,
    device: Device = "cpu",
    scheduler: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame | str | Path:
    """List the heads and relations of a treebank that are most likely to be wrong, worst first.

    Each sentence is predicted by models of the other folds, which are trained if the work directory
    lacks them. The list is a DataFrame, or text in a `format`. With `output` it is written there,
    and the path comes back. A frame, JSON and CSV have every word that the models would annotate
    otherwise, and other formats the first 100, unless `top` says how many.
    """
    path = Path(output).expanduser() if output else None
    if path:
        format = format or cast(TableFormat, formats.BY_SUFFIX.get(path.suffix.lower(), "text"))
    experiment, compute = read_experiment(
        systems=[system],
        treebanks=[treebank],
        input=input,
        scoring="attachment",  # It trains no tagger that the parser can do without.
        task=task,
        release=release,
        sources=sources,
        workdir=workdir,
        settings=settings,
        seeds=[seed],
        quick=quick,
        language=language,
        jobs=jobs,
        device=device,
        scheduler=scheduler,
        quiet=quiet,
    )
    hardware.require_posix()
    plan = Plan(experiment, every_system=True)
    if len(plan.systems) != 1 or len(plan.treebanks.targets) != 1:
        raise UsageError("An audit is of one treebank by one system. Name just those.")
    [audited] = plan.treebanks.targets
    plan.store.create()
    with plan.store.in_use():
        sentences = _read(plan, audited)
        if path:
            inputs = {Path(sentence.file) for sentence in sentences}
            _check_output(path, format, {*inputs, *filter(None, [audited.path])})
        job = plan.cross_validation(learnable(sentences), folds)
        train_only(plan, job, compute)
        found = find_errors(job, sentences, "cpu" if scheduler else device)
    made = findings.present(found, job.run_spec, format or formats.FRAME, top)
    return formats.save(made, path, overwrite, plan.store.folder)[0] if path else made


def _read(plan: Plan, treebank: Treebank) -> list[FileSentence]:
    """The sentences of every split. Each knows its line, and the user's name for its file."""
    if treebank.unsplit and treebank.path:
        sentences = read_corpus(treebank.path)
    else:
        sentences = []
        offered = plan.library.sources.of_treebank(treebank.release, treebank.code)
        for file in (file for split in SPLITS for file in plan.library.files(treebank, split)):
            # A release's file is copied from a --source, and corrections belong in the original.
            originals = [] if treebank.path else offered
            path = next((other for other in originals if has_content(other, file.sha1)), file.path)
            sentences += read_files([replace(file, path=path)])
    return cast(list[FileSentence], list(map(without_stray_spaces, sentences)))


def _check_output(path: Path, format: str | None, inputs: set[Path]) -> None:
    formats.check_table_format(format)
    formats.check_file_format(format)
    if path.is_dir():
        raise UsageError(f"--output {path} is a folder. Name a file.")
    is_input = path.exists() and any(path.samefile(other) for other in inputs if other.exists())
    if is_input or conllu.stem(path):
        raise UsageError(
            f"--output {path}: an audit writes a list, and never changes or writes a treebank. "
            "Name another file, such as audit.html or audit.csv."
        )
