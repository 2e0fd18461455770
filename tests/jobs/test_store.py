import os

import numpy as np
import pytest

from fasthc.jobs import store


def test_fields_come_back_and_need_no_pickle(tmp_path):
    fields = {"n": 10**12, "seed": 2**64 - 1, "name": "α", "names": ["a", "b"], "x": np.eye(2)}
    store.write(tmp_path / "no suffix", "thing", fields | {"absent": None})
    np.testing.assert_equal(store.read(tmp_path / "no suffix", "thing"), fields)
    with np.load(tmp_path / "no suffix", allow_pickle=False) as file:
        assert file["format_version"] == store.FORMAT_VERSION
    with pytest.raises(TypeError, match="without pickle"):
        store.write(tmp_path / "a", "thing", {"function": len})


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError("the disk is full")

    store.write(tmp_path / "a.npz", "thing", {"x": 1})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="full"):
        store.write(tmp_path / "a.npz", "thing", {"x": 2})
    assert store.read(tmp_path / "a.npz", "thing") == {"x": 1}
    assert os.listdir(tmp_path) == ["a.npz"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    store.write(tmp_path / "link", "thing", {"x": 1})
    assert store.read(tmp_path / "target", "thing") == {"x": 1}


def test_other_files_are_named_for_what_they_are(tmp_path, monkeypatch):
    store.write(path := tmp_path / "a.npz", "thing", {"x": np.arange(100)})
    with pytest.raises(ValueError, match="is not a map file"):
        store.read(path, "map")
    monkeypatch.setattr(store, "FORMAT_VERSION", 2)
    with pytest.raises(ValueError, match="has format version 1"):
        store.read(path, "thing")
    for size in (700, 0):
        path.write_bytes(path.read_bytes()[:size])
        with pytest.raises(ValueError, match="is damaged"):
            store.read(path, "thing")


@pytest.mark.parametrize(("name", "message"), [("absent/a.npz", "cannot be written"), (".", "regular")])
def test_an_unwritable_path(tmp_path, name, message):
    with pytest.raises(OSError, match=message):
        store.check_writable(tmp_path / name)


def test_an_empty_path_is_refused_before_the_work():
    with pytest.raises(OSError, match="not a regular file"):
        store.check_writable("")
