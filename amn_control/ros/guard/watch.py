"""The guard's job: notice that states go unanswered, take over, and give way again."""

import math
import time
from functools import partial
from typing import Any, NamedTuple, override

import numpy as np
from std_msgs.msg import Float64MultiArray, UInt32

from amn_control.control.controller import Controller
from amn_control.control.settings.schema import Settings, of_joint
from amn_control.ros.guard.protocol import (
    CLAIM,
    HEARTBEAT,
    STATUS,
    STATUS_PERIOD,
    GuardStatus,
    Heartbeat,
)
from amn_control.ros.job import Job
from amn_control.ros.loop import STREAM
from amn_control.ros.messages.echoes import Echoes
from amn_control.ros.nominal import Nominal
from amn_control.ros.wiring import is_base, plant_of

UNANSWERED = 3  # states; a plant in lock-step sends one and waits
SETTLING = 0.25  # s
STILL = 0.002  # the most that a plant at rest moves in that time
STILL_SPELLS = 3  # in a row: one may be a turning point, with the torque still pushing


def can_hold(settings: Settings) -> bool:
    """If not, another controller's is the only feedback, and the guard passes its commands on."""
    return (
        settings["mode"] == "track"
        or not plant_of(settings).carries_load
        or all(of_joint(settings, joint)["gains.p"] for joint in settings["joints"])
    )


def feedback_only(settings: Settings) -> Controller:
    """Return the controller's own PID, with its limits and screening, and nothing learned."""
    return Controller.from_parameters(
        dict(settings)
        | {"mode": "track" if can_hold(settings) else "correct"}
        | {"correction.enabled": False, "learning.enabled": False, "learning.rule": "nlms"}
        | {"model.path": "", "model.rules": "", "model.extra_inputs": []}
    )


class _Sighting(NamedTuple):
    wall: float
    time: float
    position: np.ndarray


