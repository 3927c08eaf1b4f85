"""A mobile base, between the planner and the drive."""

from collections.abc import Iterator
from typing import Any, override

import numpy as np

from amn_control.ros.jobs.relay import RelayJob
from amn_control.ros.jobs.setpoint import SetpointJob
from amn_control.ros.messages.formats import TwistFormat
from amn_control.ros.messages.waypoints import seconds


class BaseJob(RelayJob):
    """A mobile base: the nominal twist is the reference."""

    _offset = 0.0  # of the sender's stamps from the odometry's

    @override
    def reference(self) -> np.ndarray:
        return self._commanded.sample(self.states.time + self._offset)

    @override
    def complaints(self) -> Iterator[str]:
        return SetpointJob.complaints(self)  # a parked base gets no commands

    @override
    def driven(self) -> bool:
        return self.nominal.live and bool(self.nominal.values.any())

    @override
    def on_nominal(self, message: Any) -> None:
        (output,) = self.formats.values()
        stamp = seconds(message.header.stamp) if hasattr(message, "header") else 0.0
        was_moving = self._commanded.sample(self.states.time + self._offset)[0].any()
        self._offset = stamp and stamp - self.states.time
        self._commanded.push(stamp or self.states.time, self.nominal.values)
        if isinstance(output, TwistFormat):
            # The drive's own time-out runs from the stamp, so that must remain the sender's.
            output.stamped.twist = getattr(message, "twist", message)
            output.stamped.header = getattr(message, "header", output.stamped.header)
            if not stamp:
                output.stamped.header.stamp = self.node.now().to_msg()
        running = self.commanding and not self.controller.stopped
        if running and was_moving and not self.nominal.values.any():
            self.send(self.nominal.values)  # a stop does not wait for odometry
