"""The replies that have been paid for: a JSON file for each, named by its whole request."""

import hashlib
import json
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from harness.contract import HarnessError
from ud_systems.llm.prompts import Request
from ud_treebanks.files import atomic_write


class Reply(BaseModel):
    content: str
    finish_reason: str | None
    #: What the server calls the model that answered.
    model: str
    prompt_tokens: int | None
    completion_tokens: int | None


class ReplyStore:
    """The replies of one model on one server. With no `root`, none is kept."""

    def __init__(self, root: Path | None, url: str, model: str, seed: int | None) -> None:
        name = re.sub(r"[^\w.-]+", "_", model).strip("._")[-60:]
        self.folder = root and root / f"{name}--{_digest([url, model])[:10]}"
        self.url, self.seed = url, seed
        self._writing = Lock()

    def in_use(self) -> AbstractContextManager[object]:
        """Jobs take turns, so that two never pay for one request or double the server's load."""
        if not self.folder:
            return nullcontext()
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".lock")

    def name(self, request: Request) -> str:
        return _digest([self.url, self.seed, request])

    def get(self, request: Request) -> Reply | None:
        if not self.folder:
            return None
        path = self.folder / f"{self.name(request)}.json"
        try:
            return Reply.model_validate(json.loads(path.read_bytes())["reply"])
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError):
            raise HarnessError(f"{path} is damaged. Delete it to ask for it again.") from None

    def add(self, request: Request, reply: Reply) -> None:
        if not self.folder:
            return
        record = {"url": self.url, "seed": self.seed, "request": request, "reply": dict(reply)}
        with self._writing:
            self._check_model(self.folder / "model.txt", reply.model)
        content = json.dumps(record, ensure_ascii=False, indent=1)
        _write(self.folder / f"{self.name(request)}.json", content)

    @staticmethod
    def _check_model(path: Path, model: str) -> None:
        """Some servers answer with whatever model they have loaded, and an alias may move on."""
        if not model:
            return
        if not path.exists():
            _write(path, model)
        if (first := path.read_text(encoding="utf-8")) != model:
            raise HarnessError(
                f"the server now answers with the model {model}, but the replies in {path.parent} "
                f"are from {first}. Serve that again, or give the new one its own `model` name."
            )


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(text.encode(errors="replace"))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
