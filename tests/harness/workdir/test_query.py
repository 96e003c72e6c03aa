"""`NAME[KEY=VALUE]`, and which version of a system is current."""

import json

import pytest

from harness.errors import HarnessError
from harness.workdir.query import Query
from harness.workdir.results import Result


def result(system="toy", **fields):
    return Result(**{"system": system, "release": "2.2", "treebank": "hu_szeged"} | fields)


RUNS = {
    "plain": result(),
    "gold": result(input="gold-tags"),
    "dev": result(split="dev"),
    "slow": result(settings={"parser.rate": 0.1}),
    "wide": result(settings={"parser.rate": 0.1, "parser.layers": [6, 7]}),
    "pool": result(settings={"multi_source.pool": "a,b", "parser.tune": True}),
    "sample": result(train_limit=500),
    "team": result("team1", release="2.10"),
}


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("toy[]", "plain gold sample"),
        ("toy[parser.rate=0.10]", "slow"),
        ("toy[parser.rate=1e-1, parser.layers=[6, 7.0]]", "wide"),
        ("toy[parser.layers=[6,7]]", "wide"),
        ("toy[parser.tune=true multi_source.pool=a,b]", "pool"),
        ("t*[input=gold-tags]", "gold"),
        ("toy[split=dev]", "dev"),
        ("toy[train-words=500]", "sample"),
        ("toy[parser.rate=0.2]", ""),
        ("team[12]", "team"),
        ("all[release=2.10]", "team"),
        ("all[release=2.1]", ""),
    ],
)
def test_brackets_select_a_variant(system, expected):
    chosen = Query([system]).apply(RUNS.values())
    assert [name for name, run in RUNS.items() if run in chosen] == expected.split()


@pytest.mark.parametrize(
    ("system", "message"),
    [("toy[imput=raw]", "mean input"), ("toy[a.b=1", "bracket"), ("toy[a.b=1,a.b=2]", "twice")],
)
def test_a_faulty_variant_is_refused(system, message):
    with pytest.raises(HarnessError, match=message):
        Query([system]).apply(RUNS.values())


def test_the_current_version_is_the_last_one_asked_for_under_the_same_conditions():
    old = result(system_id="aaaaaa", finished="2020", treebank="tr_imst")
    new = result(system_id="bbbbbb", finished="2021")
    gold = result(system_id="cccccc", finished="2019", input="gold-tags")
    assert Query(["toy"], current=True).apply([old, new, gold]) == [new, gold]
    assert Query(["toy#aaaaaa"], current=True).apply([old, new, gold]) == [old]


def test_the_same_spelling_runs_a_variant_and_finds_it(lab, inline):
    variant = f"{lab.toy}[parser.best=2]"
    assert lab.run_all("--system", variant, "--treebank", "demo_big").exit_code == 0
    for system, overrides in [("toy", ["", "parser.best=2"]), (variant, ["parser.best=2"])]:
        shown = json.loads(lab.cli("results", "--system", system, "--format", "json").stdout)
        assert [run["overrides"] for run in shown] == overrides
    assert "no such setting" in lab.run_all("--system", f"{lab.toy}[parser.bset=2]").stderr
