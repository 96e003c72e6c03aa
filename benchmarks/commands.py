"""The speed of scoring and of the command line."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from udtools import udeval

from benchmarks.measure import HARNESS, harness, path, row, seconds
from benchmarks.memory import PEAK
from harness import score


def files(source: Path, code: str) -> tuple[Path, Path]:
    """Gold, and the baseline's output of 2018 if the source has it, or else gold again."""
    gold = path(source, code, "test")
    return gold, next(source.rglob(f"conll18-baseline/{code}.conllu"), gold)


def scoring(source: Path, code: str) -> None:
    gold, system = files(source, code)
    ours = seconds(lambda: score(gold, system), repeats=5)
    theirs = seconds(
        lambda: udeval.evaluate(*(udeval.load_conllu_file(str(f)) for f in (gold, system))),
        repeats=5,
    )
    detail = f"{ours:.2f} s against {theirs:.2f} s, reading included"
    row(f"Scoring {code}", f"{theirs / ours:.1f} times udtools", detail)


def scoring_memory(source: Path) -> None:
    with TemporaryDirectory() as folder:
        copies = [Path(folder, side) for side in ("gold", "system")]
        for copy, original in zip(copies, files(source, "en_ewt"), strict=True):
            copy.write_bytes(40 * original.read_bytes())
        peak = subprocess.check_output([sys.executable, "-c", PEAK, HARNESS, "score", *copies])
    row("Scoring's memory", f"{int(peak) * 1024 / 1e9:.2f} GB", "40 copies of en_ewt's test set")


def main(source: Path) -> None:
    for code in ("en_ewt", "he_htb"):
        scoring(source, code)
    scoring_memory(source)
    row("`harness --help`", f"{seconds(lambda: harness('--help'), repeats=5):.2f} s", "")
    with TemporaryDirectory() as workdir:
        run = ["run-all", "--system", "treestack", "--release", "demo", "--workdir", workdir]
        harness(*run)
        idle = seconds(lambda: harness(*run), repeats=3)
        row("`run-all` with nothing left to do", f"{idle:.1f} s", "the demo release")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
