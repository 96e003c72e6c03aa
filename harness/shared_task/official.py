"""The archive of the 2018 test runs: its teams, and the figures that their outputs must get."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness.evaluation import Scores
from harness.shared_task.submissions import Submission, by_code
from harness.workdir.run import RunSpec
from ud_reports import published

log = logging.getLogger(__name__)


def is_official(paths: Iterable[Path]) -> bool:
    """Whether these are the files of the 2018 test runs, which come with the task's inputs."""
    return any(path.match("*-blind-input/*-udpipe.conllu") for path in paths)


def by_team(paths: Iterable[Path]) -> dict[str, Submission]:
    """The files of the 2018 test runs, under the teams' names in the official tables."""
    names = {_letters(team): team for team in published.official("LAS").index}
    names[_letters("conll18-baseline")] = published.BASELINE
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent.name].append(path)
    outputs = {}
    for folder, files in folders.items():
        if team := names.get(_letters(folder.removesuffix("-18"))):
            outputs[team] = by_code(files)
        elif not folder[0].isdigit():  # The numbered folders hold the inputs and the gold files.
            log.warning("%s is left out: it is not the folder of a 2018 team.", folder)
    return outputs


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def mismatch(run: RunSpec, scores: Scores | None) -> str | None:
    """The archive has no checksum, but each output must score as the official tables say."""
    if run.treebank not in published.groups() or (scores and scores.broken_sentences):
        return None
    for metric in published.metrics():
        ours = scores[metric].f1 if scores else 0.0
        theirs = published.official(metric)[run.treebank][run.system]
        if f"{ours:.2f}" != f"{theirs:.2f}":
            return (
                f"it has {metric} {ours:.2f}, but {theirs:.2f} in the official tables. This is not "
                "the file that the organisers scored, so it is not stored under the team's name."
            )
    return None
