import os

import pytest

from ud_treebanks.files import atomic_write


def test_files_are_synced_as_windows_requires(tmp_path, monkeypatch):
    synced = []
    # Writing nothing fails, as fsync does on Windows, unless the file is open for writing.
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.write(descriptor, b"")))
    with atomic_write(tmp_path / "file") as temporary:
        temporary.write_text("new")
    assert synced and (tmp_path / "file").read_text() == "new"


def test_a_folder_is_replaced_only_by_a_finished_folder(tmp_path):
    old = tmp_path / "folder" / "old"
    old.parent.mkdir()
    old.touch()
    with pytest.raises(FileNotFoundError), atomic_write(old.parent):
        pass
    with pytest.raises(OSError), atomic_write(old.parent) as temporary:
        temporary.write_text("a file")
    assert old.exists()
    with atomic_write(old.parent) as temporary:
        temporary.mkdir()
        (temporary / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "new"]
