"""What both executables share: a node whose control loop owns some entities, and signals."""

import ctypes
import signal
import sys
import time
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from amn_control.ros.internals import LazyClockNode

HOUSEKEEPING_PERIOD = 0.2  # s
_PR_SET_THP_DISABLE = 41


class LoopNode(LazyClockNode):
    def seconds(self) -> float:
        """Return simulated time if that is in use, or else a clock that is never set."""
        return self.now().nanoseconds * 1e-9 if self.simulated else time.monotonic()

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
