"""The process that runs one job.

The job comes on standard input, and events leave on standard output as lines of JSON. Whatever
else is printed, from Python or from C, goes to the log.
"""

import json
import logging
import os
import pickle
import signal
import sys
import time
import traceback
from typing import TextIO

from harness.events import Listener, cause


class Sender(Listener):
    def __init__(self, pipe: TextIO) -> None:
        self.pipe = pipe
        self.last_progress = 0.0

    def send(self, event: str, value: object) -> None:
        print(json.dumps([event, value]), file=self.pipe, flush=True)

    def status(self, text: str) -> None:
        self.send("status", text)

    def note(self, text: str) -> None:
        self.send("note", text)
        print(time.strftime("%Y-%m-%d %H:%M:%S"), text)

    def warn(self, text: str) -> None:
        self.send("warn", text)
        print("Warning:", text)

    def done(self, fraction: float) -> None:
        if time.monotonic() > self.last_progress + 0.1:
            self.last_progress = time.monotonic()
            self.send("done", float(fraction))


class Warnings(logging.Handler):
    def __init__(self, listener: Listener) -> None:
        super().__init__(logging.WARNING)
        self.listener = listener

    def emit(self, record: logging.LogRecord) -> None:
        self.listener.warn(record.getMessage())


def die_with_the_driver() -> None:
    """Kill this process group, a stage's own programs included, when standard input closes.

    The watcher is a process, not a thread, because UDPipe holds the GIL while it trains.
    """
    if os.fork() == 0:
        os.close(1)
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def main() -> None:
    # The job is unpickled later, since that imports the stages, which may print, fail or hang.
    pickled = pickle.load(sys.stdin.buffer)
    die_with_the_driver()
    sender = Sender(os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    logging.getLogger().addHandler(Warnings(sender))
    try:
        job, device, assisting = pickle.loads(pickled)
        if assisting:
            job.assist(device, sender)
        else:
            sender.send("result", job.run(device, sender).model_dump(mode="json"))
    except Exception as error:
        sender.send("error", cause(error))
        traceback.print_exc()
    # Tearing down PyTorch takes most of a second, and a stage's stray thread could take for ever.
    os._exit(0)
