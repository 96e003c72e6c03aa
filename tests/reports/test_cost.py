"""`report cost`, from results with known costs."""

import pytest

import harness as api
from ud_reports import cost
from ud_reports.figures.cost import cost as draw
from ud_reports.identity import with_names
from ud_reports.render import FORMATS
from ud_reports.render.data import to_frame


def timed(minutes, speed, processor="Abacus", **more):
    return {
        "training_seconds": 60 * minutes,
        "words_per_second": speed,
        "processor": processor,
        "training_processors": [processor or ""],
        **more,
    }


def rows(table):
    return to_frame([table]).set_index("system").to_dict("index")


def test_systems_are_compared_only_on_treebanks_that_they_share(results):
    runs = results(
        ("a", "xx_1", 60.0, timed(1, 100, peak_memory=1e9, model_bytes=2e6)),
        ("a", "xx_2", 70.0, timed(3, 300, peak_memory=2e9, model_bytes=4e6)),
        ("a", "xx_3", 10.0, timed(99, 1)),
        ("b", "xx_1", 80.0, timed(10, 50)),
        ("b", "xx_2", 90.0, timed(20, None)),
        ("c", "xx_1", 50.0, timed(5, 500)),
        ("c", "xx_2", 55.0, timed(5, 500)),
        ("c", "xx_2", None, {"seed": 2}),
        ("team", "xx_1", 99.0, {"imported": True}),
    )
    two, one = cost.tables(with_names(runs))
    assert "on xx_1 and xx_2" in two.title
    assert rows(two).keys() == {"a", "b"}
    expected = {"LAS": 65, "training min": 2, "words/s": 150, "memory GB": 2, "model MB": 3}
    assert {name: rows(two)["a"][name] for name in expected} == pytest.approx(expected)
    assert rows(two)["b"]["words/s"] is None
    assert {name: row["LAS"] for name, row in rows(one).items()} == {"a": 60, "b": 80, "c": 50}
    assert not any(score.marks for score in two.scores)
    points = [
        [line.get_xydata().tolist() for line in ax.lines] for ax in draw(with_names(runs)).axes
    ]
    assert points[:2] == [[[[2, 65]], [[15, 85]]], [[[150, 65]]]]


@pytest.mark.parametrize("other", ["Slide rule", None])
def test_times_from_other_or_unknown_processors_are_marked(results, other):
    runs = with_names(
        results(("a", "xx_1", 60.0, timed(1, 100)), ("b", "xx_1", 70.0, timed(2, 200, other)))
    )
    [table] = cost.tables(runs)
    for row in rows(table).values():
        assert row["words/s marks"] == row["training min marks"] == "other-processors"
    assert rows(table)["b"]["processor"] == ("P2" if other else "unknown")
    assert "P1: Abacus." in table.notes
    assert all("not comparable" in ax.get_xlabel() for ax in draw(runs).axes)


def test_the_bundled_results_have_a_table_in_every_format_and_a_figure(harness):
    asked = ["--bundled", "--release", "2.2", "--input", "raw", "--treebank", "hu_szeged"]
    assert "udpipe" in harness("report", "cost", *asked).stdout
    for format in FORMATS:
        assert "udpipe" in harness("report", "cost", *asked, "--format", format).stdout
    assert api.report("cpu-time", bundled=True, treebanks="hu_szeged")["cpu-time"].axes[0].lines
