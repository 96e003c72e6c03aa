"""What a parser with one root label and no crossing arcs must know of its training trees."""

from collections import Counter

from conllu import TokenList

from harness.contract import Context
from ud_treebanks.sentences import words


def root_relation(train: list[TokenList], context: Context) -> str:
    """The relation that most roots have."""
    roots = Counter(w["deprel"] for sentence in train for w in words(sentence) if w["head"] == 0)
    [(relation, count)] = roots.most_common(1)
    if count < roots.total():
        context.warn(
            f'This parser gives every root the commonest relation, "{relation}". '
            f"{roots.total() - count:,} of the {roots.total():,} training trees have another."
        )
    return str(relation)


def is_projective(sentence: TokenList) -> bool:
    """Whether no two arcs cross, counting the one that comes to the root from position 0."""
    arcs = (sorted((word["id"], word["head"])) for word in words(sentence))
    enclosing: list[int] = []
    for start, end in sorted(arcs, key=lambda arc: (arc[0], -arc[1])):
        while enclosing and enclosing[-1] <= start:
            enclosing.pop()
        if enclosing and enclosing[-1] < end:
            return False
        enclosing.append(end)
    return True


def warn_of_crossing_arcs(train: list[TokenList], context: Context) -> None:
    if crossing := sum(not is_projective(sentence) for sentence in train):
        context.warn(
            f"{crossing:,} of the {len(train):,} training trees are non-projective, and this "
            "parser cannot build such trees. It keeps them, changed to have no crossing arcs."
        )
