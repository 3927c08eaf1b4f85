"""JointState messages to samples, whatever their order, their extras and who else publishes."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from amn_control.ros.messages.states import ABSURD, States
from amn_control.ros.messages.waypoints import seconds
from amn_control.ros.problems import Problems

NEAR_ZERO = 0.003  # from here a joint may read exactly zero next
DISCOVERY = 0.3  # s for another publisher to show itself
PROOF = 3  # times in a row that real states must follow zeros to prove a second publisher
SLOWEST_PUBLISHER = 1.5  # s between those times
MOST_LAYOUTS = 1024


class _Layout:
    """Where our joints are in one list of names."""

    def __init__(self, joints: list[str], names: Sequence[str]) -> None:
        where = {name: index for index, name in enumerate(names)}
        ours = [j for j, joint in enumerate(joints) if joint in where]
        self.bits = sum(1 << j for j in ours)
        self.places = np.array(ours, dtype=np.intp)
        self.sources = np.array([where[joints[j]] for j in ours], dtype=np.intp)


class JointStates(States):
    """A sample is complete once every joint has been heard again, from any publisher.

    A stray joint_state_publisher sends zeros for every joint. Those are ignored unless the
    joints could be there.
    """

    kind = JointState

    def __init__(
        self, joints: Sequence[str], clock: Callable[[], float], problems: Problems, timeout: float
    ) -> None:
        super().__init__(joints, clock)
        self.publishers: Callable[[], int] = lambda: 1
        self._problems, self._timeout = problems, timeout
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._all = (1 << len(joints)) - 1
        # Sets of joints, as bits: heard since the last sample, at the latest stamp, away from
        # zero at any time, and with zeros refused since the last real state.
        self._fresh = self._together = self._real = self._doubted = 0
        self._stamp = math.nan
        self._listening_since, self._zeros_since = time.monotonic(), 0.0
        self._interleaved, self._interleaved_until = 0, 0.0

    def read(self, message: Any) -> bool:
        names = tuple(message.name)
        layout = self._layouts.get(names) or self._add_layout(names)
        if not layout.bits or len(message.position) != len(names):
            return False
        stamp, bits = seconds(message.header.stamp), layout.bits
        position = np.frombuffer(message.position)[layout.sources]
        size = math.hypot(*position.tolist())
        if size == 0:
            if not self._believe_zeros(layout, stamp):
                return False
        elif not size < ABSURD:
            self._problems.report("position", f"ignoring a non-finite position in {list(names)}")
            return False
        elif bits & (self._doubted | ~self._real):
            self._note_real(layout, position)
        self.position[layout.places] = position
        self.velocity[layout.places] = (
            np.frombuffer(message.velocity)[layout.sources]
            if len(message.velocity) == len(names)
            else math.nan
        )
        # Parts that share a stamp belong together, even if listening began between them.
        earlier = self._together if stamp == self._stamp else 0
        self._stamp, self._together = stamp, earlier | bits
        self._fresh |= bits
        if self._fresh != self._all and not earlier != self._together == self._all:
            return False
        self._fresh = 0
        self._set_time(stamp)
        return True

    def missing(self) -> list[str]:
        return [joint for j, joint in enumerate(self.joints) if not self._fresh >> j & 1]

    def _add_layout(self, names: tuple[str, ...]) -> _Layout:
        if len(self._layouts) == MOST_LAYOUTS:
            self._layouts.clear()
        self._layouts[names] = _Layout(self.joints, names)
        return self._layouts[names]

    def _believe_zeros(self, layout: _Layout, stamp: float) -> bool:
        now, last = time.monotonic(), self.position[layout.places]
        if not layout.bits & self._doubted:
            self._zeros_since = now
        if np.isnan(last).any():  # the first pose is held, so it must be the plant's
            since = self._zeros_since if self.publishers() > 1 else self._listening_since
            believed = now - since > DISCOVERY
        else:
            repeated = stamp and stamp == self._stamp and layout.bits & self._together
            near = np.abs(last).max() < NEAR_ZERO and not repeated
            reset = now - self._zeros_since > self._timeout  # as a simulator's is
            believed = not last.any() or ((near or reset) and self._interleaved < PROOF)
            if not believed:
                self._problems.report(
                    "zeros",
                    "ignoring joint states that are all zero: is a second publisher, such as "
                    "joint_state_publisher, running?",
                )
        self._doubted = self._doubted & ~layout.bits if believed else self._doubted | layout.bits
        return bool(believed)

    def _note_real(self, layout: _Layout, position: np.ndarray) -> None:
        if layout.bits & self._doubted and self._interleaved < PROOF:
            now = time.monotonic()
            self._interleaved = self._interleaved + 1 if now < self._interleaved_until else 1
            self._interleaved_until = now + SLOWEST_PUBLISHER
        if layout.bits & ~self._real and not self.position[layout.places].any():
            self.replaced |= bool(np.abs(position).max() > 10 * NEAR_ZERO)
        self._doubted &= ~layout.bits
        self._real |= layout.bits
