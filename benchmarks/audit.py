"""How many of the first words that `audit` lists are errors that were planted in a training set."""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from conllu import Token, TokenList

import harness
from benchmarks.measure import count_words, read, row
from ud_treebanks import conllu
from ud_treebanks.sentences import words

#: From the smallest up.
TREEBANKS = ["ga_idt", "hu_szeged", "tr_imst"]
SHARE = 0.02
FIRST = 100
SEED = 1

#: Changes a word of a sentence, and says whether it could.
Change = Callable[[Token, TokenList, random.Random], bool]


def change_at_random(
    relations: list[str], word: Token, sentence: TokenList, rng: random.Random
) -> bool:
    """With equal chances, any other head that leaves a tree, or any other of the relations."""
    if rng.random() < 0.5:
        heads = [other["id"] for other in words(sentence) if not descends(other, word, sentence)]
        column, values = "head", heads
    else:
        column, values = "deprel", relations
    if others := [value for value in values if value != word[column]]:
        word[column] = rng.choice(others)
    return bool(others)


def descends(word: Token, ancestor: Token, sentence: TokenList) -> bool:
    while word is not ancestor and word["head"]:
        word = words(sentence)[word["head"] - 1]
    return word is ancestor


def swap_relation(
    most_confused: dict[str, str], word: Token, sentence: TokenList, rng: random.Random
) -> bool:
    if word["deprel"] not in most_confused:
        return False
    word["deprel"] = most_confused[word["deprel"]]
    return True


def plant(sentences: list[TokenList], change: Change) -> set[tuple[str, int]]:
    """Change `SHARE` of the words, but no root, and give their `sent_id` and `id`."""
    rng, wanted = random.Random(SEED), round(SHARE * count_words(sentences))
    candidates = [(word, each) for each in sentences for word in words(each) if word["head"]]
    rng.shuffle(candidates)
    changed: set[tuple[str, int]] = set()
    for word, sentence in candidates:
        if len(changed) < wanted and change(word, sentence, rng):
            changed.add((sentence.metadata["sent_id"], word["id"]))
    return changed


def measure(name: str, sentences: list[TokenList], change: Change, workdir: Path) -> pd.DataFrame:
    """Print the figure, and give the listed words that were not changed."""
    changed = plant(sentences, change)
    path = workdir / "planted" / f"{name}.conllu"
    path.parent.mkdir(parents=True, exist_ok=True)
    conllu.write(path, sentences)
    listed = harness.audit("biaffine-chars", path, workdir=workdir, jobs=1, quiet=True)
    assert isinstance(listed, pd.DataFrame)
    is_changed = listed.set_index(["sent_id", "id"]).index.isin(changed)
    row(
        f"`audit` on {name}",
        f"{is_changed[:FIRST].sum()} of the first {FIRST}",
        f"{is_changed[: len(changed)].sum()} of the first {len(changed)}, as many as were changed",
    )
    return listed[~is_changed]


def confusions(listed: pd.DataFrame) -> dict[str, str]:
    """For each relation, the one that the models most often put on the same arc."""
    same_arc = listed[listed["head"] == listed["suggested_head"]]
    suggested = same_arc.groupby("deprel")["suggested_deprel"]
    return {str(relation): others.mode()[0] for relation, others in suggested}


def main(source: Path, workdir: Path) -> None:
    release, most_confused = source / "ud-treebanks-v2.2", {}
    for code in TREEBANKS:
        train = read(release, code, "train")
        relations = {word["deprel"] for each in train for word in words(each) if word["head"]}
        change = partial(change_at_random, sorted(relations))
        most_confused[code] = confusions(measure(f"{code}-random", train, change, workdir))
    for code in TREEBANKS:
        change = partial(swap_relation, most_confused[code])
        measure(f"{code}-confusable", read(release, code, "train"), change, workdir)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
