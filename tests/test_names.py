"""One name, one meaning: a search for a class or a package finds just that one."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("harness", "reports/ud_reports", "systems/ud_systems", "treebanks/ud_treebanks")


def test_no_two_classes_or_packages_share_a_name():
    places = defaultdict(list)
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        # A folder of recipes has an __init__.py for its entry point, but no code.
        if path.name == "__init__.py" and not any(path.parent.glob("*.toml")):
            places[path.parent.name].append(path)
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path)
    assert {"Workdir", "workdir"} <= places.keys()
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
