"""The FollowJointTrajectory action, which MoveIt calls. Importing it needs control_msgs."""

from dataclasses import dataclass
from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

from amn_control.control.references.feasibility import TrajectoryError
from amn_control.control.references.goal import Code, Goal, Outcome
from amn_control.ros.messages.waypoints import point_message, seconds, set_seconds

CHECK_PERIOD = 0.01  # s
FEEDBACK_PERIOD = 0.05  # s


@dataclass
class _Running:
    goal: Goal
    start: float  # s, by the states' stamps
    ending: Any  # a Future of the goal's outcome
    handle: Any = None
    next_feedback: float = 0.0


class TrajectoryAction:
    """Runs on the executor's thread, and only reports: `job`, an ArmJob, judges each goal."""

    def __init__(self, node: Node, name: str, job: Any) -> None:
        self._node, self._job = node, job
        self._running: dict[int, _Running] = {}  # by the identity of the request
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

    def _consider(self, request: Any) -> GoalResponse:
        message, late = request.trajectory, seconds(request.goal_time_tolerance)
        try:
            goal = self._job.follow(message, request.path_tolerance, request.goal_tolerance, late)
        except TrajectoryError as error:
            self._job.reject(error)
            return GoalResponse.REJECT
        finally:
            while message.points:  # freeing many at once would hold up the control thread
                message.points.pop()
        start = seconds(message.header.stamp) or self._job.references.time
        self._running[id(request)] = _Running(goal, start, Future(executor=self._node.executor))
        return GoalResponse.ACCEPT

    def _begin(self, handle: Any) -> None:
        self._running[id(handle.request)].handle = handle
        handle.execute()
        self._timer.reset()

    def _cancel(self, handle: Any) -> CancelResponse:
        if running := self._running.get(id(handle.request)):
            with self._job.lock:
                running.goal.cancel(Outcome(Code.SUCCESSFUL, "cancelled"))
        return CancelResponse.ACCEPT

    def _check(self) -> None:
        waiting = [running for running in self._running.values() if not running.ending.done()]
        for running in waiting:
            if running.goal.outcome:
                running.ending.set_result(running.goal.outcome)
            elif running.handle and self._job.references.time >= running.next_feedback:
                self._give_feedback(running)
        if not waiting:
            self._timer.cancel()

    def _give_feedback(self, running: _Running) -> None:
        references, states = self._job.references, self._job.states
        with self._job.lock:
            error = running.goal.error(states.position, states.velocity)
            time, desired = references.time, references.value.copy()
        running.next_feedback, elapsed = time + FEEDBACK_PERIOD, time - running.start
        feedback = FollowJointTrajectory.Feedback(
            joint_names=references.limits.joints,
            desired=point_message(elapsed, desired),
            actual=point_message(elapsed, desired[:2] - error),
            error=point_message(elapsed, error),
        )
        set_seconds(feedback.header.stamp, time)
        running.handle.publish_feedback(feedback)

    async def _report_end(self, handle: Any) -> Any:
        code, reason = await self._running[id(handle.request)].ending
        del self._running[id(handle.request)]
        if handle.is_cancel_requested:
            handle.canceled()
        elif code == Code.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
        return FollowJointTrajectory.Result(error_code=int(code), error_string=reason)
