"""The networks' speed as a share of one core's rate on large matrices, in the same precision."""

import sys
from pathlib import Path

import torch
from conllu import TokenList

from benchmarks.measure import count_words, read, row, seconds, stage_of
from harness.contract import Context, Learner
from ud_systems.neural import NeuralStage
from ud_systems.neural.network import Batch
from ud_systems.neural.vectors import WordVectors
from ud_treebanks.sentences import blank, words

# Forward multiply-adds per word at the published sizes. Each is two operations, and training costs
# three times the forward pass. docs/performance.md derives the counts.
TREE_STACK, MORPHNET, POINTER = 8.1e6, 43e6, 11e6
MATRIX = 2048


class Precomputed(WordVectors):
    """Serves dev sentences too from memory, so that parsing is timed without the language model."""

    def __init__(self, source: WordVectors, sentences: list[TokenList]) -> None:
        self.source = source
        for start in range(0, len(sentences), 100):
            self.vectors([words(sentence) for sentence in sentences[start : start + 100]])

    @property
    def size(self) -> int:
        return self.source.size

    def vectors(self, batch: Batch, keep: bool = True) -> torch.Tensor:
        return self.source.vectors(batch, keep=True)


def report(measure: str, stage: NeuralStage, speed: float, operations: float) -> None:
    precision = stage.precision("cpu")
    matrix = torch.randn(MATRIX, MATRIX).to(getattr(torch, precision))
    peak = 2 * MATRIX**3 / seconds(lambda: matrix @ matrix, repeats=5)
    detail = f"{speed:,.0f} words/s; the core does {peak / 1e9:.0f} GFLOP/s in {precision}"
    row(measure, f"{speed * operations / peak:.0%}", detail)


def time_training(
    name: str, stage: NeuralStage, train: list[TokenList], context: Context, multiply_adds: float
) -> Learner:
    learner = stage.create(train, context)
    learner.train_epoch(train[:16], 1)  # The first steps allocate the optimiser's state.
    speed = count_words(stage.examples(train, context)) / seconds(
        lambda: learner.train_epoch(train, 2)
    )
    report(f"{name} training", stage, speed, 6 * multiply_adds)
    return learner


def main(source: Path) -> None:
    train, dev = (read(source, "hu_szeged", split) for split in ("train", "dev"))
    lm = stage_of("treestack-paper", "lm").create(train, Context())
    assert isinstance(lm, WordVectors)
    context = Context(needs={"lm": Precomputed(lm, train + dev)})
    stage = stage_of("treestack-paper", "parser")
    parser = time_training("Tree-stack", stage, train, context, TREE_STACK)
    tagged = [blank(sentence, stage.reads) for sentence in dev]
    speed = count_words(dev) / seconds(lambda: parser.predict(tagged))
    report("Tree-stack parsing", stage, speed, 2 * TREE_STACK)

    sample = train[::5]
    morphnet = stage_of("treestack", "tagger", lemmas="characters", min_batches=1)
    time_training("MorphNet", morphnet, sample, Context(), MORPHNET)
    time_training("Pointer", stage_of("pointer", "parser"), sample, Context(), POINTER)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
