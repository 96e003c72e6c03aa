"""Kills, crashes, full disks and damaged files: nothing is lost, and a rerun repairs it."""

import errno
import itertools
import json
import os
import random
import shutil
import signal
from collections import Counter
from contextlib import contextmanager, suppress

import psutil
import pytest

from harness.errors import HarnessError
from harness.events import Listener
from harness.execution.compute import Compute
from harness.execution.scheduler import execute


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def run_until_killed(lab, moment, **asked):
    """Run a job in a fork, which dies at its `moment`th batch or write to disk."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == signal.SIGKILL
    moments, listener = itertools.count(1), Listener()
    os.fsync = listener.done = lambda _: next(moments) == moment and signal.raise_signal(9)
    try:
        lab.plan("demo_small", **asked).runs[0].run("cpu", listener)
    finally:
        os._exit(0)


@pytest.mark.parametrize(
    ("asked", "longest"),
    [
        ({"settings": {"parser.max_epochs": "10", "parser.patience": "10"}}, 12),
        # The toys have no optimiser, weight average or dropout whose state could be lost.
        (
            {
                "system": "treestack",
                "input": "gold-tags",
                "settings": {
                    "lm.max_epochs": "2",
                    "parser.max_epochs": "2",
                    "parser.min_batches": "1",
                },
            },
            16,
        ),
    ],
    ids=["toys", "networks"],
)
def test_twenty_kills_change_no_byte(make_lab, asked, longest):
    whole, lab = make_lab(), make_lab()
    expected = whole.run("demo_small", **asked).stages["parser"].fold_curves
    lab.store.create()
    moments, half_written, folds = random.Random(1), 0, set()
    for _ in range(20):
        assert run_until_killed(lab, moments.randint(1, longest), **asked)
        half_written += any(lab.workdir.glob("training/*/*/.*.draft"))
        folds.update(path.name for path in lab.workdir.glob("training/*/fold-*"))
    assert half_written and len(folds) > 1
    assert lab.run("demo_small", **asked).stages["parser"].fold_curves == expected
    assert lab.outputs() == whole.outputs()
    assert len(lab.seen("epoch")) <= len(whole.seen("epoch")) + 20


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_the_driver(lab, how):
    # The second line holds the GIL for hours, as UDPipe does.
    lab.fault("os.spawnlp(os.P_NOWAIT, 'sleep', 'sleep', '600')\nsum(range(10**14))")
    driver = lab.start("--treebank", "demo_big", "--treebank", "demo_none", "--jobs", "2")
    watched = psutil.Process(driver.pid)

    def sleeping():
        with suppress(psutil.NoSuchProcess):
            return "sleep" in [process.name() for process in watched.children(recursive=True)]

    lab.wait_for(sleeping)
    family = watched.children(recursive=True)
    driver.send_signal(how)
    _, errors = driver.communicate(timeout=10)
    lab.wait_for(lambda: all(map(gone, family)), seconds=10)
    if how == signal.SIGINT:
        assert "Run the same command" in errors
        assert "Traceback" not in errors
    assert lab.store.results() == []


def test_two_runs_at_once_train_each_model_once(lab):
    (lab.folder / "slow").touch()
    options = ["--treebank", "demo_small", "--jobs", "1"]
    drivers = [lab.start(*options), lab.start(*options)]
    tables = [driver.communicate()[0] for driver in drivers]
    assert [driver.returncode for driver in drivers] == [0, 0]
    assert tables[0] == tables[1]
    assert len(lab.seen("fit")) == 1
    epochs = Counter((seen["epoch"], *seen["ids"]) for seen in lab.seen("epoch"))
    assert set(epochs.values()) == {1}


def test_a_moved_work_directory_still_works(lab):
    result = lab.run()
    lab.workdir = shutil.move(lab.workdir, lab.folder / "moved")
    lab.forget()
    assert execute(lab.plan(), Compute()) == [result]
    assert not lab.seen()
    [record] = json.loads(lab.cli("results", "--format", "json").stdout)
    assert record["prediction"].startswith(str(lab.workdir))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("loss = float('nan')", "the loss became nan in epoch 3"),
        ("os.kill(os.getpid(), 9)", "killed (SIGKILL), most likely for lack of memory"),
        ("bytearray(1 << 60)", "out of memory"),
        ("import ctypes; ctypes.string_at(0)", "died of signal 11"),
        ("raise OSError(28, 'No space left on device')", "the disk is full"),
    ],
)
def test_a_failed_job_names_its_cause_and_a_rerun_goes_on(lab, fault, message):
    lab.fault(f"if epoch == 3: fault.unlink(); {fault}")
    [failure] = execute(lab.plan(), Compute(quiet=True))
    assert (failure.status, lab.store.results()) == ("failed", [failure])
    assert message in failure.error
    assert lab.run().status == "ok"
    assert [seen["epoch"] for seen in lab.seen("epoch")] == [1, 2, 3, 3]
    assert len(lab.seen("fit")) == 1


def test_a_disk_that_fills_at_any_write(make_lab, monkeypatch):
    whole, lab = make_lab(), make_lab()
    whole.run()
    [job] = lab.plan().runs
    job.store.create()
    writes = 0

    def fsync(descriptor):
        nonlocal writes
        writes += 1
        if writes % 4 == 0:  # An epoch takes three writes, so each attempt gets a little further.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    failures = []
    while not lab.store.results():
        try:
            job.run("cpu", Listener())
        except HarnessError as error:
            failures.append(str(error))
        assert len(failures) < 20
    assert len(failures) >= 3
    assert all("the disk is full" in failure for failure in failures)
    assert lab.outputs() == whole.outputs()
    assert not list(lab.workdir.rglob("*.draft"))


@contextmanager
def read_only(folder):
    folder.chmod(0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may write anywhere.
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


def test_a_read_only_work_directory(lab):
    result, plan = lab.run(), lab.plan()
    with pytest.raises(HarnessError, match=r"Cannot write in .*: Permission denied"):  # noqa: SIM117
        with read_only(lab.workdir):
            execute(plan, Compute())
    assert execute(plan, Compute()) == [result]


@pytest.mark.parametrize(
    ("pattern", "epochs"),
    [
        ("models/*/model/state.json", 3),
        ("models/*/record.json", 3),
        ("results/*.json", 0),
        ("predictions/*.conllu", 0),
        ("gold/*.conllu", 0),
    ],
)
def test_a_truncated_file_is_made_again(lab, pattern, epochs, caplog):
    result, outputs = lab.run(), lab.outputs()
    for path in lab.workdir.glob(pattern):
        os.truncate(path, path.stat().st_size // 2)
    lab.forget()
    [job], warnings = lab.plan().runs, []
    assert not job.stored()
    listener = Listener()
    listener.warn = warnings.append
    assert job.run("cpu", listener).counts == result.counts
    assert job.stored()
    assert (len(lab.seen("epoch")), lab.outputs()) == (epochs, outputs)
    if pattern.endswith("json"):
        assert "is damaged" in caplog.text + str(warnings)


def test_a_truncated_checkpoint_restarts_only_that_training(make_lab):
    whole, lab = make_lab(), make_lab()
    whole.run()
    lab.fault("if epoch == 3: fault.unlink(); raise RuntimeError")
    with pytest.raises(HarnessError):
        lab.run()
    [checkpoint] = lab.workdir.glob("training/*/main/latest-2/state.json")
    os.truncate(checkpoint, 5)
    lab.run()
    assert (lab.outputs(), len(lab.seen("fit"))) == (whole.outputs(), 1)


def test_data_that_cannot_be_had_does_not_replace_a_result(lab):
    result = lab.run()
    shutil.rmtree(lab.store.data)
    lab.store.data.write_text("a file in the folder's way")
    assert [failure.status for failure in execute(lab.plan(), Compute())] == ["failed"]
    assert lab.store.results() == [result]
    with pytest.raises(HarnessError, match="No run can start"):
        execute(lab.plan("all"), Compute())
    assert lab.store.results() == [result]
