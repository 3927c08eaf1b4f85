import functools
import shutil

import pytest

pytest.importorskip("rclpy")

from ros_processes import Rig, make_plant, train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Return the path of a new copy of an interface's model, which is trained once."""
    original = functools.cache(
        lambda name: train(name, tmp_path_factory.mktemp(name) / "model.npz")
    )
    return lambda name: shutil.copy(original(name), tmp_path_factory.mktemp("model"))


@pytest.fixture
def rig(tmp_path_factory):
    """Make a Rig from an interface's name or a plant, and clean up after it."""
    made = []

    def make(plant="effort", **parameters):
        plant = make_plant(plant) if isinstance(plant, str) else plant
        made.append(Rig(plant, tmp_path_factory.mktemp("rig"), **parameters))
        return made[-1]

    yield make
    for one in made:
        one.close()
