"""The FollowJointTrajectory action, which MoveIt calls. Importing it needs control_msgs."""

from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

from amn_control.control.references.goal import Code, Goal, Outcome
from amn_control.control.references.path import Path
from amn_control.control.references.trajectory import TrajectoryError
from amn_control.ros.messages.waypoints import point_message, seconds, set_seconds

CHECK_PERIOD = 0.01  # s
FEEDBACK_PERIOD = 0.05  # s


class TrajectoryAction:
    """Runs on the executor's thread, and watches the job that the control thread runs."""

    def __init__(self, node: Node, name: str, job: Any) -> None:
        self._node, self._job = node, job
        self._goal: Goal | None = None
        self._handle: Any = None
        self._endings: dict[bytes, Any] = {}
        self._start = self._next_feedback = 0.0
        self._timer = node.create_timer(
            CHECK_PERIOD, self._check, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._timer.cancel()
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            name,
            execute_callback=self._report_end,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._consider,
            handle_accepted_callback=self._begin,
            cancel_callback=self._cancel,
        )

    def destroy(self) -> None:
        self._node.destroy_timer(self._timer)
        self._server.destroy()

    def _judged(self, request: Any, path: Path) -> Goal:
        late = seconds(request.goal_time_tolerance)
        return Goal(
            self._job.references, path, request.path_tolerance, request.goal_tolerance, late
        )

    def _consider(self, request: Any) -> GoalResponse:
        try:
            self._judged(request, self._job.plan(request.trajectory))
        except TrajectoryError as error:
            self._node.get_logger().error(f"Rejected a trajectory goal: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _begin(self, handle: Any) -> None:
        self._end(Outcome(Code.INVALID_GOAL, "pre-empted by a new goal"))
        request, self._handle = handle.request, handle
        self._endings[bytes(handle.goal_id.uuid)] = Future(executor=self._node.executor)
        self._next_feedback = self._job.references.time
        self._start = seconds(request.trajectory.header.stamp) or self._next_feedback
        handle.execute()
        try:
            self._goal = self._judged(request, self._job.follow(request.trajectory))
            self._timer.reset()
        except TrajectoryError as error:  # things changed since it was accepted
            self._end(Outcome(Code.INVALID_GOAL, str(error)))

    def _cancel(self, handle: Any) -> CancelResponse:
        if handle is self._handle:
            self._end(Outcome(Code.SUCCESSFUL, "cancelled"))
        return CancelResponse.ACCEPT

    def _check(self) -> None:
        if self._goal is None:
            return
        references, states = self._job.references, self._job.states
        with self._job.lock:
            outcome = self._goal.check(states.position, states.velocity)
            error = self._goal.error(states.position, states.velocity)
            time, desired = references.time, references.value.copy()
        if outcome:
            self._end(outcome)
        elif time >= self._next_feedback:
            self._next_feedback = time + FEEDBACK_PERIOD
            feedback = FollowJointTrajectory.Feedback(
                joint_names=references.limits.joints,
                desired=point_message(time - self._start, desired),
                actual=point_message(time - self._start, desired[:2] - error),
                error=point_message(time - self._start, error),
            )
            set_seconds(feedback.header.stamp, time)
            self._handle.publish_feedback(feedback)

    def _end(self, outcome: Outcome) -> None:
        if self._goal is not None:
            with self._job.lock:
                self._goal.stop()
        if self._handle is not None:
            self._endings[bytes(self._handle.goal_id.uuid)].set_result(outcome)
        self._goal = self._handle = None
        self._timer.cancel()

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
