import numpy as np
import pytest

from harness.evaluation import Scores
from harness.evaluation.statistics import holm, intervals, paired, resamples_for, samples


def compare(pairs, resamples=1000):
    """The test of two systems on each treebank, and on the average."""
    both = {code: samples(code, pair, resamples) for code, pair in pairs.items()}
    return {code: paired([pair]) for code, pair in both.items()}, paired(list(both.values()))


def simulate(rng, lengths, accuracy):
    """A system's counts. It splits a tenth of the words in two, so its totals are its own."""
    correct = rng.binomial(lengths, np.clip(accuracy, 0, 1))
    return np.stack([correct, lengths, lengths + rng.binomial(lengths, 0.1)], axis=1)


def sentences(rng, size=150):
    """Lengths, and the accuracy that any system can expect on each sentence."""
    return rng.integers(1, 40, size), rng.beta(5, 3, size)


def test_a_system_does_not_differ_from_itself():
    rng = np.random.default_rng(0)
    runs = {1: simulate(rng, *sentences(rng))}
    by_treebank, average = compare({"x": (runs, runs), "y": (runs, runs)})
    for test in (*by_treebank.values(), average):
        assert (test.p, test.significant) == (1, False)
        assert (test.difference.low, test.difference.value, test.difference.high) == (0, 0, 0)


def test_the_interval_matches_the_binomial_one():
    correct = (np.arange(2000) < 1400).astype(int)
    rows = np.stack([correct, np.ones_like(correct), np.ones_like(correct)], axis=1)
    estimate = intervals(Scores({"LAS": rows}), resamples=4000)["LAS"]
    margin = 196 * np.sqrt(0.7 * 0.3 / 2000)
    assert (estimate.low, estimate.high) == pytest.approx((70 - margin, 70 + margin), abs=0.15)


def test_with_no_true_difference_about_one_test_in_twenty_rejects():
    rng = np.random.default_rng(0)
    singles, averages = [], []
    for _ in range(500):
        pairs = {}
        for treebank in "xy":
            lengths, accuracy = sentences(rng)
            pairs[treebank] = tuple({1: simulate(rng, lengths, accuracy)} for _ in "ab")
        by_treebank, average = compare(pairs, resamples=299)
        singles += [test.significant for test in by_treebank.values()]
        averages.append(average.significant)
    assert 0.03 < np.mean(singles) < 0.07
    assert 0.025 < np.mean(averages) < 0.075


def test_lucky_seeds_are_not_taken_for_a_better_system():
    """Each seed is better or worse on both treebanks at once, as when they share a parent."""
    rng = np.random.default_rng(0)
    with_all, with_one = [], []
    for _ in range(200):
        luck = rng.normal(0, 0.03, (2, 3))
        pairs = {}
        for treebank in "xy":
            lengths, accuracy = sentences(rng)
            pairs[treebank] = tuple(
                {seed: simulate(rng, lengths, accuracy + gain) for seed, gain in enumerate(side)}
                for side in luck
            )
        with_all.append(compare(pairs, resamples=299)[1].significant)
        first = {name: ({0: a[0]}, {0: b[0]}) for name, (a, b) in pairs.items()}
        with_one.append(compare(first, resamples=99)[1].significant)
    print(np.mean(with_all), np.mean(with_one))
    assert np.mean(with_all) <= 0.05 < 0.4 < np.mean(with_one)


@pytest.mark.parametrize("seeds", [1, 5])
def test_pairing_finds_a_gain_that_the_separate_intervals_hide(seeds):
    rng = np.random.default_rng(0)
    lengths, accuracy = sentences(rng)
    base = simulate(rng, lengths, accuracy)

    def improved(share):
        gain = (rng.random(len(base)) < share) & (base[:, 0] < lengths)
        return base + np.outer(gain, [1, 0, 0])

    a, b = ({seed: improved(share) for seed in range(seeds)} for share in (0.3, 0.1))
    _, test = compare({"x": (a, b)})
    assert test.a.low < test.b.value < test.a.value
    assert test.significant
    assert test.difference.low > 0


def test_the_average_weighs_treebanks_equally_and_spreads_over_seeds():
    def runs(size, *tenths):
        return {seed: np.tile([correct, 10, 10], (size, 1)) for seed, correct in enumerate(tenths)}

    by_treebank, average = compare(
        {"large": (runs(90, 8, 10), runs(90, 5)), "small": (runs(10, 2, 4), runs(10, 5))}
    )
    assert (average.a.value, average.b.value) == pytest.approx((60, 50))
    assert average.a.spread == pytest.approx(np.std([50, 70], ddof=1))
    assert average.b.spread is None
    assert by_treebank["small"].difference.value == pytest.approx(-20)


def test_a_treebank_s_result_does_not_depend_on_the_others():
    rng = np.random.default_rng(0)
    lengths, accuracy = sentences(rng)
    pair = tuple({1: simulate(rng, lengths, accuracy)} for _ in "ab")
    assert compare({"x": pair})[0]["x"] == compare({"w": pair, "x": pair})[0]["x"]


def test_holms_correction_steps_down_and_never_reorders():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
    assert holm([0.7, 0.6]) == [1, 1]


@pytest.mark.parametrize("tests", [1, 25, 26, 246])
def test_a_clear_difference_survives_the_correction_of_any_table(tests):
    least = 2 / (resamples_for(tests) + 1)
    assert max(holm([least] * tests)) < 0.05
