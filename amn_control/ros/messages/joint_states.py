"""JointState messages to samples, whatever their order, their extras and who else publishes."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, override

import numpy as np
from sensor_msgs.msg import JointState

from amn_control.control.step.maths import LARGEST
from amn_control.ros.messages.states import States
from amn_control.ros.messages.waypoints import seconds
from amn_control.ros.problems import Problems
from amn_control.stray_zeros import cannot_reach_zero

FAR = 0.05  # a first change of this size is another publisher's, and no motion
DISCOVERY = 0.3  # s for another publisher to show itself
PROOF = 3  # times in a row that real states must follow defaults to prove a second publisher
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

    A relay such as joint_state_publisher sends defaults until it hears a driver, or for ever:
    zeros, or any constant pose that real states then replaced. Those are ignored unless the joints
    could be there. That cannot wait for the controller's screening, which sees whole samples only.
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
        # Sets of joints, as bits: heard since the last sample, at the latest stamp, seen to
        # change, and with defaults refused since the last real state.
        self._fresh = self._together = self._real = self._doubted = 0
        self._stamp = math.nan
        self._defaults = {0.0}  # each pose by its norm, which every message needs anyway
        self._constants: dict[int, float] = {}  # the norms of sets of joints that have not changed
        self._listening_since, self._defaults_since = time.monotonic(), 0.0
        self._interleaved, self._interleaved_until = 0, 0.0

    @override
    def read(self, message: Any) -> bool:
        names = tuple(message.name)
        layout = self._layouts.get(names) or self._add_layout(names)
        if not layout.bits or len(message.position) != len(names):
            return False
        stamp, bits = seconds(message.header.stamp), layout.bits
        position = np.frombuffer(message.position)[layout.sources]
        size = math.hypot(*position.tolist())
        if size in self._defaults:
            if not self._believe_default(layout, position, stamp):
                return False
        elif not size < LARGEST:
            self._problems.report("position", f"ignoring a non-finite position in {list(names)}")
            return False
        elif bits & (self._doubted | ~self._real):
            self._note_real(layout, position)
        if bits & ~self._real:
            self._constants[bits] = size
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
        self.doubtful = self._real != self._all and not len(message.velocity)
        self._set_time(stamp)
        return True

    @override
    def missing(self) -> list[str]:
        return [joint for j, joint in enumerate(self.joints) if not self._fresh >> j & 1]

    def _add_layout(self, names: tuple[str, ...]) -> _Layout:
        if len(self._layouts) == MOST_LAYOUTS:
            self._layouts.clear()
        self._layouts[names] = _Layout(self.joints, names)
        return self._layouts[names]

    def _believe_default(self, layout: _Layout, position: np.ndarray, stamp: float) -> bool:
        now, last = time.monotonic(), self.position[layout.places]
        if not layout.bits & self._doubted:
            self._defaults_since = now
        if np.isnan(last).any():  # the first pose is held, so it must be the plant's
            since = self._defaults_since if self.publishers() > 1 else self._listening_since
            believed = now - since > DISCOVERY
        else:
            repeated = stamp and stamp == self._stamp and layout.bits & self._together
            near = not (cannot_reach_zero(last - position, 0 * last).any() or repeated)
            reset = now - self._defaults_since > self._timeout  # as a simulator's is
            believed = (last == position).all() or ((near or reset) and self._interleaved < PROOF)
            if not believed:
                self._problems.report(
                    "defaults",
                    "ignoring joint states that are mere defaults: is a second publisher, such as "
                    "joint_state_publisher, running?",
                )
        self._doubted = self._doubted & ~layout.bits if believed else self._doubted | layout.bits
        return bool(believed)

    def _note_real(self, layout: _Layout, position: np.ndarray) -> None:
        if layout.bits & self._doubted and self._interleaved < PROOF:
            now = time.monotonic()
            self._interleaved = self._interleaved + 1 if now < self._interleaved_until else 1
            self._interleaved_until = now + SLOWEST_PUBLISHER
        self._doubted &= ~layout.bits
        last = self.position[layout.places]
        if layout.bits & ~self._real and (change := np.abs(position - last).max()) > 0:
            self._real |= layout.bits
            if change > FAR:
                self.replaced = True
                self._defaults.add(self._constants.get(layout.bits, 0.0))
