"""Run with `make test-gazebo`."""

import itertools

import numpy as np
import pytest

pytest.importorskip("gz.sim", reason="needs Gazebo: run `make test-gazebo`")

from gazebo_arm import CONFIG, Bridge, GazeboArm
from parameter_files import read_parameters

from amn_control.ros.plant_operator import Operator
from amn_control.ros.plant_session import private_controller
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.urdf import DEMO_ARM

PARAMETERS = read_parameters(CONFIG / "gazebo.yaml") | {"robot_description": DEMO_ARM.read_text()}
GAINS = np.array([[PARAMETERS[f"gains.{j}.{k}"] for j in PARAMETERS["joints"]] for k in "pid"])
TEST_SECONDS, LEARNING_SECONDS = 12, 90


@pytest.fixture
def arm(tmp_path):
    arm = GazeboArm(tmp_path)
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
def best_pid(tmp_path_factory):
    """Return the least error, and its scales, of a sweep that reaches past stability."""
    results = []
    for p, i, d in itertools.product([1, 2, 4, 8, 16], [1, 2, 4], [1, 1.5]):
        scales = (p, p * i, d)
        arm = GazeboArm(tmp_path_factory.mktemp("sweep"))
        policy = pid(arm, GAINS * np.array(scales)[:, None])
        follow(arm, policy, np.zeros((750, 3, 6)))
        results.append((rms(follow(arm, policy, arm.motion(TEST_SECONDS, seed=1))), scales))
        arm.close()
    print(*results, sep="\n")
    return min(results)


def test_the_node_beats_the_best_pid_tenfold_on_unseen_motion(best_pid, arm):
    baseline, scales = best_pid
    arm.gains = GAINS * np.array(scales)[:, None]  # the same feedback for both
    with private_controller(PARAMETERS | arm.parameters()) as (node, alive):
        operator = Operator(Bridge(node, arm, lock_step=True), alive)
        operator.wait_for_controller()
        operator.rest(1.5)
        operator.track(arm.motion(LEARNING_SECONDS, seed=0), "Learning")
        operator.set({"learning.enabled": False})
        learned = rms(operator.track(arm.motion(TEST_SECONDS, seed=1), "Frozen"))
    print(f"best PID (p, i, d scaled by {scales}): {1e3 * baseline:.3f} mrad")
    print(f"learned, frozen: {1e3 * learned:.3f} mrad, {baseline / learned:.1f}x less")
    assert baseline / learned >= 10
