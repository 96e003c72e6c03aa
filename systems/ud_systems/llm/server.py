"""Getting a reply from the server. Whatever is not the model's own answer stops the run."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from threading import Event, Lock
from typing import TYPE_CHECKING, Any

from harness.contract import HarnessError
from ud_systems.llm.prompts import Request
from ud_systems.llm.replies import Reply

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

USUAL_KEY_VARIABLE = "OPENAI_API_KEY"
#: In seconds. The pause before a request is repeated doubles each time, up to the longest.
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60
#: A server that asks for a longer wait than this is over its quota.
LONGEST_WAIT = 600
#: With these, a server says that it broke off an answer for reasons of its own.
_SERVER_FAULTS = ("error", "abort", "cancelled", "insufficient_system_resource")


class Stopped(Exception):
    """Another request has failed for good, so this one was not sent."""


class _Unavailable(Exception):
    """A fault that may pass."""

    def __init__(self, cause: str, wait: float = 0, is_rate_limit: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.is_rate_limit = wait, is_rate_limit


class Server:
    """`ask` may be called from many threads, within `session`."""

    def __init__(self, url: str, key_variable: str, timeout: float, retries: int) -> None:
        self.url, self.key_variable = url, key_variable
        self.timeout, self.retries = timeout, retries
        self.stop = Event()
        self._client: OpenAI | None = None
        self._connecting = Lock()
        self._resume_at = 0.0
        self._answered = 0

    @contextmanager
    def session(self) -> Iterator[None]:
        self.stop.clear()
        try:
            yield
        finally:
            if self._client:
                self._client.close()
                self._client = None

    def ask(self, request: Request) -> Reply:
        failures = 0
        self._wait(0)
        while True:
            answered = self._answered
            try:
                reply = self._send(request)
            except _Unavailable as fault:
                if fault.wait > LONGEST_WAIT:
                    raise self._error(f"{fault}, and asks to wait {fault.wait:.0f} s") from None
                if failures >= self.retries:
                    raise self._error(f"{fault}, after {failures + 1} tries") from None
                # Retry-After holds for every request, and not just for the one that met it.
                self._resume_at = max(self._resume_at, time.monotonic() + fault.wait)
                self._wait(0 if fault.wait else min(FIRST_PAUSE * 2**failures, LONGEST_PAUSE))
                # A rate limit that lets other requests through is no outage.
                is_progressing = fault.is_rate_limit and self._answered > answered
                failures = 0 if is_progressing else failures + 1
            else:
                self._answered += 1
                return reply

    def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := max(end, self._resume_at) - time.monotonic()) > 0:
            if self.stop.wait(left):
                break
        if self.stop.is_set():
            raise Stopped

    def _send(self, request: Request) -> Reply:
        client = self._connect()
        import openai

        try:
            text = client.post("/chat/completions", body=request, cast_to=str)
        except openai.APITimeoutError:
            raise _Unavailable(f"gave no reply within the timeout of {self.timeout:g} s") from None
        except openai.APIConnectionError as error:
            cause = self._quote(error.__cause__ or error)
            raise _Unavailable(f"cannot be reached: {cause}") from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        return self._read(text, request)

    def _connect(self) -> "OpenAI":
        """A run whose replies are all stored needs neither the key nor the slow import."""
        with self._connecting:
            if not self._client:
                from openai import OpenAI

                # A name is never quoted, as the key itself may have been given in its place.
                if not self._key and self.key_variable not in (USUAL_KEY_VARIABLE, ""):
                    raise HarnessError("the variable that `key_variable` names is not set.")
                if not (self._key.isascii() and self._key.isprintable()):
                    raise HarnessError("the key holds a line break or a character outside ASCII.")
                # The client insists on a key. A server that needs none ignores it.
                self._client = OpenAI(
                    base_url=self.url,
                    api_key=self._key or "none",
                    timeout=self.timeout,
                    max_retries=0,
                )
            return self._client

    @property
    def _key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def _refusal(self, error: "APIStatusError") -> Exception:
        status = error.status_code
        if status == 401:  # Such a message often has part of the key.
            state = "refuses the key" if self._key else "needs a key"
            variable = self.key_variable if self._key else USUAL_KEY_VARIABLE
            return self._error(f"{state} (HTTP 401). Set the variable {variable}")
        body = error.body
        said = body.get("message", body) if isinstance(body, dict) else body
        cause = f"answers HTTP {status}: {self._quote(said or error.response.reason_phrase)}"
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            return self._error(f"is over its quota, and {cause}")
        if status in (408, 409, 429) or status >= 500:
            return _Unavailable(cause, _retry_after(error.response.headers), status == 429)
        hint = ". Check `model`, and that `url` ends as the server's API does, often in /v1"
        return self._error(cause + hint if status == 404 else cause)

    def _read(self, text: str, request: Request) -> Reply:
        def without_key(value: str) -> str:
            # A dummy key such as "x" is no secret, and may well be part of a right answer.
            return value if self._key in json.dumps(request) else self._hide_key(value)

        try:
            body = json.loads(text)
            choice, usage = body["choices"][0], body.get("usage") or {}
            message, reason = choice["message"], choice.get("finish_reason")
            reply = Reply(
                content=without_key(_text(message.get("content") or message.get("refusal") or "")),
                finish_reason=reason and without_key(reason),
                model=without_key(body.get("model") or ""),
                prompt_tokens=usage.get("prompt_tokens"),
                completion_tokens=usage.get("completion_tokens"),
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _Unavailable(f"sends no chat completion, but: {self._quote(text)}") from None
        is_void = not (reply.content or reason)
        if is_void or body.get("error") or choice.get("error") or reason in _SERVER_FAULTS:
            raise _Unavailable(f"breaks off its answer: {self._quote(text)}")
        return reply

    def _hide_key(self, text: str) -> str:
        escaped = json.dumps(self._key)[1:-1]
        for spelling in filter(None, (self._key, escaped, escaped.replace("/", r"\/"))):
            text = text.replace(spelling, "[key]")
        return text

    def _quote(self, said: object) -> str:
        return " ".join(self._hide_key(str(said)).split())[:300].rstrip(".")

    def _error(self, cause: str) -> HarnessError:
        return HarnessError(f"the server at {self.url} {cause}.")


def _text(content: Any) -> str:
    """A message's content, which some servers give in parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a server asks to wait. It may give them, or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0
