"""Jobs beside another controller: correcting its commands, or only learning from them."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any, override

import numpy as np

from amn_control.control.references.setpoint import Setpoint
from amn_control.control.references.stream import Stream
from amn_control.control.settings.parameter import ParameterError
from amn_control.ros.jobs.setpoint import SetpointJob
from amn_control.ros.messages.formats import ControllerStateFormat
from amn_control.ros.nominal import Nominal

PASSIVE_TIMEOUT = 0.5  # s, as in the replay of a log
IN_STEP = 3  # states in a row that the other controller must answer, for us to wait for it


class RelayJob(SetpointJob):
    """An arm or a loop in the modes `correct` and `passive`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._commanded = Setpoint(len(self.joints))
        self._told: np.ndarray | None = None  # the reference that the other controller follows
        self._earlier: tuple[Any, ...] | None = None
        self._stepped_at = 0.0
        self._in_step = 0
        self._answered = self._waiting = False

    @override
    def connect(self) -> None:
        super().connect()
        self.nominal = Nominal(self, self.on_nominal)
        self._check_wiring(self.settings["mode"])
        self._enter_mode()

    @override
    def change(self, changes: dict[str, Any]) -> None:
        mode: str = self.settings["mode"]
        self._check_wiring(changes.get("mode", mode))
        super().change(changes)
        if self.settings["mode"] != mode:
            self.halt()
            self._enter_mode()
            if self.passive:
                self.guard.release()

    @override
    def step(self) -> None:
        if self.nominal.just_stopped():
            self._told = None
            self.halt()
        if not self.active:
            return
        if self.passive:
            self._observe()
        elif self.plant.torque:
            self._answer_in_step()
        else:
            self._answer_now()

    @override
    def on_stall(self, seconds: float) -> None:
        if self.passive:
            self.guard.on_stall()
        else:
            super().on_stall(seconds)

    @override
    def driven(self) -> bool:
        """Whatever the other controller is after, it will go on when it can."""
        return self.nominal.live

    @override
    def reference(self) -> np.ndarray:
        """Return what the other controller is after, as far as that is known."""
        states = self.states
        if self._told is not None:
            return self._told
        if self._streamed():
            return super().reference()
        self.references.hold(states.time, states.position)
        if self.plant.sets_speed:
            self.references.value[1:] = self._commanded.sample(states.time)[:2]
        return self.references.value

    @override
    def complaints(self) -> Iterator[str]:
        yield from super().complaints()
        blind = self.plant.carries_load and self._told is None and not self._streamed()
        if self.active and not self.nominal.live:
            yield f"no commands on {self.nominal.topic}"
        elif self.commanding and blind:
            yield (
                "only the load at rest is corrected: publish the other controller's reference on "
                f"{self.settings['topics.reference']}"
            )

    def on_nominal(self, message: Any) -> None:
        form, values = self.nominal.format, self.nominal.values
        if self.passive:
            return
        if isinstance(form, ControllerStateFormat):
            told = form.reference(message)
            self._told = np.nan_to_num(told) if np.isfinite(told[0]).all() else None
        if self.plant.sets_pose:
            self.references.stream(0.0, values)
        elif self.plant.sets_speed:
            self._commanded.push(self.states.time, values)
        self._answered |= perf_counter() - self._stepped_at < self.period / 2
        self._answer_if_waiting()

    def _streamed(self) -> bool:
        return bool(self.setpoint) or isinstance(self.references.current, Stream)

    def _enter_mode(self) -> None:
        self.passive = self.loop.strict_order = self.settings["mode"] == "passive"
        self._earlier = self.standing = None
        timeout = self.settings["timeouts.nominal"]
        self.nominal.timeout = max(timeout, PASSIVE_TIMEOUT) if self.passive else timeout
        # Learning wants every state, however late.
        patience = np.inf if self.passive else self.settings["timeouts.guard"]
        self.allowed_backlog = self.usual_backlog = patience / self.period

    def _check_wiring(self, mode: str) -> None:
        if mode != "passive" and self.nominal.topic in self.formats:
            raise ParameterError(
                f"topics.nominal and topics.command are both {self.nominal.topic}, so correcting "
                "would read its own commands: give the other controller a topic of its own"
            )

    def _observe(self) -> None:
        """Learn from the previous state, whose answer has arrived by now."""
        started, states, nominal = perf_counter(), self.states, self.nominal
        if self._earlier:
            command = nominal.values if nominal.live else nominal.values * np.nan
            time, position, velocity, extra = self._earlier
            self.controller.observe(time, position, velocity, command, extra)
        extra = None if self.extra is None else self.extra.copy()
        self._earlier = (states.time, states.position.copy(), states.velocity.copy(), extra)
        self.account(started)

    def _answer_now(self) -> None:
        if self.nominal.live:
            self.answer(self.nominal.values)

    def _answer_in_step(self) -> None:
        """Wait for a controller that answers each state, so as not to add delay to its loop."""
        self._in_step = self._in_step + 1 if self._answered else 0
        self._answered, self._stepped_at = False, perf_counter()
        self._waiting = self._in_step >= IN_STEP
        if self._waiting:
            self.loop.set_alarm(self.period / 2, self._answer_if_waiting)
        else:
            self._answer_now()

    def _answer_if_waiting(self) -> None:
        if self._waiting and self.active and not self.passive:
            self._answer_now()
        self._waiting = False
