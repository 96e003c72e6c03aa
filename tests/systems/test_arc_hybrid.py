from functools import cache
from itertools import product

import pytest

from ud_systems.transition.arc_hybrid import LEFT, NO_HEAD, RIGHT, SHIFT, Configuration, Oracle
from ud_treebanks import conllu
from ud_treebanks.sentences import words


def descends(heads, word, ancestor):
    for _ in range(len(heads) + 1):
        if word == ancestor:
            return True
        if word == NO_HEAD:
            return False
        word = heads[word]
    return False


def trees(length):
    for heads in product(range(NO_HEAD, length), repeat=length):
        if heads.count(NO_HEAD) == 1 and all(descends(heads, w, NO_HEAD) for w in range(length)):
            yield list(heads)


def projective(heads):
    return all(
        descends(heads, between, head)
        for word, head in enumerate(heads)
        for between in range(min(word, head) + 1, max(word, head))
    )


def play(length, moves):
    parse = Configuration(length)
    for move in moves:
        parse.apply(move)
    return parse


def follow(heads, relations, parse=None):
    parse, oracle, moves = parse or Configuration(len(heads)), Oracle(heads, relations), []
    while not parse.finished:
        moves.append(oracle(parse))
        parse.apply(moves[-1])
    return parse, moves


@pytest.mark.parametrize(("length", "count"), [(1, 1), (2, 2), (3, 7), (4, 30), (5, 143), (6, 728)])
def test_the_oracle_rebuilds_every_projective_tree(length, count):
    rebuilt = 0
    for heads in trees(length):
        relations = [0 if head == NO_HEAD else word + 1 for word, head in enumerate(heads)]
        parse, moves = follow(heads, relations)
        assert len(moves) == 2 * length - 2
        assert projective(parse.heads)
        assert parse.heads.count(NO_HEAD) == 1
        assert ((parse.heads, parse.relations) == (heads, relations)) == projective(heads)
        rebuilt += parse.heads == heads
    assert rebuilt == count


def test_right_comes_as_late_as_possible():
    assert follow([NO_HEAD, 0, 0], [0, 0, 0])[1] == [SHIFT, RIGHT, SHIFT, RIGHT]
    assert follow([NO_HEAD, 0, 3, 0], [0] * 4)[1] == [SHIFT, SHIFT, LEFT, RIGHT, SHIFT, RIGHT]


def test_after_any_mistakes_the_oracle_saves_as_many_arcs_as_search_does():
    for heads in filter(projective, trees(4)):

        @cache
        def best(moves, heads=tuple(heads)):
            parse = play(4, moves)
            if parse.finished:
                return sum(a == b for a, b in zip(parse.heads, heads, strict=True))
            found = max(best((*moves, move)) for move in range(3) if parse.legal()[move])
            reached = follow(heads, [0] * 4, parse)[0].heads
            assert sum(a == b for a, b in zip(reached, heads, strict=True)) == found
            return found

        assert best(()) == 4


def test_the_oracle_on_non_projective_hungarian(real_data):
    path = real_data / "ud-treebanks-v2.2/UD_Hungarian-Szeged/hu_szeged-ud-train.conllu"
    right = total = 0
    for sentence in conllu.read(path):
        heads = [word["head"] - 1 for word in words(sentence)]
        found = follow(heads, [0] * len(heads))[0].heads
        assert (found == heads) == projective(heads)
        right += sum(a == b for a, b in zip(found, heads, strict=True))
        total += len(heads)
    assert round(100 * right / total, 1) == 97.9
