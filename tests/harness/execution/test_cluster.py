"""`--scheduler`, against a real scheduler and two worker processes on loopback."""

import socket

import psutil
import pytest

from harness.errors import HarnessError
from harness.execution.compute import Compute
from harness.execution.scheduler import execute

distributed = pytest.importorskip("distributed")

# The job's parent process is the worker that this test started.
KILL_THE_WORKER = "os.kill(os.getppid(), 9); import time; time.sleep(60)"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=50,
    ) as cluster:
        yield cluster.scheduler_address


def test_results_equal_a_local_run_though_a_worker_is_killed(make_lab, address):
    local, lab = make_lab(), make_lab()
    expected = [local.run(code) for code in ("demo_big", "demo_small", "demo_none")]
    lab.fault(
        "if epoch == 2:\n"
        "    try: fault.rename(fault.with_name('spent'))\n"
        "    except FileNotFoundError: pass\n"
        f"    else: {KILL_THE_WORKER}"
    )
    results = execute(lab.plan("all"), Compute(scheduler=address, quiet=True))
    assert [result.counts for result in results] == [result.counts for result in expected]
    assert lab.outputs() == local.outputs()
    assert len(lab.seen("epoch")) == len(local.seen("epoch")) + 1


def test_a_job_that_keeps_dying_is_reported(lab, address):
    lab.fault(KILL_THE_WORKER)
    [failure] = execute(lab.plan(), Compute(scheduler=address, quiet=True))
    assert failure.status == "failed"
    assert "its worker died 2 times" in failure.error


def test_no_job_outlives_a_killed_driver(lab, address):
    lab.fault("import time; time.sleep(600)")
    driver = lab.start("--treebank", "demo_big", "--scheduler", address)
    lab.wait_for(lambda: lab.seen("epoch"))
    driver.kill()
    lab.wait_for(lambda: not psutil.pid_exists(lab.seen("epoch")[0]["pid"]), seconds=20)


def test_a_scheduler_that_does_not_answer(lab, monkeypatch):
    monkeypatch.setattr("harness.execution.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(HarnessError, match="Cannot reach a dask scheduler"):
            execute(lab.plan(), Compute(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}"))
