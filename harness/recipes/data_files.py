"""Finding, without running it, the data files that a plug-in's source names.

What this misses is refused when it is opened (see `file_access`).
"""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from pathlib import Path

from harness.recipes.imports import named_folders, scan

#: A setting or a file that is called so is taken for a place to write in, until it is read.
OUTPUT_NAME = re.compile(r"(?i)(^|[_.])(log|out|output|cache|te?mp|save|work)s?(dir|file)?($|[_.])")
_WRITING_METHODS = {"write_text", "write_bytes", "touch", "unlink", "mkdir"}
_WRITING_MODE = re.compile(r"[rbt]?[wax+][bt+]*")

#: The expressions that are assigned to each variable.
_Variables = dict[str, list[ast.expr]]


def data_files(
    module: Path, source: bytes, run_in: Iterable[Path] = ()
) -> tuple[list[Path], list[Path]]:
    """The existing files that a module may read, and those that it writes or fingerprints."""
    folders = [*named_folders(module, scan(source)), Path.cwd(), *run_in]

    def located(names: Iterable[str]) -> list[Path]:
        paths = (
            Path(os.path.normpath(folder / os.path.expanduser(name)))  # noqa: PTH111
            for folder, name in product(folders, names)
        )
        return list(dict.fromkeys(filter(os.path.isfile, paths)))

    candidates, exempt = _classify(source)
    names = [name for name in scan(source).literals if name in candidates]
    inputs = [path for path in located(names) if not OUTPUT_NAME.search(path.name)]
    return [path for path in inputs if path.suffix != ".py"], located(sorted(exempt))


@lru_cache(maxsize=4096)
def _classify(source: bytes) -> tuple[set[str], set[str]]:
    """The literals that may name an input, and those in paths that are written or fingerprinted."""
    tree = ast.Module([], [])
    with suppress(SyntaxError, ValueError):  # If the file is ever imported, Python says more.
        tree = ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    top_level = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    attributes = {name: values for name, values in _variables([tree]).items() if "." in name}
    shared = attributes | _variables(top_level)
    exempt: set[str] = set()
    elsewhere: set[ast.AST] = set()
    for scope in [*top_level, *functions]:
        variables = shared | _variables([scope])
        for node in ast.walk(scope):
            is_joined = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
            if is_joined and _uses_argument(node, scope, variables):
                elsewhere.update(ast.iter_child_nodes(node))
            path = _written_path(node) if isinstance(node, ast.Call) else None
            if path and not _uses_argument(path, scope, variables):
                exempt |= _literals(_expanded(path, variables))
        if isinstance(scope, ast.FunctionDef) and scope.name == "fingerprint":
            exempt |= _literals(_expanded(scope, variables))
    # A setting's default counts only while the setting has that value.
    defaults = _literals(node for field in _fields(tree) for node in _expanded(field, shared))
    inputs = _literals(node for node in ast.walk(tree) if node not in elsewhere)
    return inputs - exempt - defaults, exempt


def _fields(tree: ast.Module) -> Iterator[ast.AnnAssign]:
    for node in ast.walk(tree):
        for field in node.body if isinstance(node, ast.ClassDef) else []:
            if isinstance(field, ast.AnnAssign) and "ClassVar" not in ast.unparse(field.annotation):
                yield field


def _uses_argument(path: ast.AST, scope: ast.AST, variables: _Variables) -> bool:
    """Whether a path depends on an argument such as the model's folder, and so is not fixed."""
    arguments = {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)} - {"self"}
    names = (node.id for node in _expanded(path, variables) if isinstance(node, ast.Name))
    return not arguments.isdisjoint(names)


def _variables(statements: Iterable[ast.AST]) -> _Variables:
    variables = defaultdict(list)
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                variables[ast.unparse(target)].append(node.value)
    return dict(variables)


def _written_path(call: ast.Call) -> ast.expr | None:
    """The expression for the file that a call such as `open(path, "a")` writes to."""
    name = ast.unparse(call.func).rpartition(".")[2]
    receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
    if name in _WRITING_METHODS:
        return receiver
    for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
        mode = argument.value if isinstance(argument, ast.Constant) else None
        if name == "open" and isinstance(mode, str) and _WRITING_MODE.fullmatch(mode):
            return call.args[0] if call.args and call.args[0] is not argument else receiver
    return None


def _literals(nodes: Iterable[ast.AST]) -> set[str]:
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def _expanded(start: ast.AST, variables: _Variables) -> Iterator[ast.AST]:
    """The nodes of an expression, and of whatever is assigned to its variables."""
    expressions = [start]
    for expression in expressions:  # The list grows as it is walked.
        for node in ast.walk(expression):
            yield node
            if isinstance(node, ast.Name | ast.Attribute):
                values = variables.get(ast.unparse(node), [])
                expressions += [value for value in values if value not in expressions]
