"""One warning of each kind, where many files are scored."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from ud_treebanks import conllu

#: For all warnings about a file that is being scored.
log = logging.getLogger(__name__)


@contextmanager
def summed_warnings() -> Iterator[None]:
    """Hold back the warnings of reading and scoring, then give each kind's example and count."""
    kinds: dict[str, dict[str, None]] = defaultdict(dict)

    def hold(record: logging.LogRecord) -> bool:
        kinds[record.msg][record.getMessage()] = None
        return False

    for source in (log, conllu.log):
        source.addFilter(hold)
    try:
        yield
    finally:
        for source in (log, conllu.log):
            source.removeFilter(hold)
        for example, *others in kinds.values():
            more = f"{len(others)} more {'file' if len(others) == 1 else 'files'}"
            log.warning("%s%s", example, f"; likewise in {more}" if others else "")
