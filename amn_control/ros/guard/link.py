"""The controller's side of its agreement with the guard.

`settings` (latched JSON) tells the guard what to watch. `heartbeat` carries the stop command
while the guard is wanted, and is empty once it is not. `command` repeats each of the guard's
commands, and is empty when the plant holds someone else's.

A controller that starts or thaws cannot know what it missed. So it sends a number on `question`,
and commands nothing until that number comes back in a `command`'s `layout.data_offset`.
"""

import json
import math
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray, String, UInt32

from amn_control.control.settings.schema import Settings
from amn_control.ros.loop import LATCHED, STREAM, Loop
from amn_control.ros.messages.formats import ArrayFormat

SETTINGS, HEARTBEAT, QUESTION, COMMAND = (
    f"/guard/{name}" for name in ("settings", "heartbeat", "question", "command")
)
BEAT_PERIOD = 0.02  # s
# Seconds to wait for a reply, since the guard may have died. At the start, discovery comes first.
PATIENCE_AT_START, PATIENCE_AFTER_STALL = 3.0, 0.5
DISCOVERY = 0.7  # s before a guard that has not been seen counts as absent


class GuardLink:
    def __init__(self, loop: Loop, size: int, on_reply: Callable[[], None]) -> None:
        self.command: np.ndarray | None = None  # the guard's, until the controller takes it over
        self.next_beat = 0.0
        self._size, self._format, self._on_reply = size, ArrayFormat(size), on_reply
        self._settings = loop.publisher(String, "~" + SETTINGS, LATCHED)
        self._heartbeat = loop.publisher(Float64MultiArray, "~" + HEARTBEAT)
        self._questions = loop.publisher(UInt32, "~" + QUESTION, STREAM)
        loop.subscribe(Float64MultiArray, "~" + COMMAND, self._on_command)
        self._question = UInt32(data=int.from_bytes(os.urandom(3), "little"))
        self._patience, self._asked_at = 0.0, math.inf
        self._discovered_by = time.monotonic() + DISCOVERY

    def share(self, settings: Settings) -> None:
        self._settings.publish(String(data=json.dumps(settings)))

    def watching(self) -> bool:
        return self._questions.get_subscription_count() > 0

    def ask(self, patience: float) -> None:
        """Have `awaited` put a new question."""
        self._question.data += 1
        self._patience = max(self._patience, patience)
        self._asked_at = math.inf

    def awaited(self) -> bool:
        """Say whether a reply is still due, and if so, ask again."""
        if not self._patience:
            return False
        now = time.monotonic()
        self._asked_at = min(self._asked_at, now)
        absent = now > self._discovered_by and not self.watching()
        if now - self._asked_at > self._patience or absent:
            self._patience = 0.0
            return False
        self._questions.publish(self._question)
        return True

    def beat(self, stop: np.ndarray) -> None:
        self.next_beat = time.perf_counter() + BEAT_PERIOD
        self._heartbeat.publish(self._format.write(stop))

    def release(self) -> None:
        self._heartbeat.publish(Float64MultiArray())

    def _on_command(self, message: Any) -> None:
        self.command = np.array(message.data) if len(message.data) == self._size else None
        if message.layout.data_offset == self._question.data:
            self._patience = 0.0
            self._on_reply()
