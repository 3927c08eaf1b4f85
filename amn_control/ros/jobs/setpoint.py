"""A job that follows streamed set-points. On its own, it is the single loop."""

import math
from typing import Any, override

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from amn_control.control.references.setpoint import Setpoint
from amn_control.ros.jobs.control import ControlJob
from amn_control.ros.messages.formats import by_name
from amn_control.ros.messages.waypoints import seconds


class SetpointJob(ControlJob):
    """Holds the first measurement until a set-point comes. A loop's set-point outlasts a stop."""

    setpoint: Setpoint | None = None

    @override
    def connect(self) -> None:
        super().connect()
        topic = self.settings["topics.reference"]
        if not self.plant.jointed:
            self.loop.subscribe(Float64, topic, self._on_value)
        else:
            self.loop.subscribe(JointState, topic, self._on_joints)

    @override
    def reference(self) -> np.ndarray:
        return (self.setpoint or self.references).sample(self.states.time)

    @override
    def driven(self) -> bool:
        return bool(self.setpoint) or super().driven()

    def _on_value(self, message: Any) -> None:
        if math.isfinite(message.data):
            self.setpoint = self.setpoint or Setpoint(1)
            self.setpoint.push(self.states.time, (message.data,))
        else:
            self.problems.report("set-point", f"ignoring the set-point {message.data}")

    def _on_joints(self, message: Any) -> None:
        names, position, velocity = message.name, message.position, message.velocity
        if names != self.joints or not len(position) == len(velocity) == len(names):
            position, velocity = (by_name(self.joints, names, row) for row in (position, velocity))
            if all(map(math.isnan, position)):
                text = f"a set-point has no position for any of {self.joints}"
                self.problems.report("set-point", text)
                return
        if self.controller.stopped:
            self.problems.report("set-point", "ignoring set-points until ~/resume")
        elif self.commanding:
            self.references.stream(seconds(message.header.stamp), position, velocity)
