"""Commands to and from each type of message that carries them."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Float64, Float64MultiArray

from amn_control.control.plants import Plant
from amn_control.control.settings.parameter import ParameterError

TWIST_COMPONENTS = tuple(f"{part}_{axis}" for part in ("linear", "angular") for axis in "xyz")


class Format:
    """Carries the part `place` of a command vector."""

    kind: Any
    place = slice(None)

    def read(self, message: Any) -> Sequence[float]:
        """Return the values, in the order of the joints. They may be unusable."""
        raise NotImplementedError

    def write(self, command: np.ndarray) -> Any:
        """Return a message, which the next call may reuse."""
        raise NotImplementedError


class ArrayFormat(Format):
    kind = Float64MultiArray

    def __init__(self, size: int) -> None:
        self._message = Float64MultiArray(data=array("d", bytes(8 * size)))
        self._data = np.frombuffer(self._message.data)

    def read(self, message: Any) -> Sequence[float]:
        return message.data

    def write(self, command: np.ndarray) -> Any:
        self._data[:] = command
        return self._message


class ScalarFormat(Format):
    kind = Float64

    def __init__(self, index: int = 0) -> None:
        self.place, self._message = slice(index, index + 1), Float64()

    def read(self, message: Any) -> Sequence[float]:
        return (message.data,)

    def write(self, command: np.ndarray) -> Any:
        self._message.data = command.item(self.place.start)
        return self._message


class TwistFormat(Format):
    """`twist` supplies the components that are not controlled, and `header` the stamp."""

    def __init__(self, joints: Sequence[str], stamped: bool) -> None:
        for joint in joints:
            if joint not in TWIST_COMPONENTS:
                raise ParameterError(
                    f"joints names {joint!r}; a base's are among {', '.join(TWIST_COMPONENTS)}"
                )
        self.kind = TwistStamped if stamped else Twist
        self.stamped = TwistStamped()
        self._fields = [joint.split("_") for joint in joints]

    def read(self, message: Any) -> Sequence[float]:
        twist = getattr(message, "twist", message)
        return [getattr(getattr(twist, part), axis) for part, axis in self._fields]

    def write(self, command: np.ndarray) -> Any:
        twist = self.stamped.twist
        for (part, axis), value in zip(self._fields, command.tolist(), strict=True):
            setattr(getattr(twist, part), axis, value)
        return twist if self.kind is Twist else self.stamped


class ControllerStateFormat(Format):
    """joint_trajectory_controller's `controller_state`, which is only ever read."""

    def __init__(self, joints: Sequence[str], plant: Plant) -> None:
        try:
            from control_msgs.msg import JointTrajectoryControllerState
        except ImportError as error:
            raise ParameterError(
                "topics.nominal_type is JointTrajectoryControllerState, which needs control_msgs: "
                "install that, or choose Float64MultiArray"
            ) from error
        self.kind = JointTrajectoryControllerState
        self._joints = joints
        self._field = (
            "positions" if plant.sets_pose else "velocities" if plant.sets_speed else "effort"
        )

    def read(self, message: Any) -> Sequence[float]:
        return by_name(self._joints, message.joint_names, getattr(message.output, self._field))

    def reference(self, message: Any) -> np.ndarray:
        """Return rows of position, velocity and acceleration, with NaN for what is missing."""
        point = message.reference
        rows = (point.positions, point.velocities, point.accelerations)
        return np.array([by_name(self._joints, message.joint_names, row) for row in rows])


def by_name(joints: Sequence[str], names: Sequence[str], values: Sequence[float]) -> list[float]:
    """Return the joints' values, with NaN for those that are not given."""
    given = dict(zip(names, values, strict=True)) if len(names) == len(values) else {}
    return [given.get(joint, math.nan) for joint in joints]
