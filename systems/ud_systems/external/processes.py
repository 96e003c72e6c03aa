"""Running an outside program, so that nothing that it starts outlives it."""

import os
import shlex
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import IO

import psutil

from harness.contract import HarnessError

GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"


def short(command: list[str]) -> str:
    return " ".join([*(Path(word).name for word in command[:2]), "..."])


def run_program(
    command: list[str], folder: Path, stdin: Path | None, stdout: Path | None, timeout: float
) -> None:
    """Run a command, copying what it prints to standard error, which is a job's log."""
    last_lines: deque[str] = deque(maxlen=5)
    with (
        Path(stdin or os.devnull).open("rb") as source,
        Path(stdout or os.devnull).open("wb") as sink,
        _process_group() as group,
    ):
        print("$", shlex.join(command), file=sys.stderr, flush=True)
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=source,
            stdout=sink if stdout else subprocess.PIPE,
            stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
            errors="replace",
            process_group=group,
        )
        pipe = process.stdout or process.stderr
        echo = Thread(target=_echo, args=(pipe, last_lines), daemon=True)
        echo.start()
        try:
            fault = _failure(process.wait(timeout))
        except subprocess.TimeoutExpired:
            fault = f"was stopped after {timeout:g} s; raise `timeout` if it needs longer"
        finally:
            _kill_tree(process)
    echo.join(2)
    if fault:
        lines = "".join(f"\n    {line[:300]}" for line in last_lines)
        quoted = f" Its last output:{lines}" if lines else ""
        raise HarnessError(f"`{short(command)}` {fault}.{quoted}")


@contextmanager
def _process_group() -> Iterator[int]:
    """A new process group, which is killed when the block ends or this process dies."""
    guard = [sys.executable, "-I", "-S", "-c", GUARD]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


def _kill_tree(process: subprocess.Popen[str]) -> None:
    """End a running program with its descendants, which may have left its process group."""
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()


def _echo(pipe: IO[str], last_lines: deque[str]) -> None:
    with pipe:
        for line in pipe:
            print(line, end="", file=sys.stderr, flush=True)
            if line.strip():
                last_lines.append(line.rstrip())


def _failure(status: int) -> str | None:
    if status < 0:
        return f"died of signal {-status} ({signal.strsignal(-status)})"
    return f"failed with exit status {status}" if status else None
