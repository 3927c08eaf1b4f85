"""What the controller's jobs share: one step from a sample to a command, stops and take-overs."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from std_msgs.msg import Float64

from amn_control.control.settings.schema import changed
from amn_control.ros.guard.link import PATIENCE_AFTER_STALL, PATIENCE_AT_START, GuardLink
from amn_control.ros.job import Job
from amn_control.ros.jobs.telemetry import TelemetryTopics


@dataclass
class Counts:
    """Since the last diagnostics message."""

    steps: int = 0
    missed: int = 0
    busy: float = 0.0  # s
    longest: float = 0.0  # s


class ControlJob(Job):
    """Subclasses say where the reference comes from."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.active = False
        self.commanding = False  # the plant's present command is one of our steps
        self.learned = False  # since the last save
        self.refusal = ""  # why the latest state got no first command
        self.counts = Counts()
        names = self.settings["model.extra_inputs"]
        self.extra = np.full(len(names), np.nan) if names else None
        self._stop: np.ndarray | None = None
        self._last_time = math.inf
        self._postponed = False

    def connect(self) -> None:
        super().connect()
        self.guard = GuardLink(self.loop, len(self.joints), self._retry)
        self.telemetry = TelemetryTopics(self.loop, self.joints, self.settings["telemetry_rate"])
        for index, topic in enumerate(self.settings["model.extra_inputs"]):
            self.loop.subscribe(Float64, topic, partial(self._on_extra, index))

    def change(self, changes: dict[str, Any]) -> None:
        """Apply live parameters, or raise ParameterError and change nothing."""
        before: Mapping[str, Any] = self.controller.settings
        self.controller.set_parameters(changes)
        after = self.controller.settings.items()
        self.settings = changed(self.settings, {k: v for k, v in after if v != before[k]})

    def set_active(self, active: bool) -> None:
        self.active, self._stop = active, None
        if active:
            self.guard.ask(PATIENCE_AT_START)
        else:
            self.halt()

    def reference(self) -> np.ndarray:
        """Return the reference for the present sample."""
        raise NotImplementedError

    def complaints(self) -> Iterator[str]:
        """Name the inputs that are missing, other than states."""
        if self.settings["use_sim_time"] and not self.node.seconds():
            yield "use_sim_time is set, and without /clock nothing can time out"
        for index, topic in enumerate(self.settings["model.extra_inputs"]):
            if self.extra is not None and not math.isfinite(self.extra[index]):
                yield f"no finite value on {topic}"

    def step(self) -> None:
        if self.active:
            self.answer()

    def answer(self, nominal: np.ndarray | None = None) -> None:
        started, states, guard = perf_counter(), self.states, self.guard
        self._postponed = guard.awaited()
        if self._postponed:
            return
        gap = states.time - self._last_time > self.watchdog.timeout
        if not self.commanding or guard.command is not None or states.replaced or gap:
            self._resume()
        try:
            command = self.controller.command(
                states.time, states.position, states.velocity, self.reference(), nominal, self.extra
            )
        except ValueError as error:
            if self.controller.stop_command() is not None:
                raise
            self.commanding, self.refusal = False, str(error)  # no safe first command yet
            return
        if self.loop.held_up() and guard.watching():  # it may have taken over just now
            self._postponed = True
            return
        self.send(command)
        if started >= guard.next_beat:
            guard.beat(self.stop_command())
        self.controller.learn()
        self.account(started)

    def account(self, started: float) -> None:
        """Finish a step that began at this `perf_counter` time."""
        time, counts = self.states.time, self.counts
        self.learned |= self.settings["learning.enabled"]
        if self.telemetry.heard:
            self.telemetry.publish(time, self.controller)
        if time - self._last_time > 1.75 * self.period:
            counts.missed += round((time - self._last_time) / self.period) - 1
        self._last_time = time
        spent = perf_counter() - started
        counts.steps += 1
        counts.busy += spent
        counts.longest = max(counts.longest, spent)

    def halt(self) -> None:
        self.references.hold(self.references.time, self.references.value[0])
        self._postponed = False
        if not self.commanding:
            return
        self.commanding, self._last_time = False, math.inf
        if self.guard.command is not None:  # the guard is in charge already
            return
        self._stop = stop = self.stop_command()
        self.send_stop(stop)
        if self.plant.carries_load:
            self.guard.beat(stop)
        else:
            self.guard.release()

    def tick(self) -> None:
        super().tick()
        self._retry()

    def on_stall(self, seconds: float) -> None:
        super().on_stall(seconds)
        self.guard.ask(min(2 * seconds, PATIENCE_AFTER_STALL))

    def _retry(self) -> None:
        """Answer a postponed state, unless the guard did: it may be from long ago."""
        postponed, self._postponed = self._postponed, False
        if postponed and self.guard.command is None:
            self.step()

    def _resume(self) -> None:
        """Go on from the command that the plant has, and from where the plant is now."""
        if self.guard.command is not None:
            self.problems.report("guard", "the guard had taken over; any motion was abandoned")
        elif self.commanding:
            self.problems.report("gap", "the states jumped; any motion was abandoned")
        standing = self._stop if self.guard.command is None else self.guard.command
        if standing is not None:
            self.controller.take_over(standing)
        if self.states.replaced or (standing is None and not self.commanding):
            self.references.hold(self.states.time, self.states.position)
        else:
            self.come_to_rest(self.states.velocity)
        self.commanding, self.states.replaced, self.refusal = True, False, ""
        self.guard.command, self.guard.next_beat, self._stop = None, 0.0, None

    def _on_extra(self, index: int, message: Any) -> None:
        if self.extra is not None:
            self.extra[index] = message.data
