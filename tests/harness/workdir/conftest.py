import re
import site
import sys
from pathlib import Path

import pytest

CHANGELOG = Path(__file__).parents[3] / "CHANGELOG.md"


@pytest.fixture(autouse=True)
def first_package_name(tmp_path):
    """The archives' chain.py imports `treebanks`, so it needs the changelog's upgrade step."""
    [line] = re.findall(r"`(import sys, ud_treebanks.*?)`", CHANGELOG.read_text("utf-8"))
    (tmp_path / "old_names.pth").write_text(line)
    site.addpackage(str(tmp_path), "old_names.pth", set())
    yield
    del sys.modules["treebanks.sentences"]
