"""The memory of `biaffine-chars`, in training on a million words and in parsing."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import HARNESS, count_words, harness, own_treebank, read, row
from harness.store import Store
from treebanks import conllu


def main(source: Path, folder: Path) -> None:
    train, dev = (read(source, "en_ewt", split) for split in ("train", "dev"))
    workdir = folder / "work"
    options = [
        "--system",
        "biaffine-chars",
        *own_treebank(folder / "million", 5 * train, dev),
        "--workdir",
        str(workdir),
    ]
    options += ["--set", "tokenizer.epochs=1", "--set", "parser.max_epochs=1"]
    harness("run-all", *options)
    [result] = Store(workdir).results()
    peak = max(stage.peak_memory for stage in result.stages.values())
    row("Training's memory", f"{peak / 1e9:.1f} GB", f"{5 * count_words(train):,} words")

    peaks = []
    for copies in (2, 20):
        conllu.write(folder / "given.conllu", copies * dev)
        command = [HARNESS, "parse", str(folder / "given.conllu"), *options]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        peaks.append(f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB")  # Linux counts KiB.
    row(
        "`parse`'s memory",
        " and ".join(peaks),
        f"{2 * count_words(dev):,} words, and ten times as many",
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
