"""Data that the page unpacks only when a view needs it."""

import base64
import gzip
import json


def pack(data: object) -> str:
    """JSON, gzipped and written in base 64. The same data gives the same text."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
