"""What both executables share: a node whose control loop owns some entities, and signals."""

import ctypes
import signal
import sys
import threading
import time
from typing import Any

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

HOUSEKEEPING_PERIOD = 0.25  # s
_PR_SET_THP_DISABLE = 41


class _Unserved(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


UNSERVED = _Unserved()  # the executor leaves this group's entities out of its wait set


class LoopNode(Node):
    """A node that reads `/clock` only when asked the time.

    A simulator ticks at 1 kHz, and the executor would spend more on that than control costs.
    """

    _ticks: Any = None
    _tick_lock = threading.Lock()

    def create_subscription(self, msg_type: Any, topic: str, *args: Any, **options: Any) -> Any:
        if topic != "/clock":
            return super().create_subscription(msg_type, topic, *args, **options)
        self._ticks = super().create_subscription(msg_type, topic, *args, callback_group=UNSERVED)
        return self._ticks

    def destroy_subscription(self, subscription: Any) -> bool:
        if subscription is self._ticks:
            self._ticks = None
        return super().destroy_subscription(subscription)

    def seconds(self) -> float:
        """Return simulated time if that is in use, or else a clock that is never set."""
        if self._ticks is None:
            return time.monotonic()
        return self.now().nanoseconds * 1e-9

    def now(self) -> Any:
        """Return ROS time."""
        if self._ticks is not None:
            with self._tick_lock:
                if taken := self._ticks.handle.take_message(self._ticks.msg_type, False):
                    self._ticks.callback(taken[0])
        return self.get_clock().now()

    def every(self, period: float, callback: Any) -> None:
        """Call back on the executor, also while simulated time is paused."""
        self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def start_ros() -> None:
    """Start rclpy without its signal handlers, which would end publishing before the stop."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    sys.setswitchinterval(2e-4)  # the longest that another thread keeps the control loop waiting
    if sys.platform == "linux":
        # numpy asks for huge pages, and the first touch of each stalls the loop for milliseconds.
        ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_PR_SET_THP_DISABLE, 1, 0, 0, 0)))


def catch_signals() -> list[int]:
    """Return a list that receives the signals that ask this process to end."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: received.append(number))
    return received


def stop_ros(node: Node) -> None:
    node.destroy_node()
    rclpy.shutdown()
