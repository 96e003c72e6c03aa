"""Reading training and dev files as what a stage can learn from."""

from collections.abc import Callable, Sequence

from conllu import TokenList

from harness.contract import Stage
from harness.errors import HarnessError
from harness.scoring import check_tree
from ud_treebanks import conllu
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.sentences import words


def read_examples(
    files: Sequence[DataFile], stage: Stage, warn: Callable[[str], None]
) -> list[TokenList]:
    """The sentences of one split, for a stage to train or stop on."""
    return _read_trees(files) if "head" in stage.writes else read_files(files)


def _read_trees(files: Sequence[DataFile]) -> list[TokenList]:
    """The sentences of data files, refused unless each is a tree."""
    sentences = []
    for file in files:
        for sentence in read_files([file]):
            if fault := check_tree(sentence):
                raise HarnessError(
                    f"{file.path} line {conllu.line_of(sentence, words(sentence)[0])}: {fault}, "
                    "but a parser can only learn from trees."
                )
            sentences.append(sentence)
    return sentences
