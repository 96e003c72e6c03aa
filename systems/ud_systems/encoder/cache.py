"""Sentences' vectors on disk, a file each.

A file is written atomically, and needs no lock: whoever writes it writes the same.
"""

import hashlib
import json
import uuid
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError

from ud_systems.encoder.splitting import Reading


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class VectorCache:
    """Without a `folder` it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, forms: tuple[str, ...]) -> Reading | None:
        """The vectors, unless they are missing or cut short."""
        if self.folder is None:
            return None
        try:
            return Reading(**safetensors.torch.load(_path(self.folder, forms).read_bytes()))
        except (FileNotFoundError, SafetensorError):
            return None

    def put(self, forms: tuple[str, ...], reading: Reading) -> None:
        if self.folder is None:
            return
        path = _path(self.folder, forms)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        tensors = {name: part for name, part in reading._asdict().items() if part is not None}
        try:
            partial.write_bytes(safetensors.torch.save(tensors))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _path(folder: Path, forms: tuple[str, ...]) -> Path:
    name = digest(forms)
    return folder / name[:2] / f"{name[2:]}.safetensors"
