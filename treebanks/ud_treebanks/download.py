"""Fetching one address, so that a failed or false answer is never taken for data."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import requests
from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn
from urllib3.exceptions import MaxRetryError

from ud_treebanks.archives import MAX_UNPACKED_BYTES
from ud_treebanks.errors import DataError, NotServed, RateLimited

log = logging.getLogger(__name__)

CONNECT_SECONDS = 3
STALL_SECONDS = 15
#: The seconds before each new attempt, unless the server asks for another pause.
PAUSES = (1, 3, 6)
#: A host that has answered before is likely to come back, so it is given longer.
OUTAGE_PAUSES = (*PAUSES, 10, 20, 30, 60)
RATE_LIMIT_PAUSES = (10, 30, 60)
#: A server that asks for a longer pause is given up.
MAX_PAUSE = 300
# With no network, 82 treebanks fail in the time of one. A later job gets a fresh attempt.
_DOWN_SECONDS = 60


class _Transient(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class _Outage(_Transient):
    """The whole host is down."""


class _TooManyRequests(_Transient):
    pass


@dataclass
class _Host:
    has_answered: bool = False
    #: No request goes to it before this time.
    paused_until: float = 0
    #: What a request gets before then, in place of a wait, once the host has been given up.
    refusal: DataError | None = None


class Downloader:
    """Fetches files, and remembers which hosts are down or have asked for a pause."""

    def __init__(
        self, now: Callable[[], float] = time.time, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._now, self._sleep = now, sleep
        self._hosts: dict[str, _Host] = defaultdict(_Host)

    def download(self, url: str, path: Path, intact: Callable[[Path], bool]) -> None:
        """Write what `url` serves to `path`, trying again until `intact` accepts it."""
        name = urlsplit(url).netloc
        host = self._hosts[name]
        if host.refusal and self._now() < host.paused_until:
            raise host.refusal
        host.refusal = None
        for attempts in count(1):
            if (wait := host.paused_until - self._now()) > 0:
                self._sleep(wait)
            try:
                _attempt(url, path)
                host.has_answered = True
                if intact(path):
                    return
                raise _Transient("what arrived is damaged, or is another file")
            except _Transient as failure:
                pause = self._pause(url, host, failure, attempts)
                log.warning("%s: %s; waiting %.0f s before trying again", url, failure, pause)
                host.paused_until = self._now() + pause

    def _pause(self, url: str, host: _Host, failure: _Transient, attempts: int) -> float:
        """How long to leave the host alone before the next attempt, if there is to be one."""
        limited, outage = isinstance(failure, _TooManyRequests), isinstance(failure, _Outage)
        patient = outage and host.has_answered
        pauses = RATE_LIMIT_PAUSES if limited else OUTAGE_PAUSES if patient else PAUSES
        asked = self._seconds(failure.retry_after)
        if attempts <= len(pauses) and asked <= MAX_PAUSE:
            return asked or pauses[attempts - 1]
        why = (
            f"it asks for a wait of {asked:.0f} s" if asked > MAX_PAUSE else f"{attempts} attempts"
        )
        error = (RateLimited if limited else DataError)(f"{url}: {failure} ({why})")
        if limited or outage:
            host.paused_until, host.refusal = self._now() + max(asked, _DOWN_SECONDS), error
        raise error from None

    def _seconds(self, retry_after: str) -> float:
        """The header gives either seconds or a date."""
        if retry_after.isdecimal():
            return float(retry_after)
        date = parsedate_tz(retry_after)
        return max(mktime_tz(date) - self._now(), 0) if date else 0


#: One for the process, so that a host's pause holds for every request.
DOWNLOADER = Downloader()


def _attempt(url: str, path: Path) -> None:
    try:
        with requests.get(url, stream=True, timeout=(CONNECT_SECONDS, STALL_SECONDS)) as response:
            code, retry_after = response.status_code, response.headers.get("Retry-After", "")
            status = f"HTTP {code} {response.reason}"
            if code == 429 or (code == 403 and retry_after):  # GitHub limits by both.
                raise _TooManyRequests(status, retry_after)
            if code == 408 or code >= 500:
                raise (_Outage if code in (502, 503, 504) else _Transient)(status, retry_after)
            if code != 200:
                raise NotServed(f"{url}: {status}")
            _save(url, response, path)
    except (requests.ConnectionError, requests.Timeout) as error:
        # Only a connection that never opened comes wrapped like this.
        if error.args and isinstance(error.args[0], MaxRetryError):
            tls = isinstance(error, requests.exceptions.SSLError)
            raise _Outage("no trusted TLS connection" if tls else "no connection") from None
        raise _Transient("the server stalled or hung up") from None
    except (requests.exceptions.ChunkedEncodingError, requests.exceptions.ContentDecodingError):
        raise _Transient("the download was cut off") from None
    except (requests.RequestException, ValueError) as error:
        raise DataError(f"{url}: {error}") from None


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
            raise _Transient("the download was cut off")
