from types import SimpleNamespace

import numpy as np
import pytest

from moml_lite.datasets.files import cached, code_fingerprint


def test_an_entry_is_reused_until_its_key_changes(cache):
    assert cached("set/take", "one", lambda: np.array([1.0])) == 1
    assert cached("set/take", "one", lambda: np.array([2.0])) == 1
    assert cached("set/take", "two", lambda: np.array([3.0])) == 3
    assert len(list(cache.rglob("*.npz"))) == 1


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_entry_is_made_again(cache, damage):
    values = np.arange(1000.0)
    cached("take", "key", lambda: values)
    (path,) = cache.rglob("*.npz")
    whole = path.read_bytes()
    path.write_bytes({"empty": b"", "cut": whole[:4000], "flipped": whole[:4000] + b"\xff" + whole[4001:]}[damage])
    np.testing.assert_array_equal(cached("take", "key", lambda: values + 1), values + 1)


def test_a_cache_that_cannot_be_written_only_costs_time(cache):
    cache.write_text("a file in the folder's place")
    assert cached("take", "key", lambda: np.array([1.0])) == 1


def test_the_fingerprint_follows_the_source(tmp_path):
    module = SimpleNamespace(__file__=tmp_path / "reader.py")
    module.__file__.write_text("UNIT = 1")
    before = code_fingerprint(module)
    module.__file__.write_text("UNIT = 2")
    assert code_fingerprint(module) != before
