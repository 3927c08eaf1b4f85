"""What the controller's jobs share: one step from a sample to a command, and when there is none.

A fault at rest lasts as long as its cause. A fault in motion, or one that may have moved the
plant, goes to the controller's stop, which lasts until `resume`.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, override

import numpy as np
from std_msgs.msg import Float64

from amn_control.control.references.source import CLOCK_JUMP
from amn_control.control.settings.schema import changed
from amn_control.ros.guard.link import GuardLink
from amn_control.ros.guard.protocol import GuardStatus, Heartbeat
from amn_control.ros.job import Job
from amn_control.ros.jobs.peers import Peers
from amn_control.ros.jobs.telemetry import TelemetryTopics
from amn_control.ros.loop import RELIABLE, Watchdog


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
        self.commanding = False  # the controller is stepped, and the plant has its commands
        self.learned = False  # since the last save
        self.counts = Counts()
        self.tally: dict[str, Any] = {}  # diagnostic values, which are published when they change
        names = self.settings["model.extra_inputs"]
        self.extra = np.full(len(names), np.nan) if names else None
        self.standing: np.ndarray | None = None  # what the plant was left with, to go on from
        self._refusal = ""  # why the latest state got no first command
        self._sent: np.ndarray | None = None  # the latest command, while commanding
        self._last_time = math.nan
        self._stamps = Watchdog(self.node, 2 * self.watchdog.timeout)  # missing states come first
        self._ticked_time = math.nan
        self._postponed = self._displaced = False

    @override
    def connect(self) -> None:
        super().connect()
        self.guard = GuardLink(self.loop, self.settings, self._on_grant)
        self.peers = Peers(self, self.guard.claim_topic)
        self.loop.closers.append(self.peers.close)
        self.telemetry = TelemetryTopics(self.loop, self.joints, self.settings["telemetry_rate"])
        for index, topic in enumerate(self.settings["model.extra_inputs"]):
            self.loop.subscribe(Float64, topic, partial(self._on_extra, index))
        self.loop.subscribe(Float64, self.settings["topics.payload"], self._on_payload, RELIABLE)

    def change(self, changes: dict[str, Any]) -> None:
        """Apply live parameters, or raise ParameterError and change nothing."""
        before: Mapping[str, Any] = self.controller.settings
        self.controller.set_parameters(changes)
        after = self.controller.settings.items()
        self.settings = changed(self.settings, {k: v for k, v in after if v != before[k]})

    def set_active(self, active: bool) -> None:
        self.active = active
        if not active:
            self.halt()
        elif self.braking_since is None:
            self.standing = None  # anyone may have had the plant since

    def reference(self) -> np.ndarray:
        """Return the reference for the present sample."""
        raise NotImplementedError

    def driven(self) -> bool:
        """Say whether someone is asking for motion."""
        return self.references.driven

    # Stops and faults

    def stop(self, reason: str) -> None:
        """Brake and hold until `resume`."""
        self.controller.stop(reason)
        self.references.hold(self.references.time, self.references.value[0])

    def resume(self) -> None:
        """End the stop where the plant is, or raise ValueError with what stands against it."""
        if not self.controller.stopped:
            return
        if faults := list(self.faults()):
            raise ValueError(f"still stopped: {'; '.join(faults)}")
        if self.peers.rival():
            raise ValueError(f"still stopped: {self._rivalry()}")
        self.controller.resume()
        self._displaced = False
        if self.commanding:
            self.start_here()

    def faults(self) -> Iterator[str]:
        """Name what keeps the plant from being controlled just now."""
        if self.lost:
            yield self._missing_states()
        if self._refusal:
            yield self._refusal
        if self.active and self.settings["mode"] != "passive" and self.peers.surveyed:
            if self.settings["guard.required"] and not self.guard.present:
                yield "no guard is watching: start amn_guard, or set guard.required to false"
            if self.peers.unheard:
                yield self._unheard()

    def complaints(self) -> Iterator[str]:
        """Name the inputs that are missing, other than states."""
        if self.settings["use_sim_time"] and not self.node.seconds():
            yield "use_sim_time is set, and without /clock nothing can time out"
        for index, topic in enumerate(self.settings["model.extra_inputs"]):
            if self.extra is not None and not math.isfinite(self.extra[index]):
                yield f"no finite value on {topic}"

    @override
    def halt(self) -> None:
        self.references.hold(self.references.time, self.references.value[0])
        spoken = self._fall_silent()
        if not spoken or self.guard.may_be_in_charge():
            return
        self.standing = self.stop_command()
        if self.guard.present and not self.lost:  # feedback brakes better than a model
            self.send_stop(self.standing)
        else:
            self.brake_blindly()
        if self.plant.carries_load:
            self.guard.beat(Heartbeat(self.standing, self.standing, leaving=True))
        else:
            self.guard.release()

    @override
    def on_lost(self) -> None:
        self._interrupt(self._missing_states())
        self.halt()

    @override
    def on_stall(self, seconds: float) -> None:
        super().on_stall(seconds)
        self.guard.on_stall()
        self._ticked_time = math.nan

    @override
    def tick(self) -> None:
        super().tick()
        if self.guard.just_died() and self.commanding and self.settings["guard.required"]:
            self.stop("the guard died")
        self._stamps.fed, self._ticked_time = (
            self.states.time != self._ticked_time,
            self.states.time,
        )
        if self._stamps.expired():
            self._interrupt("the states' stamps stood still")
        if self.peers.unheard and self.commanding:
            self._interrupt(self._unheard())
            self.halt()
        self._retry()

    # Stepping

    @override
    def step(self) -> None:
        if self.active:
            self.answer()

    def answer(self, nominal: np.ndarray | None = None) -> None:
        started, states, guard, controller = (
            perf_counter(),
            self.states,
            self.guard,
            self.controller,
        )
        self._postponed = not ((self.commanding or self._may_begin()) and guard.allows(started))
        if self._postponed or ((self.peers.listening or self._displaced) and self._gives_way()):
            return
        elapsed = states.time - self._last_time
        if states.replaced or not -CLOCK_JUMP < elapsed <= self.watchdog.timeout:
            self._catch_up(elapsed)
        elif states.repeated and self._sent is not None:  # as by a simulator that is paused
            self._publish(self._sent)
            return
        try:
            command = controller.command(
                states.time, states.position, states.velocity, self.reference(), nominal, self.extra
            )
        except ValueError as error:
            if controller.stop_command() is not None:
                raise
            self._fall_silent()
            self._refusal = str(error)  # no safe first command yet
            return
        # A servo needs no command to stay, and would rush to a pose that a relay made up.
        if not (states.doubtful and self.plant.sets_pose) or self.driven():
            self._publish(command)
        if not self._postponed:
            controller.learn()
            self.account(started)

    @override
    def send(self, command: np.ndarray) -> None:
        if self.peers.listening:
            self.peers.sent(command)
        super().send(command)

    def account(self, started: float) -> None:
        """Finish a step that began at this `perf_counter` time."""
        time, counts = self.states.time, self.counts
        self.learned |= self.settings["learning.enabled"]
        if self.telemetry.heard:
            self.telemetry.publish(time, self.controller)
        if time - self._last_time > 1.75 * self.period:
            counts.missed += round((time - self._last_time) / self.period) - 1
        if not -CLOCK_JUMP < time - self._last_time < 0:  # a late stamp sets no clock back
            self._last_time = time
        spent = perf_counter() - started
        counts.steps += 1
        counts.busy += spent
        counts.longest = max(counts.longest, spent)

    def start_here(self, moving: bool = True) -> None:
        """Make the reference come to rest from the measured state."""
        states = self.states
        self.references.settle(states.time, states.position, states.velocity * moving)

    def _publish(self, command: np.ndarray) -> None:
        now, guard = perf_counter(), self.guard
        self._postponed = not guard.allows(now)
        if self._postponed:
            return
        (self.send_stop if self.controller.stopped else self.send)(command)
        self._sent, guard.lease_end = command, now + guard.lease
        if now >= guard.next_beat and guard.present:
            guard.beat(self._heartbeat())

    def _heartbeat(self) -> Heartbeat:
        resting = self.stop_command()
        if not self.plant.torque:
            return Heartbeat(resting, resting)
        seconds = self.braking_time()  # the deceleration is constant, so one command serves
        return Heartbeat(resting, self.stop_command(seconds / 2), seconds)

    def _may_begin(self) -> bool:
        guarded = self.guard.present or not self.settings["guard.required"]
        return guarded and self.peers.surveyed and not self.peers.unheard

    def _catch_up(self, elapsed: float) -> None:
        """Go on from the command that the plant has, and from where the plant is now."""
        states = self.states
        if states.replaced:
            self._interrupt("the joint states came from a relay, and not from the driver")
            self.standing = states.position.copy() if self.plant.sets_pose else self._sent
        elif self.commanding:
            self._interrupt(f"the states' stamps jumped by {elapsed:.3g} s")
        self.end_braking()
        if self.standing is not None:
            self.controller.take_over(self.standing)
        self.start_here(not states.replaced and (self.commanding or self.standing is not None))
        self.commanding, states.replaced, self._refusal = True, False, ""
        self.guard.next_beat, self.standing, self._last_time = -math.inf, None, states.time

    def _fall_silent(self) -> bool:
        """Say whether the plant has one of our steps as its command."""
        spoken, self._sent = self._sent is not None, None
        self.commanding, self._postponed, self._last_time = False, False, math.nan
        return spoken

    def _interrupt(self, reason: str) -> None:
        if self.commanding and self.driven():
            self.stop(reason)

    def _gives_way(self) -> bool:
        """Never fight a second controller. A load is held again when that lets go of it."""
        if self.peers.rival():
            self._displaced = True
            self.stop(self._rivalry())
        ours = self.commanding or self.standing is not None
        holds = self.plant.carries_load and ours and not self.peers.rival_in_control()
        if not self._displaced or holds:
            return False
        if self._fall_silent():
            self.standing = self.stop_command()
            self.send_stop(self.standing)
            self.guard.release()
        if not self.plant.carries_load:
            self.standing = self.states.position.copy() * self.plant.sets_pose
        return True

    def _on_grant(self, status: GuardStatus, interrupted: bool) -> None:
        if status.rescued:
            self.stop("the controller fell silent, and the guard had taken over")
        if len(status.command) == len(self.joints):
            self._fall_silent()
            self.peers.forget()
            self.braking_since, self.standing = None, np.array(status.command)
        self._postponed = not interrupted  # or the state that waits has had the guard's answer
        self._retry()

    def _retry(self) -> None:
        postponed, self._postponed = self._postponed, False
        if postponed and not self.lost:
            self.step()

    def _missing_states(self) -> str:
        topic, joints = self.settings["topics.state"], ", ".join(self.states.missing())
        if np.isnan(self.states.position).any():
            return f"no state yet for {joints} on {topic}"
        return f"states {'froze' if self.states.repeated else 'stopped'} for {joints} on {topic}"

    def _unheard(self) -> str:
        return f"no driver subscribes to {', '.join(self.peers.unheard)}"

    def _rivalry(self) -> str:
        return f"a second controller publishes on {', '.join(self.formats)}"

    def _on_extra(self, index: int, message: Any) -> None:
        if self.extra is not None:
            self.extra[index] = message.data

    def _on_payload(self, message: Any) -> None:
        try:
            self.controller.set_payload(message.data)
        except ValueError as error:
            self.problems.report("payload", f"rejected a payload: {error}")
