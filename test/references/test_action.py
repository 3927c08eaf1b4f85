"""The action server against a real client, with a plant that follows its reference exactly."""

import os
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("control_msgs", reason="the trajectory action needs control_msgs")

import rclpy
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from reference_sources import follow, plan

from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource
from amn_control.ros.jobs.action import TrajectoryAction
from amn_control.ros.messages.waypoints import follow_arguments, trajectory_message
from amn_control.simulation.isolation import local_only_environment


class Bench:
    def __init__(self, node, executor):
        self.executor, self.offset, self.feedback = executor, 0.0, []
        self.references = ReferenceSource(MotionLimits(["a"]))
        self.references.hold(10.0, np.zeros(1))
        self.lock = threading.Lock()
        self.states = SimpleNamespace(position=np.zeros(1), velocity=np.zeros(1))
        TrajectoryAction(node, "~/follow_joint_trajectory", self)
        self.client = ActionClient(node, FollowJointTrajectory, "~/follow_joint_trajectory")
        assert self.client.wait_for_server(20)

    def plan(self, message):
        return plan(self.references, *follow_arguments(message))

    def follow(self, message):
        return follow(self.references, *follow_arguments(message))

    def wait(self, future):
        deadline = time.monotonic() + 20
        while not future.done():
            assert time.monotonic() < deadline
            self.executor.spin_once(timeout_sec=0.001)
            q, v, _ = self.references.sample(self.references.time + 0.002)
            self.states.position, self.states.velocity = q + self.offset, v
        return future.result()

    def send(self, target, seconds, joint="a", **fields):
        states = np.array([[[target], [0.0]]])
        trajectory = trajectory_message([joint], 0.0, np.array([seconds]), states)
        goal = FollowJointTrajectory.Goal(trajectory=trajectory, **fields)
        return self.wait(self.client.send_goal_async(goal, self.feedback.append))

    def result(self, handle):
        response = self.wait(handle.get_result_async())
        return response.status, response.result.error_code


@pytest.fixture
def bench(monkeypatch):
    for name, value in local_only_environment().items():
        monkeypatch.setenv(name, value)
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node(f"action_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    yield Bench(node, executor)
    node.destroy_node()
    context.shutdown()


def test_a_goal_gives_feedback_and_succeeds(bench):
    assert bench.result(bench.send(1.0, 2.0)) == (GoalStatus.STATUS_SUCCEEDED, 0)
    actual = [message.feedback.actual.positions[0] for message in bench.feedback]
    assert actual == sorted(actual)
    assert actual[-1] > 0.9


def test_a_bad_goal_is_rejected_and_the_running_one_goes_on(bench):
    running = bench.send(1.0, 2.0)
    assert not bench.send(1.0, 1.0, joint="b").accepted
    assert bench.result(running) == (GoalStatus.STATUS_SUCCEEDED, 0)


def test_cancelling_brakes(bench):
    handle = bench.send(1.0, 100.0)
    bench.wait(handle.cancel_goal_async())
    assert bench.result(handle) == (GoalStatus.STATUS_CANCELED, 0)
    assert bench.references.sample(1000.0)[0] < 0.5


def test_a_new_goal_pre_empts_the_old(bench):
    old, new = bench.send(1.0, 100.0), bench.send(-1.0, 0.5)
    assert bench.result(old) == (GoalStatus.STATUS_ABORTED, -1)
    assert bench.result(new) == (GoalStatus.STATUS_SUCCEEDED, 0)
    assert bench.references.value[0] == pytest.approx(-1)


def test_a_tolerance_aborts(bench):
    bench.offset = 0.2
    handle = bench.send(1.0, 1.0, path_tolerance=[JointTolerance(name="a", position=0.1)])
    assert bench.result(handle) == (GoalStatus.STATUS_ABORTED, -4)
