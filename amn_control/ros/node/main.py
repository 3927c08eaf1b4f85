"""`amn_controller`: the lifecycle node. The main thread serves ROS; another runs the loop."""

import sys
import traceback
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn

from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.schema import JOINTS
from amn_control.ros import diagnostics
from amn_control.ros.node.declarations import declare, declare_given, plain_values
from amn_control.ros.node.session import Session
from amn_control.ros.process import (
    HOUSEKEEPING_PERIOD,
    LoopNode,
    catch_signals,
    start_ros,
    stop_ros,
)

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class ControllerNode(LifecycleNodeMixin, LoopNode):
    def __init__(self) -> None:
        # Unknown names get as far as configure, which refuses them and lists the valid ones.
        LoopNode.__init__(self, "amn_controller", allow_undeclared_parameters=True)
        LifecycleNodeMixin.__init__(self)
        self.session: Session | None = None
        self.unsaved = False  # a session ended without saving what it had learned
        self._refusal: list[str] = []
        self._diagnostics = diagnostics.Diagnostics(self)
        declare_given(self)
        declare(self, [])
        self.add_on_set_parameters_callback(self._on_parameters)
        self.every(HOUSEKEEPING_PERIOD, self._keep_house)

    def on_configure(self, state: Any) -> Any:
        values = plain_values(self.get_parameters_by_prefix("").values())
        try:
            declare(self, JOINTS.check(values["joints"] or []))
            self.session = Session(self, {k: v for k, v in values.items() if v is not None})
        except Exception as error:  # rclpy would swallow it
            expected = isinstance(error, ValueError | OSError)
            self._refusal = [f"cannot configure: {error if expected else traceback.format_exc()}"]
            self.report()
            return FAILURE
        self._refusal = []
        return SUCCESS

    def on_activate(self, state: Any) -> Any:
        if self.session:
            self.session.activate()
        return SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        if self.session:
            self.session.deactivate()
        return SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        session, self.session = self.session, None
        if session:
            self.unsaved |= not session.close()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def report(self) -> None:
        if self.session:
            self._diagnostics.publish(*self.session.report())
        else:
            self._diagnostics.publish("unconfigured", self._refusal)

    def _keep_house(self) -> None:
        news = self.session and self.session.keep_house()
        if news or self._diagnostics.due():
            self.report()

    def _on_parameters(self, parameters: list[Any]) -> Any:
        changes = plain_values(parameters)
        try:
            if self.session:
                self.session.change(changes)
        except ParameterError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def main() -> int:
    start_ros()
    node, executor = ControllerNode(), SingleThreadedExecutor()
    executor.add_node(node)
    autostart = node.get_parameter("autostart").value is not False
    if autostart and node.trigger_configure() != SUCCESS:
        return 1
    signals = catch_signals()
    try:
        if autostart:
            node.trigger_activate()
        while not signals:
            executor.spin_once()
    finally:
        node.on_cleanup(None)
        stop_ros(node)
    return int(node.unsaved)


if __name__ == "__main__":
    sys.exit(main())
