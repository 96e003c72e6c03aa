import sys

import pytest

import ud_treebanks.sentences


@pytest.fixture(autouse=True)
def first_package_name(monkeypatch):
    """The archives' chain.py imports `treebanks`, so it needs the changelog's upgrade step."""
    monkeypatch.setitem(sys.modules, "treebanks.sentences", ud_treebanks.sentences)
