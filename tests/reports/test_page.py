"""What the HTML report holds, for results of every kind."""

import base64
import gzip
import html
import json
import re

import pandas as pd
import pytest

from harness.reporting.page import report_page
from harness.workdir.workdir import Workdir
from tests.reports.stored import FORMS, add
from ud_reports import published
from ud_reports.figures import scores
from ud_reports.leaderboard import leaderboard


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take most of the time, and have tests of their own."""
    monkeypatch.setattr(scores, "FIGURES", {})


@pytest.fixture
def store(tmp_path):
    return Workdir(tmp_path)


def page_of(store, examples=True):
    results = pd.DataFrame([{**run.flat(), "result": run} for run in store.results()])
    return report_page(store, results, leaderboard(results, ["LAS"]), [], examples)


def stored(page, id):
    return json.loads(re.search(rf'id="{id}">(.*?)</script>', page)[1])


def unpack(text):
    return json.loads(gzip.decompress(base64.b64decode(text)))


def summaries(page):
    """The words of each summary."""
    found = re.findall(r'<section data-view="summary".*?</section>', page, re.DOTALL)
    return [" ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split()) for part in found]


def compared(page):
    """The first pair's LAS rows, by name."""
    pair = unpack(stored(page, "report")["sets"][0]["pairs"])[0]
    return {row["name"]: row for block in pair["metrics"]["LAS"]["blocks"] for row in block}


def test_without_examples_the_page_holds_no_test_data(store):
    add(store, "a", "zh_gsd", 0.2)
    add(store, "b", "zh_gsd", 0.5)
    add(store, "c", "zh_gsd", 0, status="failed", error="it has 你们 where gold has '我们'")
    for examples in (True, False):
        page = page_of(store, examples)
        errors = unpack(stored(page, "errors-0-0")["packed"])
        everything = page + str(errors) + str(unpack(stored(page, "report")["sets"][0]["pairs"]))
        assert [form in everything for form in FORMS["zh_gsd"]] == [examples] * 4
        assert bool(errors["trees"]) == ("holds gold test trees" in page) == examples
        assert bool(errors["systems"][0]["mistakes"]["sentence"]) == examples
        assert errors["systems"][0]["mistakes"]["count"] and "c failed on zh_gsd" in page


def test_a_failed_run_counts_zero_and_a_lost_output_is_not_tested(store, caplog):
    for code in FORMS:
        add(store, "a", code, 0)
    add(store, "b", "en_pud", 0)
    add(store, "b", "he_htb", 0, status="failed")
    store.prediction(add(store, "b", "zh_gsd", 0)).unlink()
    page = page_of(store)
    assert {name: (row["gap"], row["p"]) for name, row in compared(page).items()} == {
        "all (3)": ("33.33", ""),
        "big (2)": ("50.00", ""),
        "en_pud": ("0.00", "1.000"),
        "he_htb": ("100.00", "0.002"),
        "zh_gsd": ("0.00", ""),
    }
    assert "b on zh_gsd cannot be analysed" in caplog.text
    assert "1 of the 6 runs failed" in summaries(page)[0]


def test_runs_on_two_test_files_are_not_tested(store):
    add(store, "a", "he_htb", 0.1)
    add(store, "b", "he_htb", 0.5, data={"test": "corrected"})
    page = page_of(store)
    assert unpack(stored(page, "report")["sets"][0]["pairs"]) == []
    assert "No other system ran there" in summaries(page)[0]


def test_a_task_is_ranked_by_its_own_metric_and_groups(store):
    task = {"task": "mine", "task_metrics": ["UAS", "LAS"]}
    for code, group in zip(FORMS, ["known", "known", "surprise"], strict=True):
        add(store, "a", code, 0.1 if group == "known" else 0.3, group=group, **task)
        add(store, "b", code, 0.5 if group == "known" else 0.0, group=group, **task)
    page = page_of(store, examples=False)
    assert re.match(r"a leads b by [\d.]+ UAS", summaries(page)[0])
    assert "Best on surprise (1) b 100.00 UAS" in summaries(page)[0]
    assert "2018" not in summaries(page)[0]
    assert list(compared(page))[:2] == ["all (3)", "known (2)"]


def test_each_set_of_conditions_has_its_summary(results):
    runs = results(
        ("a", "hu_szeged", 70.0),
        ("a", "ga_idt", 60.0),
        ("a", "tr_imst", 10.0),
        ("b", "hu_szeged", 71.0),
        ("b", "ga_idt", 62.0),
        ("c", "ga_idt", 99.0),
        ("a", "ga_idt", 80.0, {"input": "gold-tags"}),
        ("a", "ga_idt", None, {"quick": True}),
    )
    raw, gold, quick = summaries(report_page(None, runs, [], [], True))
    assert raw.startswith("b leads a by 1.50 LAS It scores 66.50 LAS on average over 2 treebanks")
    assert "cannot be tested" in raw
    assert "Not ranked, as they lack some of these treebanks: c." in raw
    assert gold.startswith("a scores 80.00 LAS")
    assert ("not comparable with raw text" in gold, "would rank" in gold) == (True, False)
    assert quick.startswith("Every run failed")


def test_a_card_names_the_published_winner_and_keeps_the_marks(results):
    outside = {"outside_resources": True}
    runs = results(("a", "hu_szeged", 99.0, outside), ("a", "ga_idt", 50.0, outside))
    [summary] = summaries(report_page(None, runs, [], [], True))
    official = published.official("LAS")["ga_idt"]
    assert f"Best on small (1) {official.idxmax()} published {official.max():.2f} LAS" in summary
    assert "Best on big (1) a 99.00 r LAS" in summary


def test_published_systems_are_in_the_summary_and_in_compare(results):
    figures = published.figures("later-systems").query("release == '2.17' and input == 'raw'")
    theirs = figures.set_index("treebank")["LAS"]
    ours = {"mr_ufal": theirs["mr_ufal"] + 3, "wo_wtb": theirs["wo_wtb"] - 1}
    runs = results(*(("a", code, las, {"release": "2.17"}) for code, las in ours.items()))
    page = report_page(None, runs, [], [], True)
    assert "a is 1.00 LAS ahead of UDPipe 2, the best published system" in summaries(page)[0]
    assert "big : has training and development sets" in summaries(page)[0]
    assert {
        name: (row["gap"], row["a"]["rank"], row["a"]["bold"], row["b"]["bold"], row["p"])
        for name, row in compared(page).items()
    } == {
        "all (2)": ("1.00", "(1)", True, False, ""),
        "mr_ufal": ("3.00", "(1)", True, False, ""),
        "wo_wtb": ("-1.00", "(2)", False, True, ""),
    }


@pytest.mark.parametrize(
    "fields",
    [{"lenient": True}, {"quick": True}, {"input": "gold-tags"}, {"other_test_file": True}],
)
def test_a_score_that_has_no_rank_meets_no_published_system(results, fields):
    runs = results(("a", "hu_szeged", 99.0, fields), ("b", "hu_szeged", 98.0, fields))
    page = report_page(None, runs, [], [], True)
    [conditions] = stored(page, "report")["sets"]
    assert conditions["published"] == []
    assert "published" not in summaries(page)[0]
    assert 'class="rank"' not in page
    assert compared(page)["hu_szeged"]["a"]["rank"] == ""


def test_with_no_results_the_page_says_so():
    assert "no results yet" in report_page(None, pd.DataFrame(), [], [], False)
