"""The memory of `biaffine-chars`, in training on a million words and in parsing."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import HARNESS, count_words, harness, own_treebank, read, row
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu

# A child's peak starts from its parent's, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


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
    [result] = Workdir(workdir).results()
    peak = max(stage.peak_memory for stage in result.stages.values())
    row(
        "Training's memory",
        f"{peak / 1e9:.1f} GB",
        f"5 copies of en_ewt: {5 * count_words(train):,} words",
    )

    as_users_have_it = {k: v for k, v in os.environ.items() if k != "GLIBC_TUNABLES"}
    peaks = []
    for copies in (2, 20):
        conllu.write(folder / "given.conllu", copies * dev)
        command = [sys.executable, "-c", PEAK, HARNESS, "parse", str(folder / "given.conllu")]
        kibibytes = subprocess.check_output([*command, *options], env=as_users_have_it)
        peaks.append(f"{int(kibibytes) * 1024 / 1e9:.2f} GB")
    detail = f"2 and 20 copies of its dev set, of {count_words(dev):,} words"
    row("`parse`'s memory", " and ".join(peaks), detail)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
