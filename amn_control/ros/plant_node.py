"""`amn_plant`: the simulated arm behind the topics of a real one."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from amn_control.ros.waypoints import set_seconds
from amn_control.simulation.plant import Plant

CLOCK_RATE = 20.0  # Hz of simulated time, for /clock and for services
PATIENCE = 0.5  # s that a lock-step plant waits for a command
# The node's parameters. `demo_plot`, a file name, makes it run the demo and exit.
DEFAULTS = {
    "command_interface": "effort",
    "update_rate": 500.0,
    "delay": 1,
    "robot_description": "",
    "lock_step": False,
    "demo_plot": "",
}


class PlantLink:
    """Publishes `joint_states` and obeys `amn_controller/commands`.

    In lock-step each state waits for its command, and time goes out on `/clock`.
    """

    def __init__(self, node: Node, plant: Plant, lock_step: bool) -> None:
        self.node, self.plant, self.lock_step = node, plant, lock_step
        self.command: Any = None
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._state = JointState(name=plant.joints)
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self._clock = node.create_publisher(Clock, "/clock", 1) if lock_step else None
        # A zero stamp would mean "no stamp".
        self._epoch = 1.0 if lock_step else node.get_clock().now().nanoseconds * 1e-9
        self._started = time.monotonic()
        self._in_step = False
        self.listen()
        # Commands bypass the executor, which would cost more than all else in a period.
        self._sources = list(node.subscriptions)
        self._waiting = rclpy_implementation.WaitSet(
            len(self._sources), 0, 0, 0, 0, 0, node.context.handle
        )

    @property
    def stamp(self) -> float:
        return self._epoch + self.plant.time

    def listen(self) -> None:
        """Subscribe, so that each command that arrives is put in `command`."""

        def keep(message: Float64MultiArray) -> None:
            self.command = message.data

        topic = "amn_controller/commands"
        self.node.create_subscription(Float64MultiArray, topic, keep, qos_profile_sensor_data)

    def exchange(self) -> bool:
        """Run one period. Say whether a command came."""
        position, velocity = self.plant.measure()
        self._state.position = position.tolist()
        self._state.velocity = [] if velocity is None else velocity.tolist()
        set_seconds(self._state.header.stamp, self.stamp)
        if self.plant.steps % max(1, round(self.plant.rate / CLOCK_RATE)) == 0:
            self._executor.spin_once(0.0)
            if self._clock:
                self._clock.publish(Clock(clock=self._state.header.stamp))
        self.command = None
        self._states.publish(self._state)
        if self.lock_step:
            self._receive(time.monotonic() + PATIENCE, lambda: self.command is not None)
            if not self._in_step:  # late answers to earlier states would become a delay
                self._receive(time.monotonic() + 0.05)
            self._in_step = self.command is not None
        else:
            self._receive(self._started + self.plant.time + 1 / self.plant.rate)
        self.plant.step(self.command)
        return self.command is not None

    def _receive(self, deadline: float, done: Callable[[], bool] = lambda: False) -> None:
        while True:
            self._waiting.clear_entities()
            for source in self._sources:
                self._waiting.add_subscription(source.handle)
            self._waiting.wait(int(1e9 * max(deadline - time.monotonic(), 0.0)))
            for source in self._sources:
                while taken := source.handle.take_message(source.msg_type, False):
                    source.callback(taken[0])
            if done() or time.monotonic() >= deadline:
                return


def serve(node: Node) -> None:
    from amn_control.simulation.arm import Arm

    settings = {name: node.declare_parameter(name, value).value for name, value in DEFAULTS.items()}
    arm = Arm(
        settings["command_interface"],
        settings["update_rate"],
        settings["delay"],
        urdf=settings["robot_description"],
    )
    link = PlantLink(node, arm, settings["lock_step"])
    if settings["demo_plot"]:
        from amn_control.ros.plant_demo import run_demo

        run_demo(link, Path(settings["demo_plot"]))
        return
    while rclpy.ok():
        link.exchange()


def main() -> None:
    rclpy.init()
    try:
        serve(rclpy.create_node("amn_plant"))
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception as error:
        if rclpy.ok():  # otherwise a signal closed the context under a call
            sys.exit(f"amn_plant: {error}")
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
