"""Telling whether the code of ours that shapes a model is the code that was shipped.

confirmed.txt has a digest of each such module. Code that matches it adds nothing to a key, so a
release that only tidies keeps its models. Any other code makes another system.
"""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from harness.files import digest

CONFIRMED = Path(__file__).with_name("confirmed.txt")

#: Imports of these are followed.
_FOLLOWED = ("ud_systems", "ud_treebanks", "harness.contract", "harness.spanning")
#: These shape every model, though no stage imports them. What they import is mostly plumbing.
_PROTOCOL = (
    "harness.annotation",
    "harness.training.epochs",
    "harness.training.examples",
    "harness.training.gaps",
    "harness.training.protocol",
    "harness.training.stopping",
    "ud_treebanks.conllu",
    "ud_treebanks.folds",
    "ud_treebanks.text",
)


def edits(modules: Iterable[str], plug_ins: Iterable[bytes] = ()) -> str:
    """A digest of the unconfirmed code behind these modules and sources, or "" if there is none."""
    confirmed = _confirmed()
    if all(_matches(name, confirmed) for name in confirmed):
        return ""
    imported = [name for source in plug_ins for name in _imports(source, "")]
    reached = _reached([*modules, *imported])
    edited = {
        name: _code_digest(_source(name)) for name in reached if not _matches(name, confirmed)
    }
    return digest(edited) if edited else ""


def unconfirmed() -> list[str]:
    """The modules that have been changed, added or removed since `confirm`."""
    confirmed = _confirmed()
    return sorted(name for name in {*_all_modules(), *confirmed} if not _matches(name, confirmed))


def confirm() -> None:
    """Declare that the code as it is now is the shipped code."""
    sources = {name: _source(name) for name in _all_modules()}
    lines = [f"{name} {_code_digest(text)} {_text_digest(text)}" for name, text in sources.items()]
    # The blank lines let git merge the changes of neighbouring modules.
    CONFIRMED.write_bytes("\n\n".join(["# Written by `invoke confirm`.", *lines]).encode() + b"\n")


def _confirmed() -> dict[str, list[str]]:
    lines = CONFIRMED.read_text(encoding="utf-8").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {row[0]: row[1:] for row in rows if len(row) == 3}


def _matches(name: str, confirmed: dict[str, list[str]]) -> bool:
    code, text = confirmed.get(name, ["", ""])
    source = _source(name)
    # The digest of the text spares parsing a file that is untouched.
    return _text_digest(source) == text or _code_digest(source) == code


def _all_modules() -> list[str]:
    root = _folder("ud_systems")
    paths = [path.relative_to(root.parent).with_suffix("") for path in root.rglob("*.py")]
    return _reached(".".join(path.parts).removesuffix(".__init__") for path in paths)


def _reached(start: Iterable[str]) -> list[str]:
    """The modules of ours that importing these can load, and those of the training protocol."""
    found, queue = set(), list(start)
    for name in queue:
        if name.startswith(_FOLLOWED) and name not in found and (path := _file(name)):
            found.add(name)
            parent = name.rpartition(".")[0]
            package = name if path.name == "__init__.py" else parent
            queue += [parent, *_imports(_source(name), package)]
    return sorted(found.union(_PROTOCOL))


@cache
def _folder(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def _file(name: str) -> Path | None:
    package, *parts = name.split(".")
    if package not in ("harness", "ud_systems", "ud_treebanks"):
        return None
    stem = _folder(package).joinpath(*parts)
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")]), None)


def _source(name: str) -> bytes:
    path = _file(name)
    return path.read_bytes().replace(b"\r\n", b"\n") if path else b""


def _text_digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]


@cache
def _code_digest(source: bytes) -> str:
    tree = _parse(source)
    return _text_digest(" ".join(_outline(tree)).encode() if tree else source)


def _outline(node: object) -> Iterator[str]:
    """A syntax tree without its docstrings. Unlike `ast.dump`, it is the same in every Python."""
    if isinstance(node, list):
        for item in node:
            yield from _outline(item)
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    elif isinstance(node, ast.Constant):
        yield ascii(node.value)
    elif isinstance(node, ast.JoinedStr):
        # Some Pythons put empty strings among the parts of an f-string.
        yield "f("
        yield from _outline([part for part in node.values if getattr(part, "value", None) != ""])
        yield ")"
    elif isinstance(node, ast.AST):
        yield f"{type(node).__name__}("
        for field, value in ast.iter_fields(node):
            if value not in (None, []):  # Later Pythons add fields that older syntax leaves empty.
                yield f"{field}="
                yield from _outline(value)
        yield ")"
    else:
        yield ascii(node)


@cache
def _imports(source: bytes, package: str) -> list[str]:
    """Every dotted name that a source imports. Not all are modules."""
    names = []
    tree = _parse(source)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


def _parse(source: bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # If the file is ever imported, Python says more.
        return None
