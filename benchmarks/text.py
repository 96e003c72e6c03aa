"""`harness parse` on raw text, in CPU time, for the systems with XLM-R and an earlier install."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import harness
from benchmarks.measure import HARNESS, count_words, path, row
from ud_treebanks import conllu
from ud_treebanks.text import raw_text

RELEASE, TREEBANK = "2.5", "hu_szeged"
SYSTEMS = ("biaffine", "biaffine-large")
SENTENCE = "Jó reggelt kívánok mindenkinek.\n"
#: Start-up is timed so often, and the fastest counts. The whole text is long enough to time once.
REPEATS = 2


def export(program: str, system: str, source: Path, workdir: Path, model: Path) -> None:
    command = [program, "train", "--system", system, "--release", RELEASE, "--treebank", TREEBANK]
    command += ["--no-scores", "--source", source, "--workdir", workdir, "-o", model]
    subprocess.run(command, check=True, capture_output=True)


def cpu_seconds(program: str, model: Path, text: str, output: Path) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    with output.open("wb") as file:
        command = [program, "parse", "--model", model]
        subprocess.run(command, input=text.encode(), stdout=file, check=True)
    return spent() - before


def main(source: Path, workdir: Path, previous: str = "") -> None:
    """Each program parses the dev text. Its time for one sentence is taken off, as start-up."""
    dev = path(source / f"ud-treebanks-v{RELEASE}", TREEBANK, "dev")
    text, size = raw_text(conllu.read(dev)), count_words(conllu.read(dev))
    with TemporaryDirectory() as scratch:
        folder, output = Path(scratch), Path(scratch, "parsed.conllu")
        for system in SYSTEMS:
            export(HARNESS, system, source, workdir, folder / system)
        entries = {f"`{system}`": (HARNESS, folder / system) for system in SYSTEMS}
        if previous:
            # Both read the previous release's model, so that LAS shows what the speed costs.
            export(previous, "biaffine", source, workdir / "previous", folder / "earlier")
            entries["the previous release's `biaffine`"] = previous, folder / "earlier"
            entries["that model, by this version"] = HARNESS, folder / "earlier"
        start = dict.fromkeys(entries, float("inf"))
        for name, entry in REPEATS * list(entries.items()):
            start[name] = min(start[name], cpu_seconds(*entry, SENTENCE, output))
        for name, (program, model) in entries.items():
            whole = cpu_seconds(program, model, text, output)
            las = harness.score(dev, output)["LAS"].f1
            stored = sum(file.stat().st_size for file in model.rglob("*") if file.is_file())
            row(
                f"`parse`, {name}",
                f"{size / (whole - start[name]):,.0f} words/s",
                f"{start[name]:.1f} s for one sentence; LAS {las:.2f}; {stored / 1e6:.0f} MB",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
