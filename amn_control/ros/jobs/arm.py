"""An arm that follows trajectories as well as set-points, and stops when it strays from them."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, override

import numpy as np
from rclpy.serialization import deserialize_message
from trajectory_msgs.msg import JointTrajectory

from amn_control.control.references.corridor import LOOK_PERIOD, Corridor
from amn_control.control.references.excitation import excitation
from amn_control.control.references.feasibility import TrajectoryError
from amn_control.control.references.goal import VIOLATIONS, Code, Goal, Outcome, Tolerances
from amn_control.control.references.path import Path
from amn_control.control.references.stream import AT_REST
from amn_control.control.references.trajectory import check_size, trajectory
from amn_control.ros.jobs.setpoint import SetpointJob
from amn_control.ros.loop import RELIABLE
from amn_control.ros.messages.waypoints import follow_arguments, point_count

SAG_TIME = 3.0  # s after a start, in which an arm may sag until the integral carries it

type Planner = Callable[[float, np.ndarray], Path]  # from the reference's time and state


class ArmJob(SetpointJob):
    """Paths are planned on the executor's thread, while the loop goes on."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.goal: Goal | None = None
        self._corridor = Corridor(self.references.limits)
        self._looked_at = self._started_at = -math.inf
        self._excitations = 0
        self.tally.update({"goals accepted": 0, "goals rejected": 0})

    @override
    def connect(self) -> None:
        super().connect()
        node, settings = self.node, self.settings
        topic = settings["topics.trajectory"]
        heard = node.create_subscription(JointTrajectory, topic, self._on_bytes, RELIABLE, raw=True)
        self.loop.closers.append(lambda: node.destroy_subscription(heard))
        with suppress(ImportError):
            from amn_control.ros.jobs.action import TrajectoryAction

            self.loop.closers.append(
                TrajectoryAction(node, settings["topics.action"], self).destroy
            )

    def follow(self, message: Any, *tolerances: Any) -> Goal:
        """Start a JointTrajectory, with any tolerances that Goal takes. Raises TrajectoryError."""

        def plan(time: float, state: np.ndarray) -> Path:
            check_size(len(message.points))
            return trajectory(*follow_arguments(message), time, state, self.references.limits)

        return self._start(plan, *tolerances)

    def reject(self, error: TrajectoryError) -> None:
        self.tally["goals rejected"] += 1
        self.problems.report("trajectory", f"rejected a trajectory: {error}")

    def excite(self) -> None:
        """Start the commissioning motion, a different one each time."""

        def plan(time: float, state: np.ndarray) -> Path:
            if self.references.driven or np.abs(state[1]).max() > AT_REST:
                raise TrajectoryError("the excitation starts from rest, and the arm is moving")
            self._excitations += 1
            settings = self.settings
            size = settings["excitation.seconds"], settings["excitation.reach"]
            speed, limits = settings["excitation.speed"], self.references.limits
            return excitation(time, state[0], limits, *size, speed, self._excitations)

        self._start(plan)

    def brake(self) -> None:
        with self.lock:
            self.references.brake()

    @override
    def stop(self, reason: str) -> None:
        super().stop(reason)
        self._end_goal(Outcome(Code.INVALID_GOAL, f"stopped: {self.controller.stopped}"))

    @override
    def halt(self) -> None:
        self._end_goal(Outcome(Code.INVALID_GOAL, "the controller stopped commanding"))
        super().halt()

    @override
    def start_here(self, moving: bool = True) -> None:
        super().start_here(moving)
        self._corridor.restart(self.states.position)
        self._started_at = self.states.time

    @override
    def account(self, started: float) -> None:
        if abs(self.states.time - self._looked_at) > 0.99 * LOOK_PERIOD:
            self._looked_at = self.states.time
            self._look()
        super().account(started)

    def _look(self) -> None:
        """Judge the arm against its goal and its corridor."""
        states, references = self.states, self.references
        if self.controller.stopped:
            if references.driven or self.goal:  # it stopped by itself
                self.stop(self.controller.stopped)
            return
        if self.goal and (outcome := self.goal.check(states.position, states.velocity)):
            self._end_goal(outcome)
        if self.goal:
            width = self.goal.width
        else:
            width = self.settings["goals.path_tolerance"] * references.limits.radian
        breach = self._corridor.breach(references.value[0], states.position, width)
        sagging = self.plant.carries_load and states.time - self._started_at < SAG_TIME
        if breach and self.goal:
            self._end_goal(self.goal.violated(breach))
        elif breach and (references.driven or not sagging):
            self._give_up(breach)

    def _end_goal(self, outcome: Outcome) -> None:
        goal, self.goal = self.goal, None
        if goal:
            goal.end(outcome)
            self.tally["last goal"] = (goal.outcome or outcome).reason
            if outcome.code in VIOLATIONS:  # or the arm would go on once it is let go
                self._give_up(outcome.reason)

    def _give_up(self, reason: str) -> None:
        """Stop, and drop the push that has built up against whatever holds the arm."""
        self.stop(reason)
        if self.plant.carries_load:
            self.controller.take_over(self.stop_command())
        elif self.plant.sets_pose:  # a small lead is what keeps a servo from sagging
            lead = self.settings["goals.goal_tolerance"] * self.references.limits.radian
            command, position = self.stop_command(), self.states.position
            self.controller.take_over(np.where(abs(command - position) < lead, command, position))

    def _start(self, plan: Planner, *tolerances: Any) -> Goal:
        references, settings = self.references, self.settings
        with self.lock:
            self._check_ready()
            before, time, state = references.current, references.time, references.value.copy()
        defaults = Tolerances(
            settings["goals.path_tolerance"],
            settings["goals.goal_tolerance"],
            settings["goals.time_tolerance"],
        )
        goal = Goal(references, plan(time, state), defaults, *tolerances)
        with self.lock:
            self._check_ready()
            if references.current is not before:
                raise TrajectoryError("the controller was interrupted while planning it")
            self._end_goal(Outcome(Code.INVALID_GOAL, "pre-empted by a new goal"))
            references.follow(goal.path)
            self.goal = goal
        self.tally["goals accepted"] += 1
        return goal

    def _check_ready(self) -> None:
        if reason := self.controller.stopped:
            raise TrajectoryError(f"the controller is stopped until ~/resume: {reason}")
        if not self.commanding:
            reason = "; ".join(self.faults()) or "it is inactive, or has no joint states"
            raise TrajectoryError(f"the controller is not commanding: {reason}")

    def _on_bytes(self, data: Any) -> None:
        try:
            check_size(point_count(data))
            self.follow(deserialize_message(data, JointTrajectory))
        except TrajectoryError as error:
            self.reject(error)
