"""Fetching one address, so that a failed or false answer is never taken for data."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import ConnectTimeoutError, InvalidHeader, ProxyError, SSLError

from ud_treebanks.archives import MAX_UNPACKED_BYTES
from ud_treebanks.errors import DataError, NotServed, RateLimited

log = logging.getLogger(__name__)

CONNECT_SECONDS = 3
STALL_SECONDS = 15
RETRIES = 3
#: A host that has answered before is likely to come back, so it gets about two minutes.
RETRIES_AFTER_SUCCESS = 7
#: The pause after a rate limit that names none.
RATE_LIMIT_PAUSE = 30
#: A server that asks for a longer pause is given up.
MAX_PAUSE = 300
# With no network, 82 treebanks fail in the time of one. A later job gets a fresh attempt.
_DOWN_SECONDS = 60
# A refused connection is a ConnectTimeoutError too.
_NO_CONNECTION = (ConnectTimeoutError, ProxyError, SSLError)


class _Damaged(Exception):
    """The body of a good answer did not arrive whole. `Retry` sees only the headers."""


class _HostDown(DataError):
    """Other addresses of the host would fail in the same way."""


class _Retry(Retry):
    """Says why it waits, and refuses to wait for long."""

    RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})  # GitHub limits by 403 too.

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        cause = (
            f"HTTP {response.status}" if response is not None else _cause(self.history[-1].error)
        )
        pause = self.get_backoff_time()
        if response is not None:
            pause = RATE_LIMIT_PAUSE if response.status == 429 else pause
            with suppress(InvalidHeader):
                pause = self.get_retry_after(response) or pause
        if pause > MAX_PAUSE:
            raise RateLimited(f"{cause} (it asks for a wait of {pause:.0f} s)")
        _wait(self.history[-1].url, cause, pause)


def _is_not_our_retry(record: logging.LogRecord) -> bool:
    return not any(isinstance(argument, _Retry) for argument in record.args or ())


# urllib3 would repeat our warning in its own terms.
logging.getLogger("urllib3.connectionpool").addFilter(_is_not_our_retry)


class Downloader:
    """Fetches files, and remembers which hosts have answered and which were given up."""

    def __init__(self) -> None:
        self._answered: set[str] = set()
        #: By host: until when it is left alone, and the error to give meanwhile.
        self._given_up: dict[str, tuple[float, DataError]] = {}

    def download(self, url: str, path: Path, intact: Callable[[Path], bool]) -> None:
        """Write what `url` serves to `path`, trying again until `intact` accepts it."""
        host = urlsplit(url).netloc
        if host in self._given_up and time.monotonic() < self._given_up[host][0]:
            raise self._given_up[host][1]
        for attempt in range(RETRIES + 1):
            try:
                _get(url, path, RETRIES_AFTER_SUCCESS if host in self._answered else RETRIES)
                self._answered.add(host)
                if intact(path):
                    return
                raise _Damaged("what arrived is damaged, or is another file")
            except _Damaged as damage:
                if attempt == RETRIES:
                    raise DataError(f"{url}: {damage} ({attempt + 1} attempts)") from None
                _wait(url, str(damage), 2**attempt)
            except (RateLimited, _HostDown) as error:
                refusal = type(error)(f"{url}: {error}")
                self._given_up[host] = time.monotonic() + _DOWN_SECONDS, refusal
                raise refusal from None


#: One for the process, so that a host that is down is waited for only once.
DOWNLOADER = Downloader()


def _wait(url: str | None, cause: str, seconds: float) -> None:
    log.warning("%s: %s; waiting %.0f s before trying again", url, cause, seconds)
    time.sleep(seconds)


def _cause(error: Exception | None) -> str:
    if isinstance(error, SSLError):
        return "no trusted TLS connection"
    return "no connection" if isinstance(error, _NO_CONNECTION) else "the server stalled or hung up"


def _get(url: str, path: Path, retries: int) -> None:
    retry = _Retry(
        retries,
        status_forcelist={408, 429, *range(500, 600)},
        backoff_factor=1,
        backoff_max=60,
        raise_on_status=False,
    )
    timeout = CONNECT_SECONDS, STALL_SECONDS
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            with session.get(url, stream=True, timeout=timeout) as response:
                _check_status(url, response)
                try:
                    _save(url, response, path)
                except requests.RequestException:
                    raise _Damaged("the download stalled or was cut off") from None
    except (requests.ConnectionError, requests.Timeout) as error:
        reason = getattr(error.args[0], "reason", None)
        if isinstance(reason, _NO_CONNECTION):
            raise _HostDown(_cause(reason)) from None
        raise DataError(f"{url}: {_cause(reason)}") from None
    except (requests.RequestException, ValueError) as error:
        raise DataError(f"{url}: {error}") from None


def _check_status(url: str, response: requests.Response) -> None:
    code = response.status_code
    status = f"HTTP {code} {response.reason}"
    if code == 429 or (code == 403 and "Retry-After" in response.headers):
        raise RateLimited(status)
    if code in (502, 503, 504):
        raise _HostDown(status)
    if code == 408 or code >= 500:
        raise DataError(f"{url}: {status}")
    if code != 200:
        raise NotServed(f"{url}: {status}")


def _save(url: str, response: requests.Response, path: Path) -> None:
    length = response.headers.get("Content-Length", "")
    # A compressed answer states its compressed length.
    known = length.isdecimal() and "Content-Encoding" not in response.headers
    total = int(length) if known else None
    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:2], DownloadColumn(), TransferSpeedColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with progress, path.open("wb") as file:
        task = progress.add_task(
            escape(url.rpartition("UniversalDependencies/")[2][-70:]), total=total
        )
        for block in response.iter_content(1 << 16):
            # Servers label data as HTML and error pages as data, so the content decides.
            if not file.tell() and block.lstrip().startswith(b"<"):
                raise NotServed(f"{url}: the answer is an HTML page, not data")
            if max(total or 0, file.tell() + len(block)) > MAX_UNPACKED_BYTES:
                raise DataError(f"{url}: over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB")
            progress.advance(task, file.write(block))
        if total is not None and file.tell() != total:
            raise _Damaged("the download was cut off")
