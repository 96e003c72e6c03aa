"""The speed of scoring and of the command line."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from udtools import udeval

from benchmarks.measure import harness, path, row, seconds
from harness.evaluation import score_files


def scoring(source: Path, code: str) -> None:
    """Scores the baseline's output of 2018 if the source has it, and otherwise gold itself."""
    gold = path(source, code, "test")
    system = next(source.rglob(f"conll18-baseline/{code}.conllu"), gold)
    ours = seconds(lambda: score_files(gold, system), repeats=5)
    theirs = seconds(
        lambda: udeval.evaluate(*(udeval.load_conllu_file(str(f)) for f in (gold, system))),
        repeats=5,
    )
    detail = f"{ours:.2f} s against {theirs:.2f} s, reading included"
    row(f"Scoring {code}", f"{theirs / ours:.1f} times udtools", detail)


def main(source: Path) -> None:
    for code in ("en_ewt", "he_htb"):
        scoring(source, code)
    row("`harness --help`", f"{seconds(lambda: harness('--help'), repeats=5):.2f} s", "")
    with TemporaryDirectory() as workdir:
        run = ["run-all", "--system", "treestack", "--release", "demo", "--workdir", workdir]
        harness(*run)
        idle = seconds(lambda: harness(*run), repeats=3)
        row("`run-all` with nothing left to do", f"{idle:.1f} s", "the demo release")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
