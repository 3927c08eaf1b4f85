"""Run with `make test-gazebo`."""

import itertools

import numpy as np
import pytest
from gazebo_arm import CONFIG, Bridge, GazeboArm

from amn_control.demo.operator import Operator
from amn_control.demo.private_controller import private_controller
from amn_control.experiments.replay.configurations import read_parameter_file
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.urdf import DEMO_ARM

PARAMETERS = read_parameter_file(CONFIG / "gazebo.yaml") | {
    "robot_description": DEMO_ARM.read_text()
}
GAINS = np.array([[PARAMETERS[f"gains.{j}.{k}"] for j in PARAMETERS["joints"]] for k in "pid"])
TEST_SECONDS, LEARNING_SECONDS = 15, 90
# The node gets one of the sweep's PIDs.
NODE_SCALES = (2, 2, 1)
SCORED = slice(1500, None)  # for every contender, the first 3 s are left to settle


@pytest.fixture(scope="module")
def python(pytestconfig):
    return pytestconfig.option.gazebo_python or pytest.skip("needs Gazebo: `make test-gazebo`")


@pytest.fixture
def arm(python, tmp_path):
    arm = GazeboArm(python, tmp_path)
    yield arm
    arm.close()


def test_the_arm_stands_until_the_first_command_and_then_is_free(arm):
    assert arm.joints == PARAMETERS["joints"]
    for _ in range(2500):
        arm.tick()
    assert np.abs(arm.position).max() < 1e-4
    for _ in range(250):
        arm.step(np.zeros(6))
    assert arm.position[1] > 0.5


@pytest.fixture(scope="module")
def sweep(python, tmp_path_factory):
    """Return the PID's error for scales of p, i and d, which reach past stability."""
    errors = {}
    for p, i, d in itertools.product([1, 2, 3, 4, 6], [0.5, 1, 2], [1, 1.3]):
        scales = (p, p * i, d)
        arm = GazeboArm(python, tmp_path_factory.mktemp("sweep"))
        policy = pid(arm, GAINS * np.array(scales)[:, None])
        follow(arm, policy, np.zeros((750, 3, 6)))
        errors[scales] = rms(follow(arm, policy, arm.motion(TEST_SECONDS, seed=1))[SCORED])
        arm.close()
    return errors


def test_the_node_beats_the_best_pid_tenfold_on_unseen_motion(sweep, arm):
    gains = {
        f"gains.{joint}.{term}": scale * PARAMETERS[f"gains.{joint}.{term}"]
        for joint in PARAMETERS["joints"]
        for term, scale in zip("pid", NODE_SCALES, strict=True)
    }
    with private_controller(PARAMETERS | gains) as (node, alive):
        operator = Operator(Bridge(node, arm, lock_step=True), alive)
        operator.wait_for_controller()
        operator.rest(1.5)
        operator.track(arm.motion(LEARNING_SECONDS, seed=0), "Learning")
        operator.set({"learning.enabled": False})
        learned = rms(operator.track(arm.motion(TEST_SECONDS, seed=1), "Frozen")[SCORED])
    best = min(sweep, key=sweep.get)
    print(f"learned, frozen: {1e3 * learned:.3f} mrad")
    for name, scales in (("same PID", NODE_SCALES), (f"best PID, scaled by {best}", best)):
        print(f"{name}: {1e3 * sweep[scales]:.3f} mrad, {sweep[scales] / learned:.1f}x more")
    assert sweep[best] >= 10 * learned
