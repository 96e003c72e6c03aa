"""How time changes with the data and the cores, for `biaffine-chars`."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import count_words, harness, own_treebank, read, row, seconds, stage_of
from harness.contract import Context


def jobs(source: Path, folder: Path) -> None:
    train, dev = (read(source, "sv_lines", split) for split in ("train", "dev"))
    run = ["run-all", "--system", "biaffine-chars", "--input", "gold-tokens"]
    run += ["--set", "parser.max_epochs=6"]
    for half in (0, 1):
        run += own_treebank(folder / f"half{half}", train[half::2], dev[half::8])
    one, two = (
        seconds(partial(harness, *run, "--jobs", count, "--workdir", str(folder / count)))
        for count in "12"
    )
    row("`--jobs 2`", f"{one / two:.2f} times `--jobs 1`", f"{two:.0f} s against {one:.0f} s")


def epochs(source: Path) -> None:
    sizes, times = [], []
    for code in ("hu_szeged", "en_ewt"):
        train = read(source, code, "train")
        learner = stage_of("biaffine-chars", "parser").create(train, Context())
        learner.train_epoch(train[:16], 1)  # The first steps set up the optimiser.
        sizes.append(count_words(train))
        times.append(seconds(partial(learner.train_epoch, train, 1)))
    detail = (
        f"{times[1]:.0f} s against {times[0]:.1f} s, for {sizes[1] / sizes[0]:.1f} times the words"
    )
    row("An epoch on en_ewt", f"{times[1] / times[0]:.1f} times hu_szeged", detail)


def main(source: Path) -> None:
    with TemporaryDirectory() as folder:
        jobs(source, Path(folder))
    epochs(source)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
