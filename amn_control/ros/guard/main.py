"""`amn_guard`: brings the plant to rest when the controller dies or freezes.

It has no settings of its own: the controller sends them, so the two cannot disagree.
"""

import gc
import json
import sys
import time
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import String

from amn_control.control.settings.schema import Settings, schema
from amn_control.ros import diagnostics
from amn_control.ros.guard.protocol import SETTINGS
from amn_control.ros.guard.watch import Watch, can_hold, feedback_only
from amn_control.ros.loop import LATCHED
from amn_control.ros.problems import Problems
from amn_control.ros.process import (
    HOUSEKEEPING_PERIOD,
    LoopNode,
    catch_signals,
    start_ros,
    stop_ros,
)

LONGEST_STAY = 4.0  # s after a signal; launch sends SIGTERM 5 s after SIGINT


class GuardNode(LoopNode):
    def __init__(self) -> None:
        super().__init__("amn_guard")
        self.watch: Watch | None = None
        self._successor: Watch | None = None
        self._controller: Any = self.declare_parameter("controller", "amn_controller").value
        self._reported: tuple[Any, ...] = ()
        self._problems = Problems(self.get_logger())
        self._diagnostics = diagnostics.Diagnostics(self)
        self.create_subscription(String, self._controller + SETTINGS, self._on_settings, LATCHED)
        self.every(HOUSEKEEPING_PERIOD, self._keep_house)

    def close(self) -> None:
        if watch := self.watch:
            with watch.lock:
                watch.resigned = True
            watch.leave()
            watch.close()

    def still_needed(self) -> bool:
        """Say whether the plant may yet have to be brought to rest."""
        watch = self.watch
        if not watch or watch.stop is None:
            return False
        if watch.lost:
            return not watch.left_at_rest()
        return not (watch.in_charge and watch.at_rest)

    def _on_settings(self, message: Any) -> None:
        settings, watch = json.loads(message.data), self.watch
        self._successor = None
        if watch and _fixed(watch.settings) == _fixed(settings):
            with watch.lock:
                gains = {name: settings[name] for name in settings if name.startswith("gains.")}
                watch.controller.set_parameters(gains)
        else:
            self._successor = Watch(self, settings, feedback_only(settings), self._problems)
            self._renew()

    def _renew(self) -> None:
        """Change to new settings, but never let go of a plant that the new controller will take."""
        old, watch = self.watch, self._successor
        if not watch or (old and old.in_charge and old.formats.keys() == watch.formats.keys()):
            return
        self.close()
        self._successor, settings = None, watch.settings
        self.set_parameters([Parameter("use_sim_time", value=settings["use_sim_time"])])
        watch.attach(self._controller)
        gc.freeze()
        watch.start()
        self.watch = watch
        self.get_logger().info(f"Guarding {', '.join(watch.formats)}")

    def _keep_house(self) -> None:
        self._renew()
        watch = self.watch
        if not watch:
            self._report("waiting", (), [f"waiting for {self._controller}"])
            return
        if watch.loop.failure:
            raise watch.loop.failure
        errors = ["the guard is in charge"] if watch.in_charge else []
        waiting = "standing by" if watch.stop is None else "watching"
        state = "in charge" if watch.in_charge else waiting
        values = {"take-overs": watch.takeovers}
        self._report(state, errors, self._problems.current(), values)

    def _report(self, *report: Any) -> None:
        if report != self._reported or self._diagnostics.due():
            self._diagnostics.publish(*report)
        self._reported = report


def _fixed(settings: Settings) -> dict[str, Any]:
    known = schema(settings["joints"])
    fixed = {name: value for name, value in settings.items() if not known[name].live}
    return fixed | {"can hold": can_hold(settings)}


def main() -> int:
    start_ros()
    node, executor = GuardNode(), SingleThreadedExecutor()
    executor.add_node(node)
    signals = catch_signals()
    try:
        while not signals:
            executor.spin_once()
        deadline = time.monotonic() + LONGEST_STAY
        while node.still_needed() and time.monotonic() < deadline:
            time.sleep(0.02)
    finally:
        node.close()
        stop_ros(node)
    return 0


if __name__ == "__main__":
    sys.exit(main())
