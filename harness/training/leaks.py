"""Keeping the sentences that a treebank is scored or stopped on out of the other sources."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.errors import HarnessError
from harness.training.data_files import DataFiles
from harness.training.overlap import MIN_WORDS
from harness.workdir.training_data import Source, TrainingData
from ud_treebanks.treebank import Treebank


class HeldOut(NamedTuple):
    """A split whose sentences no other treebank may bring into training."""

    treebank: Treebank
    split: str


def without_leaks(
    data: TrainingData, held_out: Sequence[HeldOut], files: DataFiles, even_in_release: bool
) -> TrainingData:
    """The data less the copies of held-out sentences, with a note on each source that had some.

    Unless `even_in_release`, one treebank of a release serves another as it was published.
    """
    sources, notes = [], []
    for source in data.sources:
        for treebank, split in held_out:
            is_custom = source.custom or treebank.path
            if treebank.code == source.treebank or not (even_in_release or is_custom):
                continue
            # Across a release, short sentences recur by chance. They must not cause new training.
            min_words = 1 if is_custom and source.may_overlap else MIN_WORDS
            source, count = _filtered(source, HeldOut(treebank, split), min_words, files)
            if count:
                sentences = "1 sentence" if count == 1 else f"{count:,} sentences"
                place = treebank.code if treebank.unsplit else f"the {split} set of {treebank.code}"
                notes.append(
                    f"Training left out {sentences} of {source.treebank}, found in {place} too."
                )
                if not (source.train or source.borrowed):
                    raise HarnessError(
                        f"Every training sentence of {source.treebank} is in {place} too, so "
                        "nothing is left to train on."
                    )
        if source.train or not source.borrowed:
            sources.append(source)
    return replace(data.with_sources(sources), notes=notes)


def _filtered(
    source: Source, held_out: HeldOut, min_words: int, files: DataFiles
) -> tuple[Source, int]:
    others = files.of(*held_out)
    train, count = files.without_copies(source.train, others, min_words)
    if held_out.split != "test":  # Two treebanks may well stop on the same sentences.
        return replace(source, train=train), count
    dev, in_dev = files.without_copies(source.dev, others, min_words)
    return replace(source, train=train, dev=dev), count + in_dev
