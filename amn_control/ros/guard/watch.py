"""The guard's job: notice that states go unanswered, take over, and give way again."""

import time
from collections import deque
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from std_msgs.msg import Float64MultiArray, UInt32

from amn_control.control.controller import Controller
from amn_control.control.settings.schema import Settings, of_joint
from amn_control.ros.guard.link import COMMAND, HEARTBEAT, QUESTION
from amn_control.ros.job import Job
from amn_control.ros.loop import STREAM
from amn_control.ros.messages.formats import Format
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
    """Any command that the guard did not send means a live controller, and the guard gives way.

    It then waits for a heartbeat, so it never takes the plant back from a stranger.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.stop: np.ndarray | None = None  # from the heartbeat; None while not wanted
        self.in_charge = self.at_rest = False
        self.takeovers = 0
        self.watchdog.timeout += self.settings["timeouts.guard"]  # a live controller acts first
        self._last = np.full(len(self.joints), np.nan)
        self._unanswered = self._still = 0
        self._since = self._sighting()
        self._echoes: list[deque[list[float]]] = [deque(maxlen=1000) for _ in self.formats]
        self._announcement = Float64MultiArray()
        self._nominal: Nominal | None = None

    def attach(self, controller: str) -> None:
        """Connect to the plant, and to the node of this name."""
        self.connect()
        self._announcer = self.loop.publisher(Float64MultiArray, controller + COMMAND, STREAM)
        self.loop.subscribe(UInt32, controller + QUESTION, self._on_question)
        for (topic, form), echoes in zip(self.formats.items(), self._echoes, strict=True):
            self.loop.subscribe(form.kind, topic, partial(self._on_command, form, echoes))
        self.loop.subscribe(Float64MultiArray, controller + HEARTBEAT, self._on_heartbeat)
        if not can_hold(self.settings):
            self._nominal = Nominal(self)

    def step(self) -> None:
        if self._nominal and self._nominal.just_stopped() and self.in_charge:
            self._retire()
        elif self.in_charge:
            self._hold()
        elif self.stop is not None and self._overdue():
            self._take_over(self.stop)
        else:  # keeps the velocity estimate and the screening of samples ready
            states = self.states
            self.controller.observe(states.time, states.position, states.velocity, self._last)

    def on_stall(self, seconds: float) -> None:
        super().on_stall(seconds)
        self._since = self._since._replace(wall=time.monotonic())  # the controller stalled too

    def halt(self) -> None:
        """Without states there is no feedback, only the stop command."""
        if self.in_charge:
            self.stop = self.stop_command()
        unsent = self.stop is not None and not np.array_equal(self.stop, self._last)
        if unsent and (self.in_charge or self.lost):
            self._send_own(self.stop, stop=True)
        self.in_charge, self._unanswered = False, 0
        if not self.plant.carries_load:
            self.stop = None

    def _overdue(self) -> bool:
        if not self._unanswered:
            self._since = self._sighting()
        self._unanswered += 1
        waited = time.monotonic() - self._since.wall
        if self.settings["use_sim_time"]:
            waited = min(waited, abs(self.states.time - self._since.time))
        return self._unanswered >= UNANSWERED and waited >= self.settings["timeouts.guard"]

    def _take_over(self, stop: np.ndarray) -> None:
        self.takeovers += 1
        self.problems.report("take-over", "the controller does not answer: the guard took over")
        if is_base(self.plant) or (self._nominal and not self._nominal.live):
            self._retire()  # a base brakes by itself
            return
        states = self.states
        elapsed = max(states.time - self._since.time, self.period)
        velocity = np.where(np.isfinite(states.velocity), states.velocity, self._moved() / elapsed)
        self.come_to_rest(velocity * self.plant.jointed)
        self.controller.take_over(np.where(np.isfinite(self._last), self._last, stop))
        self.in_charge, self.at_rest, self._since = True, False, self._sighting()
        self._still = 0
        self._hold()

    def _hold(self) -> None:
        states, references = self.states, self.references
        if self._nominal:
            references.hold(states.time, states.position)
        sample = states.time, states.position, states.velocity, references.sample(states.time)
        nominal = self._nominal.values if self._nominal else None
        self._send_own(self.controller.step(*sample, nominal))
        if abs(states.time - self._since.time) > SETTLING:
            braked = not references.value[1].any()
            still = braked and np.abs(self._moved()).max() < STILL
            self._still = self._still + 1 if still else 0
            self.at_rest = self._still >= STILL_SPELLS
            self._since = self._sighting()
            if braked and not self.plant.carries_load:
                self.halt()

    def _retire(self) -> None:
        self._send_own(self.stop, stop=True)
        self.in_charge, self.stop = False, None

    def _give_way(self) -> None:
        self.in_charge, self.stop = False, None
        self._announce([])

    def _announce(self, command: list[float]) -> None:
        self._announcement.data = command
        self._announcer.publish(self._announcement)

    def _send_own(self, command: Any, stop: bool = False) -> None:
        for form, echoes in zip(self.formats.values(), self._echoes, strict=True):
            echoes.append(command[form.place].tolist())
        self._last[:] = command
        self._announce(command.tolist())
        (self.send_stop if stop else self.send)(command)

    def _on_command(self, form: Format, echoes: deque[list[float]], message: Any) -> None:
        values = list(form.read(message))
        if values in echoes:
            while echoes.popleft() != values:
                pass
            return
        if len(values) == len(self._last[form.place]):
            self._last[form.place] = values
        self._unanswered = 0
        if len(self._announcement.data):
            self._give_way()

    def _on_heartbeat(self, message: Any) -> None:
        if self.in_charge and not len(message.data):
            self._give_way()
        self.stop = np.array(message.data) if len(message.data) == len(self.joints) else None

    def _on_question(self, message: Any) -> None:
        if message.data != self._announcement.layout.data_offset:
            self._announcement.layout.data_offset, self._unanswered = message.data, 0
        self._announcer.publish(self._announcement)

    def _sighting(self) -> _Sighting:
        return _Sighting(time.monotonic(), self.states.time, self.states.position.copy())

    def _moved(self) -> np.ndarray:
        moved = self.states.position - self._since.position
        return moved - self.references.limits.whole_turns(moved)
