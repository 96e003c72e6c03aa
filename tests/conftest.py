import os
import tarfile
from pathlib import Path

import pytest

from harness.execution.executors import InProcessExecutor, using

# The tests' networks are tiny, and threads that wait for each other only slow them.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """A folder with ud-treebanks-v2.2/, ud-treebanks-v1.3/ and official-submissions/.

    HARNESS_TEST_DATA names a folder that holds them, either unpacked or as .tar.xz archives.
    """
    if not os.environ.get("HARNESS_TEST_DATA"):
        pytest.skip("set HARNESS_TEST_DATA to a folder of real UD data and 2018 test runs")
    folder = Path(os.environ["HARNESS_TEST_DATA"])
    archives = sorted(folder.glob("*.tar.xz"))
    if not archives:
        return folder
    unpacked = tmp_path_factory.mktemp("real-data")
    for archive in archives:
        with tarfile.open(archive) as tar:
            tar.extractall(unpacked, filter="data")
    return unpacked


@pytest.fixture(autouse=True)
def no_real_servers(monkeypatch):
    """A download that a test did not mean to start goes to a closed port of this machine."""
    for address in ("servers.GITHUB", "servers.GITHUB_FILES", "sources.LINDAT"):
        monkeypatch.setattr(f"ud_treebanks.{address}", "http://127.0.0.1:1")


@pytest.fixture
def inline():
    """Jobs run in this process, one at a time, which saves starting one for each."""
    with using(InProcessExecutor()):
        yield
