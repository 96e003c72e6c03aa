"""Finding the files that a command's scripts and configuration files mention, in any language."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from glob import glob
from pathlib import Path

from harness.recipes.data_files import OUTPUT_NAME
from harness.recipes.imports import ImportedFiles, is_installed

#: A larger file is data, and is not searched.
MAX_SEARCHED_BYTES = 100_000
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_VARIABLE = re.compile(r"\$(\w+|\{[^}]*\})")
_INSTALLED_PROGRAM = re.compile(r"/(usr|dev|etc|proc|sys)/|.*(env|conda).*/bin/")
_PATH = re.compile(r"""(?P<written>>\s*|\s(?:-o|tee|tee -a)\s+)?["']?(?P<name>[\w~./*-]+)""")


def mentioned_files(
    texts: Iterable[str], scripts: Iterable[Path], folder: Path, outputs: Collection[Path]
) -> list[Path]:
    """What these texts and scripts may read when they run in `folder`, directly or not.

    Python scripts are not searched here, since `data_files` reads their syntax.
    """
    found: dict[Path, None] = {}
    written = set(outputs)
    searched = [(text, folder) for text in texts]
    searched += [(_text(script), script.parent) for script in scripts]
    for text, own_folder in searched:  # The list grows as it is walked.
        for path, is_written in _mentions(text, [folder, own_folder]):
            if is_written:
                written.add(path)
            elif path not in found:
                found[path] = None
                searched.append((_text(path), path.parent))
                if path.suffix == ".py":
                    found |= dict.fromkeys(ImportedFiles([path], path.parent).modules)
    return [path for path in found if written.isdisjoint([path, *path.parents])]


def _text(path: Path) -> str:
    if path.suffix == ".py" or path.stat().st_size > MAX_SEARCHED_BYTES:
        return ""
    content = path.read_bytes()
    return "" if b"\0" in content else content.decode(errors="replace")


def _mentions(text: str, folders: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each existing file that a text names, and whether it is written there."""
    text = _VARIABLE.sub("*", _COMMENT.sub("", text))
    for match in _PATH.finditer(text):
        is_written = bool(match["written"] or OUTPUT_NAME.search(match["name"].replace("/", ".")))
        for pattern in _patterns(match["name"]):
            for folder in dict.fromkeys(folders):
                for name in sorted(glob(pattern, root_dir=folder)):  # noqa: PTH207
                    path = Path(os.path.normpath(folder / name))
                    if os.path.isfile(path) and not is_installed(path):  # noqa: PTH113
                        yield path, is_written


def _patterns(name: str) -> list[str]:
    """What a word may stand for. A bare word is no file, and "$DIR/x" is sought as "x"."""
    name = os.path.expanduser(name)  # noqa: PTH111
    relative = name.removeprefix("*").lstrip("/")
    first = relative.partition("/")[0]
    is_path = "/" in name or "." in name.strip(".")
    # "$1.conllu" would match every treebank that lies beside the recipe.
    is_too_wide = "*" in first or (name.startswith("*") and not name.startswith("*/"))
    if not is_path or is_too_wide or _INSTALLED_PROGRAM.match(name):
        return []
    return [relative, name] if name.startswith("/") and Path(name).suffix else [relative]