class Watch(Job):
    """The guard gives way to a claim, and to any command that it did not send.

    After a command it waits for a heartbeat, so it never takes the plant back from a stranger.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.stop: Heartbeat | None = None  # how to stop the plant; None while not wanted
        self.in_charge = self.at_rest = False
        self.resigned = False  # it is closing, and takes over no more
        self.takeovers = 0
        self._status, self._status_due = GuardStatus(), -math.inf
        self._leaving = False  # the controller said that it would fall silent
        self._last = np.full(len(self.joints), np.nan)  # the plant's command, from anyone
        self._unanswered = self._still = 0
        self._since = self._sighting(0.0)
        self._echoes = [Echoes(form) for form in self.formats.values()]
        self._nominal: Nominal | None = None

    def attach(self, controller: str) -> None:
        """Connect to the plant, and to the node of this name."""
        # By this first subscription the controller tells the guard from a driver or a rival.
        self.loop.subscribe(UInt32, controller + CLAIM, self._on_claim)
        self.connect()
        for topic, echoes in zip(self.formats, self._echoes, strict=True):
            self.loop.subscribe(echoes.format.kind, topic, partial(self._on_command, echoes))
        self.loop.subscribe(Float64MultiArray, controller + HEARTBEAT, self._on_heartbeat)
        if not can_hold(self.settings):
            self._nominal = Nominal(self)
        self._statuses = self.loop.publisher(Float64MultiArray, controller + STATUS, STREAM)

    @override
    def step(self) -> None:
        states = self.states
        if self._nominal and self._nominal.just_stopped() and self.in_charge:
            self._retire()
        elif states.repeated:
            if self.in_charge:
                self.send(self._last.copy())
        elif self.in_charge:
            self._hold()
        elif self.stop is not None and self._overdue(states.time, UNANSWERED):
            self._take_over(self.stop.resting)
        else:  # keeps the velocity estimate and the screening of samples ready
            self.controller.observe(states.time, states.position, states.velocity, self._last)

    @override
    def tick(self) -> None:
        super().tick()
        if self.lost and self.stop is not None and self.braking_since is None:
            self._stand_in_blindly()
        if time.monotonic() > self._status_due:
            self._tell()

    @override
    def on_stall(self, seconds: float) -> None:
        super().on_stall(seconds)
        self._since = self._since._replace(wall=time.monotonic())  # the controller stalled too

    @override
    def halt(self) -> None:
        """Without states there is no feedback, only the stop command."""
        self._unanswered = 0
        if self.in_charge:
            self._step_down()
            self.brake_blindly()

    @override
    def stop_command(self, after: float = math.inf) -> np.ndarray:
        if self.stop is None:
            return super().stop_command(after)
        return self.stop.braking if after < self.stop.braking_time else self.stop.resting

    @override
    def braking_time(self) -> float:
        return self.stop.braking_time if self.stop else 0.0

    @override
    def send(self, command: np.ndarray) -> None:
        for echoes in self._echoes:
            echoes.expect(command)
        self._last[:] = command
        super().send(command)  # first, since DDS can block on a controller that is frozen
        granted, earlier, rescued = self._status
        self._status = GuardStatus(0, tuple(command.tolist()), rescued or not self._leaving)
        if granted or not earlier:
            self._tell()

    def left_at_rest(self) -> bool:
        """Say whether the plant has the stop command."""
        return self.stop is not None and np.array_equal(self.stop.resting, self._last)

    def _overdue(self, now: float, times: int) -> bool:
        """Count one more time that nobody commanded. `now` is the plant's time."""
        if not self._unanswered:
            self._since = self._sighting(now)
        self._unanswered += 1
        waited = time.monotonic() - self._since.wall
        if self.settings["use_sim_time"]:
            waited = min(waited, abs(now - self._since.time))
        overdue = self._unanswered >= times and waited >= self.settings["timeouts.guard"]
        return overdue and not self.resigned

    def _stand_in_blindly(self) -> None:
        """Without states, see that the plant is left with the stop command."""
        if self.left_at_rest():
            self._unanswered = 0
            self.stop = self.stop if self.plant.carries_load else None
        elif self._overdue(self.node.seconds(), 1):
            self._count_take_over()
            self.brake_blindly()

    def _count_take_over(self) -> None:
        self.takeovers += 1
        self._unanswered = 0
        self.problems.report("take-over", "the controller does not answer: the guard took over")

    def _take_over(self, stop: np.ndarray) -> None:
        self._count_take_over()
        if is_base(self.plant) or (self._nominal and not self._nominal.live):
            self._retire()  # a base brakes by itself
            return
        states = self.states
        elapsed = max(states.time - self._since.time, self.period)
        velocity = np.where(np.isfinite(states.velocity), states.velocity, self._moved() / elapsed)
        self.references.settle(states.time, states.position, velocity * self.plant.jointed)
        self.controller.resume()
        self.controller.take_over(np.where(np.isfinite(self._last), self._last, stop))
        self.in_charge, self.at_rest, self._since = True, False, self._sighting(states.time)
        self._still = 0
        self._hold()

    def _hold(self) -> None:
        states, references = self.states, self.references
        if self._nominal:
            references.hold(states.time, states.position)
        sample = states.time, states.position, states.velocity, references.sample(states.time)
        self.send(self.controller.step(*sample, self._nominal.values if self._nominal else None))
        if abs(states.time - self._since.time) > SETTLING:
            braked = not references.value[1].any()
            still = braked and np.abs(self._moved()).max() < STILL
            self._still = self._still + 1 if still else 0
            self.at_rest = self._still >= STILL_SPELLS
            self._since = self._sighting(states.time)
            if braked and not self.plant.carries_load:
                self._step_down()
                self._retire()

    def _step_down(self) -> None:
        """The heartbeat is out of date, and the guard has no model to brake by."""
        resting = super().stop_command()
        self.in_charge, self.stop = False, Heartbeat(resting, resting)

    def _retire(self) -> None:
        self.send_stop(self.stop_command())
        self.in_charge, self.stop = False, None

    def _tell(self) -> None:
        self._status_due = time.monotonic() + STATUS_PERIOD
        self._statuses.publish(self._status.write())

    def _on_claim(self, message: Any) -> None:
        self.end_braking()
        if self.in_charge:
            self._step_down()
        self._status, self._unanswered = self._status._replace(granted=message.data), 0
        self._tell()

    def _on_command(self, echoes: Echoes, message: Any) -> None:
        values, place = echoes.foreign(message), echoes.format.place
        if values is None:
            return
        if len(values) == len(self._last[place]):
            self._last[place] = values
        self._unanswered = 0
        if self.in_charge or self.braking_since is not None:
            # The status stays: this may be one stale command, of a controller that has thawed.
            self.in_charge, self.braking_since, self.stop = False, None, None
        elif echoes is self._echoes[0]:  # a rescue is news until a grant has told of it
            granted, _, rescued = self._status
            self._status = GuardStatus(granted, (), rescued and not granted)

    def _on_heartbeat(self, message: Any) -> None:
        heartbeat = Heartbeat.read(message, len(self.joints))
        if heartbeat is None:
            self.end_braking()
            self.in_charge, self.stop = False, None
        elif not self.in_charge:
            self.stop, self._leaving, self._unanswered = heartbeat, heartbeat.leaving, 0

    def _sighting(self, now: float) -> _Sighting:
        return _Sighting(time.monotonic(), now, self.states.position.copy())

    def _moved(self) -> np.ndarray:
        moved = self.states.position - self._since.position
        return moved - self.references.limits.whole_turns(moved)
