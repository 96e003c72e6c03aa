"""Reading training and dev files as what a stage can learn from."""

from collections.abc import Callable, Sequence

from conllu import Token, TokenList

from harness.contract import Stage, TrainedStage
from harness.errors import HarnessError
from harness.evaluation.trees import head_fault, shape_fault
from harness.training.gaps import find_gaps
from ud_treebanks import conllu
from ud_treebanks.fetch import DataFile, read_files
from ud_treebanks.sentences import words
from ud_treebanks.spacing import with_spacing
from ud_treebanks.tags import without_stray_spaces
from ud_treebanks.text import text_mismatch


def read_examples(
    files: Sequence[DataFile], stage: Stage, warn: Callable[[str], None]
) -> list[TokenList]:
    """The sentences of one split, for a stage to train or stop on.

    A stage that `learns_from_gaps` finds None where a column that it writes is not annotated.
    Any other gets only the sentences that have all that it reads and writes.
    """
    assert isinstance(stage, TrainedStage)
    read: list[tuple[DataFile, TokenList]] = []
    for file in files:
        part = [without_stray_spaces(sentence) for sentence in read_files([file])]
        if "text" in stage.reads:
            part = [with_spacing(sentence) for sentence in part]
            if mismatch := text_mismatch(part, str(file.path)):
                warn(mismatch)
        read += ((file, sentence) for sentence in part)
    sentences = [sentence for _, sentence in read]

    def place(number: int, word: Token) -> str:
        return f"{read[number][0].path} line {conllu.line_of(sentences[number], word)}"

    reads_gold = stage.train_on == "gold" and not stage.learns_from_gaps
    gaps = find_gaps(sentences, stage.writes + (stage.reads if reads_gold else ()))
    for number, sentence in enumerate(sentences if "head" in stage.writes else []):
        if fault := _tree_fault([word["head"] for word in words(sentence)], "head" in gaps):
            raise HarnessError(
                f"{place(number, words(sentence)[0])}: {fault}, "
                "but a parser can only learn from trees."
            )
    if not gaps:
        return sentences

    first = min((found[0] for found in gaps.values()), key=lambda g: (g.sentence, g.word["id"]))
    counts = ", ".join(f"{column.upper()} on {len(found):,}" for column, found in gaps.items())
    total = sum(len(words(sentence)) for sentence in sentences)
    summary = f"{place(*first)}: some values are not annotated ({counts} of {total:,} words)"
    name = type(stage).__name__
    if stage.learns_from_gaps:
        for column, found in gaps.items():
            for gap in found:
                gap.word[column] = None
        kept = [
            s for s in sentences if any(w[c] is not None for w in words(s) for c in stage.writes)
        ]
        warn(f"{summary}. {name} leaves them out, and uses the rest of each sentence.")
        return kept
    partial = {gap.sentence for found in gaps.values() for gap in found}
    if len(partial) == len(sentences):
        raise HarnessError(
            f"{summary}. {name} needs whole sentences, and none is whole. "
            "Complete some, or use a system that learns from part of one, such as biaffine-chars."
        )
    warn(
        f"{summary}. {name} needs whole sentences, "
        f"and leaves out {len(partial):,} of the {len(sentences):,}."
    )
    return [sentence for number, sentence in enumerate(sentences) if number not in partial]


def _tree_fault(heads: list[int | None], partial: bool) -> str | None:
    """Why the heads are no tree; or, if they are `partial`, no part of one."""
    if partial and None in heads:
        # Hanging the loose words from the root makes a tree if any choice of heads does.
        root = heads.index(0 if 0 in heads else None) + 1
        heads = [(0 if i == root else root) if h is None else h for i, h in enumerate(heads, 1)]
    fault = head_fault(heads) or shape_fault([head for head in heads if head is not None])
    return fault.cause if fault else None
