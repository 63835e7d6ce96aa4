"""The restricted unpickler, and 3DPW and CHICO on files written to their layouts."""

import os
import pickle
import struct

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.datasets.pickles import _read_3dpw, load_plain, numbers
from tests.datasets.layouts import chico_person, dump, write_3dpw, write_chico

VALUES = np.arange(12.0).reshape(4, 3)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "file.pkl").write_bytes(content)
        return load_plain(tmp_path / "file.pkl")

    return load


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_and_lists_of_any_protocol_read_back(load, protocol):
    ways = [VALUES, VALUES.astype(">f4"), np.asfortranarray(VALUES), VALUES.astype(int), VALUES.tolist(), list(VALUES)]
    ways.append([list(row) for row in VALUES])
    content = load(pickle.dumps({"ways": ways, "unused": [np.array(["m"]), np.zeros(0), {1}, None]}, protocol))
    for way in content["ways"]:
        np.testing.assert_array_equal(numbers(way, (-1, 3), "it"), VALUES)


def test_an_array_as_python_2_wrote_it(load):
    content = (
        b"\x80\x02cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x02\x85"
        b"cnumpy\ndtype\nU\x02f8K\x00K\x01\x87R(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
        b"\x89U\x10" + struct.pack("<2d", -1.5, 0.1) + b"tb."
    )
    assert numbers(load(content), (2,), "it").tolist() == [-1.5, 0.1]


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_that_runs_code_is_refused(load, tmp_path, protocol):
    marker = str(tmp_path / "ran")
    for call in (Call(os.mkdir, marker), Call(eval, f"open({marker!r}, 'w')"), Call(np.savetxt, marker, [1])):
        with pytest.raises(ValueError, match="could run code"):
            load(pickle.dumps({"jointPositions": [call]}, protocol))
        assert not os.path.exists(marker)


@pytest.mark.filterwarnings("ignore:.*INCOMPLETE")
def test_no_way_in_runs_a_pickle(tmp_path, cache):
    for name in ("train/a.pkl", "S01/lift.pkl", "model.safetensors", "model.pt"):
        dump(tmp_path / name, Call(os.mkdir, str(tmp_path / "ran")))
    for name in ("3dpw", "chico"):
        with pytest.raises(ValueError, match=r"\.pkl: .*could run code"):
            ml.dataset(name, root=tmp_path).takes("train")
    for name in ("model.safetensors", "model.pt"):
        with pytest.raises(ValueError, match=name):
            ml.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_pickle_cannot_alter_what_it_is_given(load):
    with pytest.raises(ValueError, match="refused"):
        load(b"cnumpy\ndtype\n(N(dVarray\nNstb.")


def test_only_plain_numbers_of_the_right_shape_become_arrays(load):
    repeated = [[[[0.0] * 1000] * 1000] * 1000] * 1000
    pointers = Call(np.ndarray, (4, 3), "O", b"A" * 96)
    for wrong in (VALUES.astype(object), pointers, VALUES.T, repeated, [["1", "2", "3"]], None):
        with pytest.raises(ValueError, match="poses should be frames x 3 numbers"):
            numbers(load(pickle.dumps(wrong)), (-1, 3), "poses")


def test_sizes_that_a_damaged_file_claims_are_not_allocated(load):
    for claim in (b"\x96" + struct.pack("<Q", 1 << 50), b"\x8e" + struct.pack("<Q", 1 << 50), b"Nr\xff\xff\xff\x7f"):
        with pytest.raises(ValueError, match="damaged"):
            load(b"\x80\x05" + claim)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_any_truncation_or_corruption_gives_numbers_or_a_clear_error(tmp_path, protocol):
    whole, rng = pickle.dumps({"jointPositions": [np.zeros((1, 72))]}, protocol), np.random.default_rng(protocol)
    path, refused = tmp_path / "take.pkl", 0
    for trial in range(600):
        damaged = bytearray(whole[: rng.integers(len(whole))] if trial % 4 == 0 else whole)
        for place in rng.integers(min(len(damaged), 260), size=2) if damaged else ():
            damaged[place] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert _read_3dpw(path)[0].shape == (1, 24, 3)
        except ValueError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 300


def test_3dpw_is_scored_as_published(tmp_path):
    actors = write_3dpw(tmp_path, (80, 73, 35))
    data = ml.dataset("3DPW", root=tmp_path)
    assert (data.fps, data.past_frames, data.future_frames, data.horizons_ms) == (30, 10, 12, (100, 200, 400))
    assert [take.name for take in data.takes("validation")] == [f"validation_00/{actor}" for actor in range(3)]
    assert len(data.skeleton) == 23 and data.skeleton.mirror is not None

    joints = [1000 * actor.reshape(-1, 24, 3) for actor in actors]
    np.testing.assert_allclose(data.takes("test")[0].motion.world, joints[0][40:, 1:], atol=1e-9)
    poses = [take - take[:, :1] for take in joints]
    expected = np.concatenate([np.linalg.norm(take[49:-12] - take[61:], axis=-1) for take in poses]).mean()
    assert ml.benchmark(["zero-velocity"], data)["zero-velocity"].mpjpe(400) == pytest.approx(expected, 1e-4)

    dump(tmp_path / "sequenceFiles/test/other.pkl", {"poses": []})
    with pytest.raises(ValueError, match="other.pkl: it has no jointPositions"):
        ml.dataset("3dpw", root=tmp_path).takes("test")


@pytest.fixture
def person():
    return chico_person(1.2)


def test_chico_is_split_and_scored_as_published(tmp_path, cache, person):
    write_chico(tmp_path, person)
    data = ml.dataset("chico", root=tmp_path, actions="polish")
    assert [take.name for take in data.takes("validation")] == ["S00/polish", "S04/polish"]
    assert [take.name[:3] for take in data.takes("test")] == ["S02", "S03", "S18", "S19"]
    assert len(data.takes("train")) == 14 and data.skeleton.mirror is not None
    body = data.takes("test")[0].motion
    assert body.positions[:, 7, 1].min() > 1300
    np.testing.assert_allclose(body.to_source(body.positions[3], 3, 0), person[3])
    expected = np.linalg.norm(person[9:-10] - person[19:], axis=-1).mean()
    assert ml.benchmark(["zero-velocity"], data)["zero-velocity"].mpjpe(400) == pytest.approx(expected, 1e-4)


def test_chico_notices_changed_files_and_another_unit(tmp_path, cache, person):
    write_chico(tmp_path, person)
    in_mm = ml.dataset("chico", root=tmp_path, actions="polish").takes("test")[0].motion
    write_chico(tmp_path, person / 1000)
    with pytest.raises(ValueError, match="polish.pkl: its legs would be .*unit="):
        ml.dataset("chico", root=tmp_path, actions="polish").takes("test")
    in_metres = ml.dataset("chico", root=tmp_path, actions="polish", unit="m").takes("test")[0].motion
    np.testing.assert_allclose(in_metres.positions, in_mm.positions)
