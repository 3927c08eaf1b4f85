"""The controller's side of its agreement with the guard, which `protocol` describes."""

import json
import math
import random
from collections.abc import Callable
from time import perf_counter
from typing import Any

from std_msgs.msg import Float64MultiArray, String, UInt32

from amn_control.control.settings.schema import Settings
from amn_control.ros.guard.protocol import (
    CLAIM,
    HEARTBEAT,
    SETTINGS,
    STATUS,
    GuardStatus,
    Heartbeat,
)
from amn_control.ros.loop import LATCHED, STREAM, Loop

BEAT_PERIOD = 0.02  # s
LEASE = 0.8  # of `timeouts.guard`; the rest is for a command's way to the guard
LONGEST_SILENCE = 0.5  # s without a status, before the guard counts as dead


class GuardLink:
    """Times are `perf_counter`'s. `on_grant` is also told whether the guard was in charge."""

    def __init__(
        self, loop: Loop, settings: Settings, on_grant: Callable[[GuardStatus, bool], None]
    ) -> None:
        self.present = False
        self._in_charge = False  # the guard has taken over, and has not yet given way
        self.lease = LEASE * settings["timeouts.guard"]  # s
        self.lease_end = self.next_beat = -math.inf
        self._loop, self._on_grant = loop, on_grant
        self._settings = loop.publisher(String, "~" + SETTINGS, LATCHED)
        self._heartbeat = loop.publisher(Float64MultiArray, "~" + HEARTBEAT)
        self._beat = Float64MultiArray()
        self._claims = loop.publisher(UInt32, "~" + CLAIM, STREAM)
        self.claim_topic: str = self._claims.topic_name
        loop.subscribe(Float64MultiArray, "~" + STATUS, self._on_status)
        self._number = random.randrange(1, 2**30)  # unlike that of any earlier controller
        self._claiming = self._stalled = False
        self._heard_at = -math.inf

    def share(self, settings: Settings) -> None:
        self._settings.publish(String(data=json.dumps(settings)))

    def allows(self, now: float) -> bool:
        """Say whether the guard is sure to be silent. If not, claim the plant from it."""
        if now < self.lease_end or not self.present:
            return True
        self._claiming = True
        self._claims.publish(UInt32(data=self._number))
        return False

    def beat(self, heartbeat: Heartbeat) -> None:
        self.next_beat = perf_counter() + BEAT_PERIOD
        self._beat.data = heartbeat.data()
        self._heartbeat.publish(self._beat)

    def release(self) -> None:
        self._heartbeat.publish(Float64MultiArray())

    def on_stall(self) -> None:
        """A grant on its way may be out of date, and the silence was not the guard's."""
        self._number += 1
        self._heard_at, self._stalled = perf_counter(), True

    def may_be_in_charge(self) -> bool:
        """After a stall, the news of a take-over may still be on its way."""
        return self._in_charge or (self.present and (self._stalled or self._loop.held_up()))

    def just_died(self) -> bool:
        """Call this on every tick."""
        died = self.present and perf_counter() - self._heard_at > LONGEST_SILENCE
        if died:
            self.present = self._in_charge = False
        return died

    def _on_status(self, message: Any) -> None:
        status = GuardStatus.read(message)
        self.present, self._heard_at = True, perf_counter()
        if status.command and not status.granted:
            self._in_charge, self.lease_end = True, -math.inf
        elif self._claiming and status.granted == self._number:
            self._number += 1
            self._claiming = self._stalled = False
            self.lease_end = self._heard_at + self.lease
            interrupted, self._in_charge = self._in_charge, False
            self._on_grant(status, interrupted)
