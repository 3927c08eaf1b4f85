"""The controller that the node, the simulator and replay all call."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from amn_control.bases.rigid_body import RigidBody
from amn_control.checks import finite, numbers, positive, whole
from amn_control.control.adapt.delay import set_delay
from amn_control.control.loop import (
    CHORE,
    COMMAND,
    LEARN,
    NO_COMMAND,
    OBSERVE,
    STOP,
    run,
)
from amn_control.control.model import Model
from amn_control.control.network.design import (
    described_body,
    limits_of,
)
from amn_control.control.network.state import Chore
from amn_control.control.preparation import ROWS, Prepared, Workshop
from amn_control.control.settings.schema import Settings, validate, validate_changes
from amn_control.control.snapshot import snapshot_of
from amn_control.control.status import Status, Telemetry, cause_of_stop, status_of
from amn_control.control.step.halt import end_stop, request_stop
from amn_control.control.step.maths import LARGEST
from amn_control.control.step.payload import HEAVIEST_ANNOUNCED, announce
from amn_control.control.step.setup import apply_live, new_state
from amn_control.jit.boxes import INTEGER, NUMBER, by_address
from amn_control.jit.records import column


class Controller:
    """A PID plus the plant's inverse, learned while it runs. One thread may step it at a time.

    Arrays are in the order of `joints`. A velocity may be None or hold NaN, and is then
    estimated. A sample that cannot be right is dropped, and the last command is repeated.
    """

    def __init__(self, settings: Settings, body: RigidBody | None = None) -> None:
        """`body` replaces the rigid-body term that `robot_description` would give."""
        self.settings, self.joints = settings, settings["joints"]
        self.limits = limits_of(settings)
        state = self._state = new_state(settings, self.limits)
        self._workshop = Workshop(settings, body or described_body(settings), state)
        self._position = column(state.given, lambda given: given.position)
        self._velocity = column(state.given, lambda given: given.velocity)
        self._given_command = column(state.given, lambda given: given.command)
        self._low = column(state.joints, lambda joint: joint.limits.low)
        self._high = column(state.joints, lambda joint: joint.limits.high)
        self._cause, self._reason = column(state.loop, lambda loop: loop.halt.cause), ""
        self.telemetry = Telemetry(
            column(state.joints, lambda joint: joint.target.error),
            column(state.joints, lambda joint: joint.pid.feedback),
            column(state.joints, lambda joint: joint.gate.correction),
            column(state.joints, lambda joint: joint.prediction.error),
        )

        path = settings["model.path"]
        if path and Path(path).expanduser().exists():
            self.install(self.prepare(Model.load(path), f"model file {path}"))
        else:
            self.install(self.prepare())
        # Compile all that the loop and its diagnostics call. This entry skips numba's dispatch.
        self._run = by_address(run, self._prepared.box, INTEGER, NUMBER, INTEGER)
        self.status()

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any]) -> "Controller":
        """Build from the node's dotted parameter names. Raises ParameterError or ModelError."""
        return cls(validate(parameters))

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Change live parameters: all of them, or none."""
        settings = validate_changes(self.settings, changes)
        apply_live(self._state, settings)
        self.settings = settings

    def step(
        self,
        time: float,
        position: ArrayLike,
        velocity: ArrayLike | None,
        reference: ArrayLike,
        nominal: ArrayLike | None = None,
        extra: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return the command, and learn. `reference` is (3, joints): q, qd and qdd.

        `nominal` is the other controller's command, in the mode `correct`. In the mode `track`,
        the nominal command comes from the reference.
        """
        _fill(self._state.reference, reference, "reference")
        return self._act(COMMAND | LEARN, time, position, velocity, nominal, extra)

    def command(
        self,
        time: float,
        position: ArrayLike,
        velocity: ArrayLike | None,
        reference: ArrayLike,
        nominal: ArrayLike | None = None,
        extra: ArrayLike | None = None,
    ) -> np.ndarray:
        """`step` without the learning, which `learn` does once the command is sent."""
        _fill(self._state.reference, reference, "reference")
        return self._act(COMMAND, time, position, velocity, nominal, extra)

    def learn(self) -> None:
        if self._run(self._address, LEARN, 0.0, 0) & CHORE:
            self._do_chore()

    def observe(
        self,
        time: float,
        position: ArrayLike,
        velocity: ArrayLike | None,
        command: ArrayLike,
        extra: ArrayLike | None = None,
    ) -> None:
        """Learn from a state and the command that another controller answered it with."""
        self._act(OBSERVE | LEARN, time, position, velocity, command, extra)

    def observe_many(
        self,
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None,
        commands: ArrayLike,
        extras: ArrayLike | None = None,
    ) -> np.ndarray:
        """`observe` on each row. Return each row's latest a priori errors, or NaN for none."""
        times = numbers("times", times).reshape(-1, 1)
        columns, count = [times], len(self.joints)
        given = {"positions": positions, "velocities": velocities, "commands": commands}
        for name, table in (given | {"extras": extras}).items():
            columns.append(
                np.empty((len(times), count if name in given else len(self._state.extra)))
            )
            _fill(columns[-1], table, name)
        errors, done = np.empty((len(times), count)), 0
        while done < len(times):
            if self._prepared.awaits_pose:  # one at a time, until a pose is usable
                time, position, velocity, command, extra = (part[done] for part in columns)
                self.observe(time.item(), position, velocity, command, extra)
                errors[done], done = np.nan, done + 1
                continue
            parts, rows = self._prepared.parts, min(ROWS, len(times) - done)
            np.concatenate([c[done : done + rows] for c in columns], axis=1, out=parts.rows[:rows])
            used = self._run(self._address, OBSERVE | LEARN, 0.0, rows)
            errors[done : done + used], done = parts.errors[:used], done + used
            self.learn()
        return errors

    def _act(
        self, actions: int, time: float, position: Any, velocity: Any, command: Any, extra: Any
    ) -> np.ndarray:
        _fill(self._position, position, "position")
        _fill(self._velocity, velocity, "velocity")
        if command is not None or self._beside:
            _fill(self._given_command, command, "the command")
        if extra is not None:
            _fill(self._state.extra, extra, "extra")
        if self._prepared.awaits_pose and (np.abs(self._position) < 1e6).all():
            self.install(self._workshop.new(self._position))
        report = self._run(self._address, actions, float(time), 0)
        if report & NO_COMMAND:
            raise ValueError(
                f"there is no pose to hold: {self.joints} are at {self._position}, and must be "
                f"within {self._low} and {self._high}"
            )
        if report & CHORE:
            self._do_chore()
        return self._state.out.copy()

    def stop(self, reason: str = "stopped by request") -> None:
        """Brake and hold, whatever the reference, until `resume`. The first reason stays."""
        if not self.stopped:
            request_stop(self._state.loop[0])
            self._reason = reason or "stopped by request"

    @property
    def stopped(self) -> str:
        """Why the controller has stopped, or "" while it runs."""
        if not self._cause[0]:
            return ""
        self._reason = self._reason or cause_of_stop(self.settings, self._state)
        return self._reason

    def resume(self) -> None:
        """End a stop. The joints glide to the next reference, if that is elsewhere."""
        if self.stopped:
            end_stop(self._state)
            self._reason = ""
            if self._state.loop[0].duty.commanding:
                self.take_over(self._state.out)

    @property
    def braking_time(self) -> float:
        """The seconds from which `stop_command(after)` no longer changes."""
        self.stop_command()
        return float(self._state.loop[0].duty.braking_time)

    def stop_command(self, after: float = math.inf) -> np.ndarray | None:
        """What to send once states have been missing for `after` seconds; None before any state.

        The default is what can stay on the plant: support, a servo's command, or no motion.
        """
        if not self._state.loop[0].clock.accepted:
            return None
        latest = self._state.out.copy()
        self._run(self._address, STOP, float(after), 0)
        stop, self._state.out[:] = self._state.out.copy(), latest
        return stop

    def take_over(self, command: ArrayLike) -> None:
        """Go on from this command, which the plant now holds, without a bump."""
        held = np.empty(len(self.joints))
        _fill(held, command, "the command")
        if (np.abs(held) < LARGEST).all():
            self._state.out[:] = held.clip(self._low, self._high)
            column(self._state.joints, lambda joint: joint.pid.command)[:] = self._state.out
            duty = self._state.loop[0].duty
            duty.taking_over, duty.commanding = True, False

    def set_payload(self, mass: float, centre: ArrayLike | None = None, tool: int = 0) -> None:
        """Announce the mass, in kg, that the tool takes up from now on; 0 when it lets go.

        `centre` is in m, in the last joint's frame. `tool` counts a branched robot's last links.
        """
        tools = self._prepared.parts.network.wiring.tools
        if not len(tools):
            raise ValueError("a payload needs a model that was made with a robot_description")
        heaviest = HEAVIEST_ANNOUNCED * tools[whole("tool", tool, 0, len(tools) - 1)].limit
        mass = positive("mass", mass, or_zero=True, below=heaviest)
        announce(tools[tool], mass, None if centre is None else finite("centre", centre, 3))

    def status(self) -> Status:
        parts = self._prepared.parts
        return status_of(
            self.settings,
            parts.state,
            parts.network,
            self._prepared.model.learner,
            self.stopped,
            self._prepared.arrangement.found(),
        )

    def snapshot(self, reuse: Model | None = None) -> Model:
        """A copy of the model as it is now, which any thread may save.

        Overwriting an earlier snapshot, `reuse`, is quicker than filling fresh memory.
        """
        model, _, parts, *_ = self._prepared
        return snapshot_of(model, parts.state, parts.network, reuse)

    def load(self, model: Model) -> None:
        self.install(self.prepare(model))

    def reset(self) -> None:
        self.install(self.prepare())

    def prepare(self, model: Model | None = None, name: str = "the model") -> Prepared:
        """Do the slow part of `load`, or of `reset` without a model. Any thread may call it."""
        pose = column(self._state.joints, lambda joint: joint.sensed.position)
        seen = pose if self._state.loop[0].clock.accepted else None
        return self._workshop.saved(model, name, seen) if model else self._workshop.new(seen)

    def install(self, prepared: Prepared) -> None:
        """Swap the model in. The correction fades from the old one to the new."""
        self._prepared, self._address, loop = prepared, prepared.address, self._state.loop[0]
        joints, outputs = self._state.joints, prepared.parts.network.outputs
        if not loop.setup.fixed_delay:
            set_delay(loop, prepared.model.delay)
        peaks = column(joints, lambda joint: joint.gate.peak)
        np.maximum(peaks, column(outputs, lambda output: output.place.peak), out=peaks)
        self._beside = bool(loop.setup.beside)

    def _do_chore(self) -> None:
        network = self._prepared.parts.network
        chore, network.own[0].chore = network.own[0].chore, Chore.NOTHING
        if chore == Chore.SORT:
            self._prepared.arrangement.sort()
        else:
            self.install(self._workshop.surveyed(network))


def _fill(buffer: np.ndarray, value: Any, name: str) -> None:
    """Copy a caller's array into the loop's own. None, or an empty array, is all unknown."""
    if type(value) is not np.ndarray or value.shape != buffer.shape:
        value = np.empty(0) if value is None else numbers(name, value)
        if value.size == 0:
            value = np.nan
        elif value.shape != buffer.shape:
            raise ValueError(f"{name} must have shape {buffer.shape}, not {value.shape}")
    buffer[...] = value
