"""An arm that follows trajectories as well as set-points."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory

from amn_control.control.references.excitation import excitation
from amn_control.control.references.path import Path
from amn_control.control.references.trajectory import TrajectoryError, trajectory
from amn_control.ros.jobs.setpoint import SetpointJob
from amn_control.ros.loop import RELIABLE
from amn_control.ros.messages.waypoints import follow_arguments


class ArmJob(SetpointJob):
    """Paths are planned on the executor's thread, while the loop goes on."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._closers: list[Callable[[], Any]] = []
        self._excitations = 0

    def connect(self) -> None:
        super().connect()
        node, settings = self.node, self.settings
        topic = settings["topics.trajectory"]
        heard = node.create_subscription(JointTrajectory, topic, self._on_trajectory, RELIABLE)
        self._closers.append(lambda: node.destroy_subscription(heard))
        with suppress(ImportError):
            from amn_control.ros.jobs.action import TrajectoryAction

            self._closers.append(TrajectoryAction(node, settings["topics.action"], self).destroy)

    def close(self) -> None:
        super().close()
        for close in self._closers:
            close()

    def plan(self, message: Any) -> Path:
        """Return a JointTrajectory's path from the present reference, or raise TrajectoryError."""
        return trajectory(*follow_arguments(message), *self._present(), self.references.limits)

    def follow(self, message: Any) -> Path:
        return self._start(lambda: self.plan(message))

    def excite(self) -> Path:
        """Start the commissioning motion, a different one each time."""

        def plan() -> Path:
            time, state = self._present()
            if np.abs(state[1]).max() > 1e-3:
                raise TrajectoryError("the excitation starts from rest, and the arm is moving")
            self._excitations += 1
            settings = self.settings
            size = settings["excitation.seconds"], settings["excitation.reach"]
            speed, limits = settings["excitation.speed"], self.references.limits
            return excitation(time, state[0], limits, *size, speed, self._excitations)

        return self._start(plan)

    def brake(self) -> None:
        with self.lock:
            self.references.brake()

    def _present(self) -> tuple[float, np.ndarray]:
        with self.lock:
            if not self.commanding:
                raise TrajectoryError("the controller is inactive, or has no joint states")
            return self.references.time, self.references.value.copy()

    def _start(self, plan: Callable[[], Path]) -> Path:
        before = self.references.current
        path = plan()
        with self.lock:
            if self.references.current is not before:
                raise TrajectoryError("the controller was interrupted while planning it")
            self.references.current = path
        return path

    def _on_trajectory(self, message: Any) -> None:
        try:
            self.follow(message)
        except TrajectoryError as error:
            self.problems.report(f"trajectory {error!s:.20}", f"rejected a trajectory: {error}")
