import errno
import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from networks import BASES, data

from amn_control import BSpline, Learner, Nlms, RateOf, Rls, Sum
from amn_control.learning import model_file
from amn_control.learning.model_file import ModelError, read_model, write_model

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def learner():
    learner = Learner(BASES["bspline"], Rls())
    learner.learn_many(*data(50))
    return learner


@pytest.fixture
def path(learner, tmp_path):
    learner.save(tmp_path / "arm.model")
    return tmp_path / "arm.model"


@pytest.mark.parametrize("name", ["rls", "ud", "nlms"])
def test_version_1_files_open_and_go_on_learning(name):
    """Never regenerate these files: they stand for the ones that users have."""
    header, _ = read_model(FIXTURES / f"version_1_{name}.npz")
    check, learner = header["check"], Learner.load(FIXTURES / f"version_1_{name}.npz")
    np.testing.assert_allclose(learner.learn_many(check["X"], check["Y"]), check["before"], 1e-7)


def test_numpy_and_json_alone_can_read_it(learner, path):
    with np.load(path) as archive:
        header = json.loads(archive["header"].tobytes())
        np.testing.assert_array_equal(archive["weights"][:, 0], learner.weights)
    assert (header["version"], header["basis"]["type"]) == (2, "BSpline")


def test_a_file_cut_short_or_damaged_anywhere_is_refused_by_name_or_unharmed(learner, path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 997):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=r"arm\.model: it is truncated"):
            Learner.load(path)
    for place in [*range(0, len(whole), 211), *range(len(whole) - 700, len(whole), 3)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x14]) + whole[place + 1 :])
        try:
            np.testing.assert_equal(Learner.load(path).to_contents(), learner.to_contents())
        except ModelError as error:
            assert "arm.model" in str(error)


@pytest.mark.parametrize(
    ("fields", "replaced", "message"),
    [
        ({"version": 3}, {}, "newer format version 3"),
        ({"format": "other"}, {}, "not an amn_control model"),
        ({"basis": {"type": "Rls"}}, {}, "unknown basis 'Rls'"),
        ({"rule": {"type": "Nlms", "replay": 1}}, {}, "lacks 'replay_counters'"),
        ({}, {"weights": np.full((64, 1), np.nan)}, "weights must be finite"),
        ({}, {"functions_0": np.array([64])}, "functions must be whole numbers from 0 to 63"),
        ({}, {"triangle_0": np.zeros(3)}, "triangle must have shape"),
        ({}, {"weights": np.array([print])}, "allow_pickle"),
    ],
)
def test_wrong_contents_are_refused_by_name(learner, path, fields, replaced, message):
    header, arrays = learner.to_contents()
    write_model(path, header | fields, arrays | replaced)
    with pytest.raises(ModelError, match=rf"arm\.model: .*{message}"):
        Learner.load(path)


def test_a_rate_of_an_input_that_is_out_of_range_is_refused(path):
    header, arrays = Learner(Sum([RateOf(BSpline([[0, 1]]))], inputs=3), Rls()).to_contents()
    header["basis"]["terms"][0]["basis"]["basis"]["inputs"] = [10**9]
    write_model(path, header, arrays)
    with pytest.raises(ModelError, match=r"arm\.model: a term reads input 1000000000, but inputs"):
        Learner.load(path)


def test_the_size_limit_holds_for_reading_and_writing(learner, path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 2**20)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.npy", bytes(2**20))
    before = path.read_bytes()
    with pytest.raises(ModelError, match="the limit is 1 MiB"):
        Learner.load(path)
    with pytest.raises(ModelError, match="the limit is 1 MiB"):
        write_model(path, {}, {"padding": np.zeros(2**17)})
    assert path.read_bytes() == before


def test_a_full_disk_leaves_the_previous_file_and_no_litter(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        Learner(BASES["cmac"], Nlms()).save(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_a_kill_during_a_save_leaves_the_previous_file_and_the_next_save_tidies_up(learner, path):
    script = """
import os, signal, sys
import numpy as np
from amn_control.learning.model_file import write_model

class Fatal:
    nbytes = 0
    def __array__(self, *arguments, **options):
        os.kill(os.getpid(), signal.SIGKILL)

write_model(sys.argv[1], {}, {"written": np.zeros(100_000), "next": Fatal()})
"""
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() == before
    assert len(list(path.parent.iterdir())) == 2
    learner.save(path)
    assert list(path.parent.iterdir()) == [path]


def test_a_save_spares_the_draft_of_one_that_is_under_way(learner, path):
    class Interrupting:
        nbytes = 0

        def __array__(self, *arguments, **options):
            learner.save(path)
            return np.ones(1)

    write_model(path, {}, {"slow": Interrupting()})
    assert list(read_model(path)[1]) == ["slow"]


def test_saving_follows_links_and_makes_folders(learner, tmp_path):
    (tmp_path / "link.npz").symlink_to(tmp_path / "new" / "real.npz")
    learner.save(tmp_path / "link.npz")
    np.testing.assert_array_equal(Learner.load(tmp_path / "new/real.npz").weights, learner.weights)
