"""Fetching one address, so that a failed or false answer is never taken for data."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import requests
from rich.console import Console
from rich.markup import escape
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn
from urllib3.exceptions import MaxRetryError

from ud_treebanks.archives import MAX_UNPACKED_BYTES
from ud_treebanks.errors import DataError, NotServed, Unreachable

log = logging.getLogger(__name__)

CONNECT_SECONDS = 3
STALL_SECONDS = 15
#: The pause before each new attempt, unless the server asks for another.
PAUSES = (1.0, 3.0)
MAX_PAUSE = 60


class _Transient(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.pause = min(int(retry_after), MAX_PAUSE) if retry_after.isdecimal() else None


class _NoConnection(_Transient):
    pass


def download(url: str, path: Path, intact: Callable[[Path], bool]) -> None:
    """Write what `url` serves to `path`, trying again until `intact` accepts it."""
    for pause in (*PAUSES, None):
        try:
            _attempt(url, path)
            if not intact(path):
                raise _Transient("what arrived is damaged, or is another file")
            return
        except _Transient as failure:
            if pause is None:
                error = Unreachable if isinstance(failure, _NoConnection) else DataError
                raise error(f"{url}: {failure} ({len(PAUSES) + 1} attempts)") from None
            log.warning("%s: %s; trying again", url, failure)
            time.sleep(failure.pause or pause)


def _attempt(url: str, path: Path) -> None:
    try:
        with requests.get(url, stream=True, timeout=(CONNECT_SECONDS, STALL_SECONDS)) as response:
            status = f"HTTP {response.status_code} {response.reason}"
            if response.status_code in (408, 429) or response.status_code >= 500:
                raise _Transient(status, response.headers.get("Retry-After", ""))
            if response.status_code != 200:
                raise NotServed(f"{url}: {status}")
            _save(url, response, path)
    except requests.ConnectTimeout:
        # Waiting again would keep a user with no network from hearing so within seconds.
        raise Unreachable(f"{url}: no connection after {CONNECT_SECONDS} seconds") from None
    except (requests.ConnectionError, requests.Timeout) as error:
        # Only a connection that never opened comes wrapped like this.
        if error.args and isinstance(error.args[0], MaxRetryError):
            tls = isinstance(error, requests.exceptions.SSLError)
            raise _NoConnection("no trusted TLS connection" if tls else "no connection") from None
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
        task = progress.add_task(escape(url.rpartition("/")[2]), total=total)
        for block in response.iter_content(1 << 16):
            # Servers label data as HTML and error pages as data, so the content decides.
            if not file.tell() and block.lstrip().startswith(b"<"):
                raise NotServed(f"{url}: the answer is an HTML page, not data")
            if max(total or 0, file.tell() + len(block)) > MAX_UNPACKED_BYTES:
                raise DataError(f"{url}: over the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB")
            progress.advance(task, file.write(block))
        if total is not None and file.tell() != total:
            raise _Transient("the download was cut off")
