import pandas as pd
import pytest
from click.testing import CliRunner

from harness.cli import main
from harness.workdir.results import Result
from ud_reports import published


@pytest.fixture
def results():
    """Make a frame of results from (system, treebank, LAS) or (system, treebank, LAS, fields)."""

    def record(system, treebank, las, fields=None):
        failed = las is None
        scores = {"LAS": 0, "MLAS": -10, "BLEX": -5, "UAS": 4, "LA": 6}
        given = {
            "system": system,
            "release": "2.2",
            "treebank": treebank,
            "status": "failed" if failed else "ok",
            "model_treebank": treebank,
            "group": published.groups().get(treebank, "big"),
            "version": "0.1.0",
            "sentences": 200,
            **(fields or {}),
        }
        stored = {name: value for name, value in given.items() if name in Result.model_fields}
        scored = {} if failed else {name: las + gap for name, gap in scores.items()}
        return Result(**stored).flat() | scored | given

    return lambda *runs: pd.DataFrame([record(*run) for run in runs])


@pytest.fixture
def harness(tmp_path, monkeypatch):
    """Run a command in an empty folder, whose work directory is `harness-work`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_WORKDIR", raising=False)

    def run(*arguments, status=0):
        outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return run
