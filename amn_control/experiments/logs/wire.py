"""Where the numbers lie in a serialised message.

Successive messages of a topic nearly always have the same names and lengths. So one message is
walked field by field, and all that share its layout are then decoded by a few array operations.
Only the leading fields are walked, which no ROS release has changed, so this also reads bags
that lack message definitions.
"""

import struct
from collections.abc import Iterator, Sequence

import numpy as np

from amn_control.experiments.logs.table import MEASURED, Kind

_ARM_KINDS: dict[str, Kind] = {
    "sensor_msgs/msg/JointState": "joint_state",
    "control_msgs/msg/JointTrajectoryControllerState": "controller_state",
    "std_msgs/msg/Float64MultiArray": "array",
}
_OTHER_KINDS: dict[str | None, dict[str, Kind]] = {
    "twist": {
        "nav_msgs/msg/Odometry": "odometry",
        "geometry_msgs/msg/Twist": "twist",
        "geometry_msgs/msg/TwistStamped": "twist_stamped",
    },
    "process": {"std_msgs/msg/Float64": "scalar"},
}
_TWIST = [f"{part}_{axis}" for part in ("linear", "angular") for axis in "xyz"]
_POSE_DOUBLES = 7 + 36  # with its covariance


def kinds_for(interface: str | None) -> dict[str, Kind]:
    """The types of message that hold this interface's states and commands."""
    return _OTHER_KINDS.get(interface, _ARM_KINDS)


class MessageError(ValueError):
    def __init__(self, row: int) -> None:
        super().__init__("it is not a whole message of its type")
        self.row = row


class Layout:
    """The layout of one message, in CDR (ROS 2) or in ROS 1's unpadded form."""

    def __init__(self, raw: bytes, kind: Kind, ros1: bool) -> None:
        if not ros1 and raw[:2] not in (b"\0\0", b"\0\1"):
            raise ValueError("not CDR")
        self._raw, self._ros1 = raw, ros1
        self._order = "<" if ros1 or raw[1] else ">"
        self._at = 0 if ros1 else 4
        self._shape_bytes = [] if ros1 else [0, 1]  # equal in all messages of this layout
        self._stamp_at: int | None = None
        self.names: list[str] = []
        self.arrays: dict[str, tuple[int, int]] = {}  # quantity -> offset, length
        match kind:
            case "array":
                self._walk_array()
            case "scalar":  # either the measurement or the output
                self._walk_fixed(["value"], "position", "command")
            case "twist":
                self._walk_fixed(_TWIST, "command")
            case "twist_stamped":
                self._walk_header()
                self._walk_fixed(_TWIST, "command")
            case "odometry":
                self._walk_header()
                self._string()
                self._take(8 * _POSE_DOUBLES, 8)
                self._walk_fixed(_TWIST, "position")
            case "joint_state":
                self._walk_header_and_names()
                self._walk_series(("position", "velocity", "effort"))
            case "controller_state":
                self._walk_header_and_names()
                self._walk_controller_state()

    def matches(self, messages: np.ndarray) -> np.ndarray:
        own = np.frombuffer(self._raw, np.uint8)[self._shape_bytes]
        return (messages[:, self._shape_bytes] == own).all(axis=1)

    def series(self, messages: np.ndarray) -> Iterator[tuple[str, list[str], np.ndarray]]:
        """Quantity, joints and values (messages, joints) for rows of bytes that match."""
        if self._stamp_at is not None:
            stamp = messages[:, self._stamp_at : self._stamp_at + 8].copy().view(self._order + "i4")
            yield "stamp", [""], stamp[:, :1]
            yield "nanosec", [""], stamp[:, 1:]
        for quantity, (at, length) in self.arrays.items():
            values = messages[:, at : at + 8 * length].copy().view(self._order + "f8")
            yield quantity, self.names, values

    def _walk_array(self) -> None:
        for _ in range(self._length()):
            self._string()
            self._take(8, 4)  # size, stride
        self._take(4, 4)  # data_offset
        self.arrays["command"] = self._doubles()
        self.names = [str(index) for index in range(self.arrays["command"][1])]

    def _walk_fixed(self, names: list[str], *quantities: str) -> None:
        self.names = names
        self.arrays |= dict.fromkeys(quantities, (self._take(8 * len(names), 8), len(names)))

    def _walk_header(self) -> None:
        self._take(4 * self._ros1, 4)  # seq
        self._stamp_at = self._take(8, 4)
        self._string()

    def _walk_header_and_names(self) -> None:
        self._walk_header()
        self.names = [self._string() for _ in range(self._length())]

    def _walk_controller_state(self) -> None:
        unused = [""] * len(MEASURED)
        for quantities in (["reference", *unused[1:]], MEASURED, unused):  # then feedback, error
            self._walk_series(quantities)
            self._take(8, 4)  # time_from_start
        if len(self._raw) - self._at >= 24:  # in ROS 1 and early ROS 2, the message ends here
            self._walk_series([f"output/{quantity}" for quantity in MEASURED])
        # Without an output, the reference is what the controller and its drives were told.
        reference = self.arrays.pop("reference", None)
        if reference and not any(name.startswith("output/") for name in self.arrays):
            self.arrays["output/position"] = reference

    def _walk_series(self, quantities: Sequence[str]) -> None:
        for quantity in quantities:
            at, length = self._doubles()
            if quantity and length and length == len(self.names):
                self.arrays[quantity] = at, length

    def _take(self, size: int, alignment: int) -> int:
        start = self._at + (0 if self._ros1 or not size else (4 - self._at) % alignment)
        self._at = start + size
        if self._at > len(self._raw):
            raise ValueError("ends early")
        return start

    def _length(self) -> int:
        start = self._take(4, 4)
        self._shape_bytes += range(start, self._at)
        return struct.unpack_from(self._order + "I", self._raw, start)[0]

    def _string(self) -> str:
        start = self._take(self._length(), 1)
        self._shape_bytes += range(start, self._at)
        return self._raw[start : self._at].rstrip(b"\0").decode()

    def _doubles(self) -> tuple[int, int]:
        length = self._length()
        return self._take(8 * length, 8), length


def decode(
    raws: Sequence[bytes], kind: Kind, ros1: bool
) -> Iterator[tuple[np.ndarray, str, list[str], np.ndarray]]:
    """Rows of `raws`, quantity, joints and values, for each series of each layout."""
    sizes = np.fromiter(map(len, raws), int, len(raws))
    for size in dict.fromkeys(sizes.tolist()):
        rows = np.flatnonzero(sizes == size)
        joined = b"".join([raws[row] for row in rows.tolist()])
        messages = np.frombuffer(joined, np.uint8).reshape(len(rows), size)
        while len(rows):
            try:
                layout = Layout(bytes(raws[rows[0]]), kind, ros1)
            except ValueError as error:
                raise MessageError(int(rows[0])) from error
            # Names in a new order every time would make this loop quadratic; look less far then.
            same = layout.matches(messages[:64])
            if same.sum() > 8:
                same = layout.matches(messages)
            taken = np.flatnonzero(same)
            for series in layout.series(messages[taken]):
                yield rows[taken], *series
            if len(taken) == 1:
                rows, messages = rows[1:], messages[1:]
            else:
                rows, messages = np.delete(rows, taken), np.delete(messages, taken, axis=0)
