"""A view of the file system in which a command's files are as they were when its run began."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def stamps(code: Mapping[Path, bytes]) -> list[int] | None:
    """When each file was last touched, which shows even an undone edit; None if one differs."""
    try:
        times = [path.stat().st_ctime_ns for path in code]
        return times if all(path.read_bytes() == code[path] for path in code) else None
    except FileNotFoundError:
        return None


def inside(root: Path, path: Path) -> Path:
    return root / path.relative_to(path.anchor)


@contextmanager
def restored(code: Mapping[Path, bytes], folder: Path) -> Iterator[Path]:
    """A new root with copies of `code` and links to all else, so that relative paths still work."""
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        real = {folder, *folder.parents, *(above for path in code for above in path.parents)}
        for each in sorted(real):
            inside(root, each).mkdir(exist_ok=True)
            for entry in each.iterdir() if os.access(each, os.R_OK) else ():
                # Python's bytecode is that of the files as they are now.
                if entry not in real and entry not in code and entry.name != "__pycache__":
                    inside(root, entry).symlink_to(entry)
        for path, source in code.items():
            inside(root, path).write_bytes(source)
            inside(root, path).chmod(0o700)
        yield root
