"""Our segmenter beside UDPipe's, each trained by the harness's rules on the same data."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.measure import read, row
from harness.annotation import annotate
from harness.contract import Context, EpochStage, FitStage
from harness.evaluation import score
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from harness.training.epochs import Stopwatch, train_epochs
from ud_treebanks.sentences import words
from ud_treebanks.text import raw_text

TREEBANKS = {
    "hu_szeged": "2.2",
    "got_proiel": "2.2",
    "pt_bosque": "2.2",
    "ta_ttb": "2.17",
    "wo_wtb": "2.17",
}


class Figures(NamedTuple):
    words: float
    sentences: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"Words {self.words:.2f}, Sentences {self.sentences:.2f}, {self.cpu_seconds:.0f} s"


def measure(system: str, source: Path, code: str, folder: Path) -> Figures:
    """The test scores of a system's tokenizer, and the CPU time of its training."""
    release = source / f"ud-treebanks-v{TREEBANKS[code]}"
    train, dev, test = (read(release, code, split) for split in ("train", "dev", "test"))
    stage, start = System(load_recipe(system)).stages["tokenizer"], time.process_time()
    if isinstance(stage, FitStage):
        stage.fit(train, dev, folder, Context())
    else:
        assert isinstance(stage, EpochStage)
        state = train_epochs(
            stage,
            train,
            {"": dev},
            folder,
            Context(),
            epochs=stage.max_epochs,
            clock=Stopwatch(),
            before_saving=lambda: None,
            on_epoch=lambda state: None,
        )
        folder /= f"best-{state.best}"
    seconds = time.process_time() - start
    found = annotate(stage, stage.load(folder, Context()), raw_text(test), ())
    for word in (word for sentence in found for word in words(sentence)):
        word["head"] = int(word["id"] > 1)  # The scorer takes only trees.
    scores = score(test, found)
    return Figures(scores["Words"].f1, scores["Sentences"].f1, seconds)


def main(source: Path) -> None:
    results: dict[str, list[Figures]] = {"treestack": [], "udpipe": []}
    ours, theirs = results.values()
    for code in TREEBANKS:
        for system, figures in results.items():
            with tempfile.TemporaryDirectory() as folder:
                figures.append(measure(system, source, code, Path(folder)))
        row(f"Segmenter on {code}", str(ours[-1]), f"UDPipe: {theirs[-1]}")
    our, their = (Figures(*map(mean, zip(*each, strict=True))) for each in (ours, theirs))
    share = f"{our.cpu_seconds / their.cpu_seconds:.0%} of UDPipe's CPU time"
    row("Segmenter, mean of the five", f"{our}: {share}", f"UDPipe: {their}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
