"""A simulated plant on the topics of a real one."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from amn_control.ros.internals import Inbox
from amn_control.ros.messages.waypoints import set_seconds
from amn_control.simulation.plant import Plant

CLOCK_RATE = 20.0  # Hz of simulated time, for /clock and for services
PATIENCE = 0.5  # s that a lock-step plant waits for a command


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
        self._inbox = Inbox(node, list(node.subscriptions))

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
            self._inbox.wait(deadline - time.monotonic())
            for _, callback, message, _ in self._inbox.take():
                callback(message)
            if done() or time.monotonic() >= deadline:
                return
