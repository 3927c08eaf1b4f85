"""The action, through the real node and a real client."""

import numpy as np
import pytest

pytest.importorskip("control_msgs", reason="the trajectory action needs control_msgs")

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.action import ActionClient

from amn_control.ros.messages.waypoints import trajectory_message


class Planner:
    """Moves the first joint."""

    def __init__(self, rig):
        self.rig, self.feedback = rig, []
        name = "amn_controller/follow_joint_trajectory"
        self.client = ActionClient(rig.node, FollowJointTrajectory, name)
        rig.wait(self.client.server_is_ready)

    def send(self, target, seconds, **fields):
        states = np.array([[[target, 0, 0], [0, 0, 0]]], dtype=float)
        trajectory = trajectory_message(self.rig.plant.joints, 0.0, np.array([seconds]), states)
        goal = FollowJointTrajectory.Goal(trajectory=trajectory, **fields)
        future = self.rig.expect(self.client.send_goal_async(goal, self.feedback.append))
        self.rig.wait(future.done)
        return future.result()

    def result(self, handle):
        future = self.rig.expect(handle.get_result_async())
        self.rig.run_until(future.done)
        return future.result().status, future.result().result.error_code


@pytest.fixture
def planner(rig):
    return Planner(rig("position").start())


def test_a_goal_gives_feedback_and_succeeds_though_a_bad_one_comes(planner):
    running = planner.send(1.0, 2.0)
    assert not planner.send(1.0, 0.1).accepted
    assert planner.result(running) == (GoalStatus.STATUS_SUCCEEDED, 0)
    actual = [message.feedback.actual.positions[0] for message in planner.feedback]
    assert np.diff(actual).min() > -1e-3
    assert actual[-1] > 0.9


def test_cancelling_brakes(planner):
    handle = planner.send(1.0, 2.0)
    planner.rig.run(0.7)
    planner.rig.wait(planner.rig.expect(handle.cancel_goal_async()).done)
    assert planner.result(handle) == (GoalStatus.STATUS_CANCELED, 0)
    assert planner.rig.run(2)[-1, 0] < 0.4


def test_a_new_goal_pre_empts_the_old(planner):
    old, new = planner.send(1.0, 100.0), planner.send(-0.5, 1.0)
    assert planner.result(old) == (GoalStatus.STATUS_ABORTED, -1)
    assert planner.result(new) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert planner.rig.plant.position[0] == pytest.approx(-0.5, abs=0.01)


@pytest.mark.parametrize(
    ("target", "fields", "code"),
    [
        (1.0, {}, -4),
        (0.1, {}, -5),
        (0.1, {"path_tolerance": [JointTolerance(name="waist", position=0.02)]}, -4),
    ],
)
def test_an_arm_that_is_held_aborts_and_takes_no_more_goals(planner, target, fields, code):
    planner.rig.plant.block()
    assert planner.result(planner.send(target, 1.0, **fields)) == (GoalStatus.STATUS_ABORTED, code)
    assert not planner.send(0.0, 1.0).accepted
