"""The skeleton of every job, and of the guard: states in, commands out, and a time-out."""

import time
from typing import cast

import numpy as np
from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration

from amn_control.control.controller import Controller
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource
from amn_control.control.settings.schema import Settings
from amn_control.ros.loop import Loop, Watchdog
from amn_control.ros.messages.formats import TwistFormat
from amn_control.ros.messages.joint_states import JointStates
from amn_control.ros.messages.states import Measurements, States, Twists
from amn_control.ros.problems import Problems
from amn_control.ros.process import LoopNode
from amn_control.ros.wiring import command_formats, is_base, plant_of

BRAKING_PERIOD = 0.002  # s between blind commands
BRAKING_PATIENCE = 0.5  # s that an exit waits for simulated time to go on


class Job:
    """Subclasses answer each sample in `step`. Everything here runs under `lock`."""

    def __init__(
        self, node: LoopNode, settings: Settings, controller: Controller, problems: Problems
    ) -> None:
        self.node, self.settings, self.controller = node, settings, controller
        self.problems = problems
        self.joints = settings["joints"]
        self.plant = plant_of(settings)
        self.period = 1 / settings["update_rate"]
        self.lost = False  # states have timed out
        self.braking_since: float | None = None  # by the node's clock, while braking blindly
        self.loop = Loop(node, min(max(self.period, 0.01), 0.05))
        self.lock = self.loop.lock
        self.formats = command_formats(settings)
        self.states = self._make_states()
        self.references = ReferenceSource(MotionLimits.of(settings, controller.limits))
        self.watchdog = Watchdog(node, settings["timeouts.state"])
        # After a hold-up, states older than the guard's patience are not worth an answer.
        self.allowed_backlog = self.usual_backlog = settings["timeouts.guard"] / self.period
        self._complete = False
        self._braked_for = self._braked_at = 0.0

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

    def on_lost(self) -> None:
        """States have timed out."""
        self.halt()

    def on_stall(self, seconds: float) -> None:
        """The process was frozen or starved. What is queued is old."""
        self.allowed_backlog = 0
        self.watchdog.fed = not self.lost

    def tick(self) -> None:
        self.allowed_backlog = self.usual_backlog
        if self.watchdog.expired() and not self.lost:
            self.lost = True
            self.on_lost()

    def send(self, command: np.ndarray) -> None:
        for publisher, form in self.outputs:
            publisher.publish(form.write(command))

    def send_stop(self, command: np.ndarray) -> None:
        """`send`, with nothing passed on from another controller's twist."""
        for form in self.formats.values():
            if isinstance(form, TwistFormat):
                form.stamped = TwistStamped()
                form.stamped.header.stamp = self.node.now().to_msg()
        self.send(command)

    def stop_command(self, after: float = np.inf) -> np.ndarray:
        """Call this only after a step, when there always is one."""
        return cast(np.ndarray, self.controller.stop_command(after))

    def braking_time(self) -> float:
        return self.controller.braking_time

    def brake_blindly(self) -> None:
        """Begin to play out the stop command, which brakes by the model and then rests."""
        self.braking_since, self._braked_for = self.node.seconds(), -1.0
        self._go_on_braking()

    def end_braking(self) -> None:
        """Leave the resting command, if the plant has a braking one."""
        if self.braking_since is not None:
            self.braking_since = None
            self.send_stop(self.stop_command())

    def leave(self) -> None:
        """Halt, and wait until the resting command has arrived. Call it without the lock."""
        with self.lock:
            self.halt()
        while self.braking_since is not None:
            time.sleep(BRAKING_PERIOD)
            with self.lock:
                paused = time.monotonic() - self._braked_at > BRAKING_PATIENCE
                (self.end_braking if paused else self._go_on_braking)()
        for publisher, _ in self.outputs:
            publisher.wait_for_all_acked(Duration(seconds=0.5 / len(self.outputs)))

    def _go_on_braking(self) -> None:
        if self.braking_since is None:
            return
        after = self.node.seconds() - self.braking_since
        if not 0 <= after < self.braking_time():
            self.end_braking()
            return
        if after > self._braked_for:  # simulated time may stand
            self._braked_for, self._braked_at = after, time.monotonic()
            self.send_stop(self.stop_command(after))
        self.loop.set_alarm(BRAKING_PERIOD, self._go_on_braking)

    def _on_state(self, message: object) -> None:
        self._complete |= self.states.read(message)
        if not self._complete or self.loop.backlog > self.allowed_backlog:
            return
        self._complete = False
        if not self.states.repeated:  # which is no news of the plant
            self.watchdog.fed = True
            if self.lost:
                self.lost = False
                self.end_braking()
        if not self.lost:
            self.step()

    def _make_states(self) -> States:
        if self.plant.jointed:
            timeout = self.settings["timeouts.state"]
            return JointStates(self.joints, self.node.seconds, self.problems, timeout)
        return (Twists if is_base(self.plant) else Measurements)(self.joints, self.node.seconds)
