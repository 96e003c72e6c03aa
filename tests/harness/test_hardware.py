import subprocess
import sys

import pytest

from harness import hardware


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": "5000", "memory.stat": "anon 1000\nfile 3000"}),
        (
            "0::/slurm/job/step",
            {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": "4000"},
        ),
        (
            "5:cpu:/other\n4:memory:/slurm/job",
            {
                "memory/slurm/job/memory.limit_in_bytes": "4500",
                "memory/slurm/job/memory.stat": "cache 9\ntotal_rss 500",
                "memory/other/memory.limit_in_bytes": "1",
            },
        ),
    ],
    ids=["docker", "slurm", "version 1"],
)
def test_memory_is_limited_by_the_cgroup(tmp_path, own, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert hardware.free_memory(tmp_path) == 4000


def test_parsing_borrows_one_thread_and_gives_the_rest_back(monkeypatch):
    import torch

    monkeypatch.delenv("OMP_NUM_THREADS")
    torch.set_num_threads(2)
    try:
        with hardware.limited_threads():
            assert torch.get_num_threads() == 1
        assert (torch.get_num_threads(), hardware.stated_threads()) == (2, None)
    finally:
        torch.set_num_threads(1)


def test_without_posix_results_are_shown_and_jobs_ask_for_wsl(lab):
    gold = lab.store.gold(lab.run())
    code = f"""
import os, sys, filelock, pandas, psutil, click.testing
for name in ("fork", "killpg", "setsid"):
    delattr(os, name)
sys.modules["resource"] = sys.modules["fcntl"] = None
from harness import hardware
from harness.cli import main
hardware.sys = type("sys", (), {{"platform": "win32", "modules": sys.modules}})
run = lambda *words: click.testing.CliRunner().invoke(main, words, catch_exceptions=False)
for words in ["results", "compare toy toy", "report comparison"]:
    assert run(*words.split(), "--workdir", {str(lab.workdir)!r}).exit_code == 0, words
assert run("score", *[{str(gold)!r}] * 2).exit_code == 0
for words in ["run-all", "check-system udpipe", "sweep --system udpipe --grid tagger.iterations=1"]:
    assert "WSL" in run(*words.split()).stderr, words
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
