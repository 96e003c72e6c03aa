"""`run-all` as a user meets it, and how jobs share the machine."""

import json
import pickle
import re
import threading

import pytest

from harness import hardware
from harness.errors import HarnessError
from harness.execution.compute import Compute
from harness.execution.estimates import BASE_MEMORY, Estimator
from harness.execution.executors import LocalExecutor, executor_for, using
from harness.execution.scheduler import execute


def test_a_failed_treebank_and_a_broken_plug_in_affect_only_themselves(lab, caplog):
    (lab.folder / "broken.py").write_text("print('loading')\nimport no_such_library")
    broken = lab.recipe("broken", '[stages.parser]\nstage = "broken.py:Parser"')
    plugin = lab.folder / "toys.py"
    line = '        spy("fit"'
    crash = '        os.write(2, b"from C\\n")\n        assert len(train) > 100, "too few"\n'
    plugin.write_text(plugin.read_text().replace(line, crash + line))
    done = lab.run_all("--system", broken, "--jobs", "2", "--format", "json")
    assert done.exit_code == 1
    assert "no_such_library" in caplog.text
    # Either job may train the parser that the two share.
    assert re.search("toy on (demo_big: parser|demo_none: parser of demo_big): epoch", done.stderr)
    assert "training tagger: AssertionError: too few (toys.py, line" in done.stderr
    assert "Traceback" not in done.stderr
    records = json.loads(lab.cli("results", "--format", "json").stdout)
    statuses = {record["treebank"]: record["status"] for record in records}
    assert statuses == {"demo_big": "ok", "demo_none": "ok", "demo_small": "failed"}
    [log] = lab.workdir.glob("logs/*demo_small*")
    assert "from C" in log.read_text() and "Traceback" in log.read_text()
    assert "failed on demo_small" in json.dumps(json.loads(done.stdout))
    assert "failed on demo" in (lab.workdir / "comparison.md").read_text()


@pytest.mark.parametrize(("code", "whose"), [("demo_big", ""), ("demo_none", " of demo_big")])
def test_progress_says_whose_model_is_training(lab, code, whose):
    progress = lab.run_all("--treebank", code).stderr
    assert f"toy on {code}: tagger{whose}: training" in progress
    assert f"toy on {code}: parser{whose}: epoch 2/3" in progress


def test_a_run_with_nothing_left_starts_no_process(lab):
    lab.run()
    with using(LocalExecutor({"cpu": 0}, launch=(launches := Launches()))):
        done = lab.run_all("--treebank", "demo_big")
    assert launches == []
    assert (done.exit_code, done.stderr) == (0, "")
    assert f"{lab.store.results()[0].flat()['LAS']:.2f}" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--set", "patience"], 2, "not of the form STAGE.KEY=VALUE"),
        (["--device", "gpu"], 2, "not cpu, cuda"),
        (["--treebank", "demo_bog"], 1, "demo_big"),
        (["--parent", "demo_big=demo_none"], 1, "one treebank with a training set"),
        (["--parent", "demo_nine=demo_big"], 1, "Did you mean demo_none?"),
    ],
)
def test_mistakes_on_the_command_line(lab, arguments, status, message):
    done = lab.run_all(*arguments)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


def test_idle_workers_take_folds(make_lab):
    alone, lab = make_lab(), make_lab()
    alone.run("demo_small")
    # No fold can end until another process has begun one.
    lab.fault(
        "import time\nfault.with_name(f'{os.getpid()}.pid').touch()\n"
        "for _ in range(3000):\n"
        "    if len(list(fault.parent.glob('*.pid'))) < 2: time.sleep(0.01)"
    )
    execute(lab.plan("demo_small"), Compute(jobs=2, quiet=True))
    assert len({seen["pid"] for seen in lab.seen("epoch")}) == 2
    assert (len(lab.seen("epoch")), lab.outputs()) == (len(alone.seen("epoch")), alone.outputs())


class Launches(list):
    """In place of child processes: each job's treebank, device, threads and running company."""

    def __init__(self, together=1):
        self.running, self.changed = 0, threading.Condition()
        #: No job ends until so many have started.
        self.together = together

    def __call__(self, packed, threads, listener, stopped):
        with self.changed:
            job, device, _ = pickle.loads(packed.pickled)
            self.running += 1
            self.append((job.run_spec.treebank, device, threads, self.running))
            self.changed.notify_all()
            assert self.changed.wait_for(lambda: len(self) >= self.together, 60)
            self.running -= 1
        return "pretended"


