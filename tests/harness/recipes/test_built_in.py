"""Our own code is in a model's key whenever it is not the code that was shipped."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import ud_systems
from harness.recipes import built_in

# Prints what tells results apart, and the key of each model, for the systems that are named.
PLAN = """
import json, sys
from harness.training.plan import Experiment, Plan
jobs = Plan(Experiment(sys.argv[1:], ["demo_big"], release="demo"), fetch=False).runs
assert "torch" not in sys.modules
keys = {job.run_spec.system: {"id": job.run_spec.system_id} for job in jobs}
for job in jobs:
    keys[job.run_spec.system] |= {name: spec.key for name, spec in job.specs.items()}
print(json.dumps(keys))
"""


def test_the_built_in_code_is_confirmed():
    assert not built_in.unconfirmed(), (
        "This code shapes models, and has changed. If a stage now learns otherwise, raise its "
        "`version`; if it only predicts otherwise, its `prediction_version`. Then, or if its "
        "outputs are the same, run `invoke confirm`."
    )


def test_an_edited_clone_has_other_keys_only_where_the_edit_reaches(tmp_path):
    clone = tmp_path / "ud_systems"
    shutil.copytree(Path(ud_systems.__file__).parent, clone)
    (tmp_path / "mine.py").write_text(
        "from ud_systems.biaffine import Biaffine\nclass Mine(Biaffine): ..."
    )
    (tmp_path / "mine.toml").write_text(
        'extends = "biaffine-chars"\nstages.parser.stage = "mine.py:Mine"'
    )

    def plan():
        command = [sys.executable, "-c", PLAN, "udpipe", "biaffine-chars", "mine.toml"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))

    shipped = plan()
    tidied = (clone / "udpipe.py").read_text().replace("as three stages", "in three stages")
    (clone / "udpipe.py").write_bytes(f"# Tidied.\n{tidied}".replace("\n", "\r\n").encode())
    with (clone / "biaffine" / "tagger.py").open("a") as file:
        file.write("EDITED = True\n")
    edited = plan()
    assert edited["udpipe"] == shipped["udpipe"]
    for system in ("biaffine-chars", "mine"):
        changed = {name for name, key in edited[system].items() if key != shipped[system][name]}
        assert changed == {"parser", "id"}


def test_a_released_model_does_not_run_with_edited_code(tmp_path):
    shutil.copytree(Path(ud_systems.__file__).parent, tmp_path / "ud_systems")
    with (tmp_path / "ud_systems" / "trees.py").open("a") as file:
        file.write("EDITED = True\n")
    with tarfile.open(Path(__file__).parents[1] / "workdir" / "9ed43b9.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    runs = json.loads((tmp_path / "expected.json").read_text())["runs"]
    [run] = [run for run in runs if run["name"] == "udpipe"]
    for options in (run["model"], [*run["options"], "--workdir", "work"]):
        command = [
            sys.executable,
            "-c",
            "from harness.cli import main; main()",
            "parse",
            "text.txt",
        ]
        done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 1 and "was trained with other code" in done.stderr
