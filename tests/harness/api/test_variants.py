"""`NAME[KEY=VALUE]` means the same runs in every command, and so does a name that means none."""

import json

import pytest

import harness

pytestmark = pytest.mark.usefixtures("inline")

FORGETFUL = "toy[tagger.forget=true]"


def test_a_variant_is_the_same_runs_everywhere(lab):
    def run(**options):
        where = {"release": "demo", "workdir": lab.workdir, "quiet": True}
        return harness.run(lab.toy, "demo_big", **where, **options).iloc[0]

    plain = run()
    forgetful = run(settings={"tagger.forget": True, "parser.patience": 1})
    gold = run(input="gold-tags")
    assert len({plain.UPOS, forgetful.UPOS, gold.UPOS}) == 3
    asked = {"workdir": lab.workdir, "metrics": "UPOS"}

    assert harness.load_results(lab.workdir, systems=FORGETFUL)["UPOS"].tolist() == [forgetful.UPOS]
    table = harness.report("table", systems=FORGETFUL, **asked)
    assert table["toy[parser.patience=1,tagger.forget=true]"][0] == forgetful.UPOS
    against = harness.report("table", baseline=FORGETFUL, format="text", **asked)
    assert against == harness.report("table", baseline="toy [1]", format="text", **asked)
    [test] = harness.compare(FORGETFUL, "toy", **asked).to_dict("records")
    assert (test["A F1"], test["B F1"]) == pytest.approx((forgetful.UPOS, plain.UPOS))
    inputs = harness.compare("toy[input=raw]", "toy[input=gold-tags]", **asked)
    assert inputs.equals(harness.compare("toy", "toy", input_a="raw", input_b="gold-tags", **asked))
    [described] = harness.list_systems(f"{lab.toy}[parser.best=2]")
    assert described["stages"]["parser"]["best"] == 2

    run(settings={"tagger.forget": True, "parser.patience": 2})
    with pytest.raises(harness.HarnessError, match="More than one variant"):
        harness.compare(FORGETFUL, "toy", **asked)

    for command in ["results --system", "report table --system", "compare toy"]:
        unknown = lab.cli(*command.split(), "tyo")
        assert unknown.exit_code == 1
        assert "The system tyo has no results. Did you mean toy?" in unknown.stderr
        absent = lab.cli(*command.split(), "toy[parser.patience=77]")
        assert absent.exit_code == 1
        assert "overrides 'parser.patience=1 tagger.forget=true'" in absent.stderr
    not_yet_run = lab.cli("results", "--system", "udpipe", "--format", "json")
    assert (not_yet_run.exit_code, json.loads(not_yet_run.stdout)) == (0, [])