@pytest.fixture
def launch(monkeypatch):
    """What would be started for a plan, on a machine with eight cores."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def execute_plan(plan, together=1, devices=None, jobs=None, room=100):
        launches = Launches(together)
        with using(LocalExecutor(devices or {"cpu": 0}, jobs, 8, room * BASE_MEMORY, launches)):
            execute(plan, Compute(quiet=True))
        return launches

    return execute_plan


def test_the_largest_goes_first_and_children_last(lab, launch):
    launches = launch(lab.plan("demo_none,demo_small,demo_big"), jobs=1)
    assert launches == [(code, "cpu", 1, 1) for code in ("demo_big", "demo_small", "demo_none")]


def test_a_job_has_one_thread_unless_more_are_asked_for(lab, launch, monkeypatch):
    assert launch(lab.plan())[0][2] == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert launch(lab.plan())[0][2] == 4


@pytest.mark.parametrize(("room", "together"), [(2.5, 2), (0.5, 1)])
def test_no_more_jobs_start_than_fit_in_memory(lab, launch, room, together):
    launches = launch(lab.plan(seeds=[1, 2, 3]), together, jobs=3, room=room)
    assert (len(launches), max(running for *_, running in launches)) == (3, together)


def test_a_device_that_does_not_exist_is_refused_before_training(lab):
    with pytest.raises(HarnessError, match="PyTorch cannot use --device cuda:99"):
        execute(lab.plan(system="treestack-paper"), Compute(device="cuda:99"))
    assert not any(lab.workdir.glob("[mrt]*/*"))


def test_jobs_share_a_gpu_within_its_memory(lab, launch):
    plan = lab.plan(system="biaffine-chars", input="gold-tokens", seeds=[1, 2, 3, 4])
    launches = launch(plan, 3, {"cuda:0": 7e9})  # Each takes 2 GB.
    assert (len(launches), max(running for *_, running in launches)) == (4, 3)


def test_jobs_are_spread_over_the_gpus(lab, launch, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    plan = lab.plan(seeds=[1, 2])
    launches = launch(plan, 2, executor_for(Compute(device="cuda"), plan.systems).devices)
    assert sorted(device for _, device, *_ in launches) == ["cuda:0", "cuda:1"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setenv("PATH", str(lab.folder))
    with pytest.raises(HarnessError, match="shows a GPU"):
        hardware.devices("cuda")
    (lab.folder / "nvidia-smi").write_text("#!/bin/sh\necho GPU 0: A\necho GPU 1: B\necho GPU 2: C")
    (lab.folder / "nvidia-smi").chmod(0o755)
    assert hardware.devices("cuda") == ["cuda:0", "cuda:1", "cuda:2"]


def test_a_dry_run_shows_what_is_left_and_changes_nothing(lab):
    def rows():
        [table] = json.loads(lab.run_all("--dry-run", "--format", "json").stdout)
        return [(row["state"], row["cached"], row["to train"]) for row in table["rows"]]

    assert rows() == [
        ("to do", "", "tagger, parser"),
        ("to do", "", "tagger, parser (5 folds)"),
        ("to do", "", ""),
    ]
    assert not lab.workdir.exists()
    lab.run()
    assert rows()[::2] == [("done", "tagger, parser", ""), ("to do", "tagger, parser", "")]


def test_estimates_scale_with_words_and_folds(lab):
    result = lab.run()
    record = result.stages["parser"]
    record.cpu_seconds, record.words, record.peak_memory = 10, 100, 2_000_000
    [job] = lab.plan("demo_small").runs
    words = job.run_spec.train_words
    cost = Estimator([result]).cost(job.specs["parser"], job)
    assert cost.cpu_seconds == pytest.approx(10 * 5 * words / 100)
    assert cost.memory == 2_000_000 + 5_000 * (words - 100)
    assert cost.disk == (lab.store.model(record.key) / "state.json").stat().st_size
    assert Estimator([]).cost(job.specs["parser"], job).cpu_seconds is None
