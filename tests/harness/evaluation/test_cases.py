"""Every pair of files in tests/cases, through the command line."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main
from harness.evaluation import METRICS

CASES = Path(__file__).parents[2] / "cases"
with (CASES / "cases.tsv").open(encoding="utf-8") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t"))

# Our wording of each `message_must_name`: the place in the system file, and the cause.
MESSAGES = {
    "no-blank-between": ("line 9", "sent_id a", "blank line missing between sentences"),
    "whitespace-only-token": ("line 16", "sent_id b", "FORM holds only whitespace (U+00A0)"),
    "newline-in-form": ("line 14", "sent_id b", "2 columns, expected 10"),
    "nfd-output": ("line 14", "sent_id b", "differ only by Unicode normalisation (NFC/NFD)"),
    "mwt-range-line-dropped": ("line 15", "sent_id m", "multiword token 'del' has no range line"),
    "multiple-roots": ("line 14", "sent_id b", "2 roots (words 2 and 3)"),
    "cycle": ("line 12", "sent_id b", "cycle through words 1 and 3"),
    "head-out-of-range": ("line 14", "sent_id b", "HEAD 9 in a 4-word sentence"),
    "head-unfilled": ("line 14", "sent_id b", "HEAD is _ (not parsed)"),
    "sentence-skipped": ("line 8", "ends early", "gold.conllu line 12, sent_id b"),
    "empty-system-file": ("the file is empty",),
    "space-replaced-by-underscore": ("line 14", "sent_id b", "texts differ", "an extra U+005F"),
    "spaces-for-tabs": ("line 3", "sent_id a", "1 column, expected 10 tab-separated"),
    "not-utf8": ("line 11", "sent_id b", "not UTF-8 (byte 0xE9)"),
}
WARNINGS = {
    "no-final-blank-line": "no blank line after the last sentence",
    "root-label-on-non-root": "line 14, sent_id b: the label root, but HEAD is not 0",
    "pad-label": "line 14, sent_id b: a label that is not a UD relation, scored as wrong ('<PAD>'",
    "uppercase-root-label": "not a UD relation, scored as wrong ('ROOT' on 2 of 10 words)",
}


def files(slug):
    return [str(CASES / slug / f"{side}.conllu") for side in ("gold", "system")]


def run(slug, *options):
    return CliRunner().invoke(main, ["score", *files(slug), *options], catch_exceptions=False)


def cases(outcome):
    return [pytest.param(row, id=row["slug"]) for row in ROWS if row["outcome"] == outcome]


@pytest.mark.parametrize("row", cases("score"))
def test_scores_and_warnings(row, caplog):
    scores = json.loads(run(row["slug"], "--format", "json").stdout)
    for metric in ("LAS", "MLAS", "BLEX", "Words", "Sentences"):
        assert f"{scores[metric]['f1']:.2f}" == row[metric]
    if "warn" in row["note"]:
        assert WARNINGS[row["slug"]] in caplog.text
    else:
        assert not caplog.text


@pytest.mark.parametrize("row", cases("error"))
def test_errors_name_the_file_line_sentence_and_cause(row):
    result = run(row["slug"])
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith(f"Error: {files(row['slug'])[1]}")
    for part in MESSAGES[row["slug"]]:
        assert part in result.stderr


@pytest.mark.parametrize("slug", sorted(path.parent.name for path in CASES.glob("*/clean")))
def test_a_variant_scores_as_its_clean_twin(slug):
    assert run(slug).stdout == run(f"{slug}/clean").stdout != ""


def test_json_has_percentages_and_counts_under_the_official_names():
    scores = json.loads(run("mwt-not-expanded", "--format", "json").stdout)
    assert tuple(scores) == METRICS
    assert scores["Words"] == pytest.approx(
        {"precision": 1000 / 11, "recall": 1000 / 12, "f1": 2000 / 23}
        | {"correct": 10, "gold": 12, "system": 11}
    )


@pytest.mark.parametrize("format", ["text", "csv", "markdown", "latex", "html"])
def test_every_format_shows_the_score(format):
    after = run("baseline", "--format", format).stdout.partition("MLAS")[2]
    assert "57.14" in after.partition("BLEX")[0]


def test_confidence_adds_an_interval():
    # The two sentences score 5/6 and 4/4, and a quarter of the resamples hold just one of them.
    las = json.loads(run("baseline", "--confidence", "--format", "json").stdout)["LAS"]
    assert (las["f1_low"], las["f1"], las["f1_high"]) == pytest.approx((500 / 6, 90, 100))


def test_attachment_scoring_reports_non_trees():
    result = run("cycle", "--scoring", "attachment", "--format", "json")
    assert list(json.loads(result.stdout)) == ["LA", "UAS", "LAS"]
    assert "not trees: 1" in result.stderr


def test_the_installed_command_keeps_warnings_out_of_the_results():
    command = [Path(sys.executable).with_name("harness"), "score", *files("pad-label")]
    done = subprocess.run([*command, "--format", "json"], capture_output=True, check=True)
    assert json.loads(done.stdout)["LAS"]["f1"] == 80
    assert b"<PAD>" in done.stderr
