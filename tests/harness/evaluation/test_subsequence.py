"""The longest common subsequence, against the full table."""

import random
import tracemalloc

from harness.evaluation.subsequence import common_subsequence


def by_table(gold, system):
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        row, below = longest[g], longest[g + 1]
        for s in reversed(range(len(system))):
            row[s] = below[s + 1] + 1 if gold[g] == system[s] else max(below[s], row[s + 1])
    g = s = 0
    while longest[g][s]:
        if gold[g] == system[s]:
            yield g, s
            g, s = g + 1, s + 1
        elif longest[g + 1][s] == longest[g][s]:
            g += 1
        else:
            s += 1


def test_ties_break_as_in_the_full_table():
    rng = random.Random(0)
    for _ in range(1000):
        letters = "abcdefgh"[: rng.randint(1, 8)]
        gold, system = (rng.choices(letters, k=rng.randint(0, 20)) for _ in range(2))
        assert list(common_subsequence(gold, system)) == list(by_table(gold, system))


def test_memory_grows_with_the_length_and_not_its_square():
    def peak(size):
        gold = [str(number) for number in range(size)]
        tracemalloc.start()
        assert sum(1 for _ in common_subsequence(gold, gold[1:])) == size - 1
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(4000) < 5 * peak(1000)
