"""The skeleton of every job, and of the guard: states in, commands out, and a time-out."""

from copy import copy
from typing import cast

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration

from amn_control.control.controller import Controller
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.path import brake
from amn_control.control.references.source import ReferenceSource
from amn_control.control.settings.schema import Settings
from amn_control.ros.loop import Loop, Watchdog
from amn_control.ros.messages.formats import TwistFormat
from amn_control.ros.messages.joint_states import JointStates
from amn_control.ros.messages.states import Measurements, States, Twists
from amn_control.ros.problems import Problems
from amn_control.ros.process import LoopNode
from amn_control.ros.wiring import command_formats, is_base, plant_of

SHORTEST_BRAKING = 0.15  # s


class Job:
    """Subclasses answer each sample in `step`. Everything here runs under `lock`."""

    def __init__(
        self, node: LoopNode, settings: Settings, controller: Controller, problems: Problems
    ) -> None:
        self.node, self.settings, self.controller = node, settings, controller
        self.problems = problems
        self.joints: list[str] = settings["joints"]
        self.interface: str = settings["command_interface"]
        self.plant = plant_of(settings)
        self.period: float = 1 / settings["update_rate"]
        self.lost = False  # states have timed out
        self.loop = Loop(node, min(max(self.period, 0.01), 0.05))
        self.lock = self.loop.lock
        self.formats = command_formats(settings)
        self.states = self._make_states()
        limits = MotionLimits.of(self.joints, controller.limits)
        limits.acceleration[:] = settings["reference_acceleration"]
        self.references = ReferenceSource(limits)
        self.watchdog = Watchdog(node, settings["timeouts.state"])
        # After a hold-up, states older than the guard's patience are not worth an answer.
        self.allowed_backlog = self.usual_backlog = settings["timeouts.guard"] / self.period
        self._complete = False

    def connect(self) -> None:
        """Create the publishers and subscriptions. `close` removes them, even after a failure."""
        self.outputs = [
            (self.loop.publisher(form.kind, topic), form) for topic, form in self.formats.items()
        ]
        heard = self.loop.subscribe(self.states.kind, self.settings["topics.state"], self._on_state)
        if isinstance(self.states, JointStates):
            self.states.publishers = heard.get_publisher_count

    def start(self) -> None:
        self.loop.start(self, self.settings["timeouts.guard"])

    def close(self) -> None:
        self.loop.close()

    def step(self) -> None:
        """Answer the sample in `states`."""
        raise NotImplementedError

    def halt(self) -> None:
        """Leave the plant in a safe state."""
        raise NotImplementedError

    def on_stall(self, seconds: float) -> None:
        """The process was frozen or starved. What is queued is old."""
        self.allowed_backlog = 0
        self.watchdog.fed = not self.lost

    def tick(self) -> None:
        self.allowed_backlog = self.usual_backlog
        if self.watchdog.expired() and not self.lost:
            self.lost = True
            self.halt()

    def stop_command(self) -> np.ndarray:
        """Call this only after a step, when there always is one."""
        return cast(np.ndarray, self.controller.stop_command())

    def send(self, command: np.ndarray) -> None:
        for publisher, form in self.outputs:
            publisher.publish(form.write(command))

    def send_stop(self, command: np.ndarray) -> None:
        for form in self.formats.values():
            if isinstance(form, TwistFormat):
                form.stamped = TwistStamped()
                form.stamped.header.stamp = self.node.now().to_msg()
        self.send(command)

    def flush(self) -> None:
        """Give the last command time to arrive. This blocks, so call it without the lock."""
        for publisher, _ in self.outputs:
            publisher.wait_for_all_acked(Duration(seconds=0.5 / len(self.outputs)))

    def come_to_rest(self, velocity: np.ndarray) -> None:
        """Replace the reference by one that stops the measured motion."""
        time, position, references = self.states.time, self.states.position, self.references
        references.hold(time, position)
        velocity, gentle = np.nan_to_num(velocity), copy(references.limits)
        # Braking a mere creep at the full rate would be a spike in the learned term.
        needed = 1.5 * np.abs(velocity).max() / SHORTEST_BRAKING + 1e-9
        gentle.acceleration = np.minimum(gentle.acceleration, needed)
        references.current = brake(time, position, velocity, gentle)

    def _on_state(self, message: object) -> None:
        self._complete |= self.states.read(message)
        if self._complete and self.loop.backlog <= self.allowed_backlog:
            self._complete = self.lost = False
            self.watchdog.fed = True
            self.step()

    def _make_states(self) -> States:
        if self.plant.jointed:
            timeout = self.settings["timeouts.state"]
            return JointStates(self.joints, self.node.seconds, self.problems, timeout)
        kind = Twists if is_base(self.plant) else Measurements
        return kind(self.joints, self.node.seconds)
