import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main


@pytest.fixture
def harness(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--workdir", str(tmp_path / "work")])

    return run


def test_treebanks_as_data(harness, tmp_path):
    records = {
        record["code"]: record
        for record in json.loads(harness("treebanks", "--format", "json").stdout)
    }
    assert len(records) == 82
    assert (records["hu_szeged"]["train_words"], records["hu_szeged"]["parent"]) == (20166, None)
    assert records["th_pud"]["parent"] == "id_gsd"
    rows = csv.DictReader(harness("treebanks", "--format", "csv").stdout.splitlines())
    assert [row["code"] for row in rows] == list(records)
    assert not (tmp_path / "work").exists()


def test_treebanks_as_text(harness):
    output = harness("treebanks", "--treebank", "ru_*").stdout
    assert "ru_taiga" in output and "ru_syntagrus are an estimate" in output
    assert "hu_szeged" not in output


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["demo_none-ud-test", "demo_big-ud-train", "demo_big-ud-dev"]),
        (
            ["--parent", "demo_none=demo_small", "--input", "official-tags"],
            ["demo_none-ud-test", "demo_small-ud-train", "demo_none-udpipe"],
        ),
    ],
)
def test_download_fetches_what_the_run_needs(harness, options, expected):
    result = harness("download", "--release", "demo", "--treebank", "demo_none", *options)
    paths = [Path(line) for line in result.stdout.splitlines()]
    assert [path.stem for path in paths] == expected and all(path.is_file() for path in paths)


def test_one_failed_download_does_not_stop_the_others(harness, tmp_path, sample):
    for split in ("train", "test"):
        (tmp_path / f"kk_ktb-ud-{split}.conllu").write_bytes(sample.encode())
    result = harness("download", "--treebank=ga_idt", "--treebank=kk_ktb", f"--source={tmp_path}")
    assert result.exit_code == 1 and "kk_ktb-ud-train.conllu" in result.stdout
    assert "1 of 2 treebanks lack files: ga_idt" in result.stderr


def test_official_runs_alone_fetches_no_treebank(harness, server):
    result = harness("download", "--official-runs")
    assert result.exit_code == 1 and "HTTP 404" in result.stderr and "--source" in result.stderr
    assert server.asked == ["/lindat/runs.tgz"]


def test_a_later_release_is_listed_offline(harness, server):
    records = json.loads(harness("treebanks", "--task", "ud2.17", "--format", "json").stdout)
    [wolof] = [record for record in records if record["code"] == "wo_wtb"]
    assert len(records) == 339 and (wolof["family"], wolof["has_train"]) == ("Niger-Congo", None)
    output = harness("treebanks", "--release", "2.17", "--treebank", "ar_*").stdout
    assert "Afro-Asiatic" in output and "left out of runs: ar_nyuad" in output
    assert not server.asked


def test_split_loses_nothing_and_overwrites_nothing(tmp_path):
    newline = "\r\n"
    header = "# global.columns = FORM MY:NOTE" + newline
    sentences = [f"# n = {n}\n" + f"w{n}\tx\n" * 100 + "\n" for n in range(300)]
    sentences = [sentence.replace("\n", newline) for sentence in sentences]
    (tmp_path / "all.conllup").write_bytes((header + "".join(sentences)).encode())
    arguments = ["split", str(tmp_path / "all.conllup"), "-o", str(tmp_path / "mine")]
    assert "100 sentences, 10,000 words" in CliRunner().invoke(main, arguments).stdout
    assert "--overwrite" in CliRunner().invoke(main, arguments).stderr
    for split, start, end in [("train", 0, 180), ("dev", 180, 200), ("test", 200, 300)]:
        expected = header + "".join(sentences[start:end])
        assert (tmp_path / "mine" / f"{split}.conllu").read_bytes() == expected.encode()


def test_a_small_file_is_all_test(tmp_path, sample):
    (tmp_path / "all.conllu").write_bytes(sample.encode())
    result = CliRunner().invoke(main, ["split", f"{tmp_path}/all.conllu", "-o", f"{tmp_path}/mine"])
    assert [path.read_bytes() for path in (tmp_path / "mine").iterdir()] == [sample.encode()]
    assert "cross-validate" in result.stderr
