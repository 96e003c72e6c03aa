"""The scorer against the organisers' own, and against the official figures."""

import csv
import io
import random
from pathlib import Path

import pytest
from udtools import udeval

import ud_reports
from harness.evaluation import METRICS, Counts, Rules, evaluate, read_valid, score
from harness.evaluation.attributes import available
from harness.evaluation.slices import Slices
from tests.harness.evaluation.parses import random_pair
from ud_treebanks.conllu import loads

TEAMS = {"conll18-baseline": "BASELINE UDPipe 1.2", "HIT-SCIR-18": "HIT-SCIR", "KParse": "KParse"}


def oracle(gold, system, metrics=METRICS):
    sides = (udeval.load_conllu(io.StringIO(text), "text", {}) for text in (gold, system))
    scores = udeval.evaluate(*sides)
    return {
        metric: Counts(found.correct, found.gold_total, found.system_total)
        for metric, found in scores.items()
        if metric in metrics
    }


@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_those_of_udtools(seed):
    rng = random.Random(seed)
    partly_right = set()
    for _ in range(250):
        gold, system = random_pair(rng)
        scores = score(loads(gold), loads(system))
        assert dict(scores) == oracle(gold, system), f"{gold}=====\n{system}"
        for metric, rows in scores.by_sentence.items():
            assert len(rows) == gold.count("\n\n")
            assert (rows[:, 0] <= rows[:, 1:].min(axis=1)).all()
            if 0 < scores[metric].f1 < 100:
                partly_right.add(metric)
    assert partly_right == set(METRICS)


def test_real_outputs_get_their_official_figures_and_their_slices_sum_to_them(real_data):
    path = Path(ud_reports.__file__).parent / "published" / "conll18-official.tsv"
    with path.open(encoding="utf-8") as file:
        official = {(r["team"], r["treebank"]): r for r in csv.DictReader(file, delimiter="\t")}
    runs = real_data / "official-submissions"
    outputs = sorted((runs / "KParse").glob("*.conllu"))
    assert outputs
    for output in outputs:
        (gold_path,) = real_data.glob(f"ud-treebanks-v2.2/*/{output.stem}-ud-test.conllu")
        gold = read_valid(gold_path, Rules())
        some_forms = frozenset(gold.column("form").values[::2])
        has = available(gold)
        partitions = [by for by in has if by != "feature" and ":" not in by]
        partitions += [by for by in has if ":" in by][:1]
        for folder, team in TEAMS.items():
            evaluation = evaluate(gold, runs / folder / output.name, Rules())
            scores = evaluation.scores
            ours = {metric: f"{counts.f1:.2f}" for metric, counts in scores.items()}
            theirs = {m: f"{float(official[team, output.stem][m]):.2f}" for m in METRICS}
            assert ours == theirs, (team, output.stem)
            for by in partitions:
                slices = Slices(evaluation, by, some_forms)
                for metric, whole in scores.items():
                    parts = zip(*slices.totals(metric).values(), strict=True)
                    assert Counts(*map(sum, parts)) == whole, (team, output.stem, by, metric)
