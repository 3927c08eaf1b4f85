"""The FollowJointTrajectory action, which MoveIt calls. Importing it needs control_msgs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from amn_control.control.references.goal import Code, Goal, Outcome
from amn_control.control.references.source import ReferenceSource
from amn_control.control.references.trajectory import TrajectoryError
from amn_control.ros.waypoints import follow_arguments, point_message, seconds, set_seconds

FEEDBACK_PERIOD = 0.05  # s


class TrajectoryAction:
    """Serves `~/follow_joint_trajectory` while `ready()`. Use it on one thread only."""

    def __init__(self, node: Node, references: ReferenceSource, ready: Callable[[], bool]) -> None:
        self._node, self._references, self._ready = node, references, ready
        self._goal: Goal | None = None
        self._handle: Any = None
        self._start = self._next_feedback = 0.0
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            "~/follow_joint_trajectory",
            execute_callback=self._report_end,
            goal_callback=self._consider,
            handle_accepted_callback=self._begin,
            cancel_callback=self._cancel,
        )
        self._endings: dict[bytes, Future] = {}

    def update(self, position: np.ndarray, velocity: np.ndarray | None) -> None:
        """Judge a state. Call it after each sample of the reference."""
        if self._goal is None:
            return
        outcome = self._goal.check(position, velocity)
        if outcome:
            self._end(outcome)
        elif self._references.time >= self._next_feedback:
            self._send_feedback(self._goal.error(position, velocity))

    def abort(self, reason: str) -> None:
        """End the goal, if there is one, and brake."""
        self._end(Outcome(Code.INVALID_GOAL, reason))

    def destroy(self) -> None:
        self._server.destroy()

    def _consider(self, request: Any) -> GoalResponse:
        try:
            if not self._ready():
                raise TrajectoryError("the controller is inactive, or has no joint states")
            self._accepted = Goal(
                self._references,
                self._references.plan(*follow_arguments(request.trajectory)),
                request.path_tolerance,
                request.goal_tolerance,
                seconds(request.goal_time_tolerance),
            )
        except TrajectoryError as error:
            self._node.get_logger().error(f"Rejected a trajectory goal: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _begin(self, handle: Any) -> None:
        self.abort("pre-empted by a new goal")
        self._goal, self._handle = self._accepted, handle
        self._goal.start()
        self._start = seconds(handle.request.trajectory.header.stamp) or self._references.time
        self._next_feedback = self._references.time
        self._endings[bytes(handle.goal_id.uuid)] = Future(executor=self._node.executor)
        handle.execute()

    def _cancel(self, handle: Any) -> CancelResponse:
        if handle is self._handle:
            self._end(Outcome(Code.SUCCESSFUL, "cancelled"))
        return CancelResponse.ACCEPT

    def _end(self, outcome: Outcome) -> None:
        if self._goal is not None:
            self._goal.stop()
            self._endings[bytes(self._handle.goal_id.uuid)].set_result(outcome)
            self._goal = self._handle = None

    async def _report_end(self, handle: Any) -> Any:
        key = bytes(handle.goal_id.uuid)
        code, reason = await self._endings[key]
        del self._endings[key]
        if handle.is_cancel_requested:
            handle.canceled()
        elif code == Code.SUCCESSFUL:
            handle.succeed()
        else:
            self._node.get_logger().warning(f"Aborted a trajectory goal: {reason}")
            handle.abort()
        return FollowJointTrajectory.Result(error_code=int(code), error_string=reason)

    def _send_feedback(self, error: np.ndarray) -> None:
        time, desired = self._references.time, self._references.value
        self._next_feedback = time + FEEDBACK_PERIOD
        feedback = FollowJointTrajectory.Feedback(
            joint_names=self._references.limits.joints,
            desired=point_message(time - self._start, desired),
            actual=point_message(time - self._start, desired[:2] - error),
            error=point_message(time - self._start, error),
        )
        set_seconds(feedback.header.stamp, time)
        self._handle.publish_feedback(feedback)
