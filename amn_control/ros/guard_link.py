"""The controller's side of its agreement with the guard.

`settings` (latched JSON) tells the guard what to watch. `heartbeat` carries the stop command
while the guard is wanted, and is empty once it is not. `command` (latched) is the guard's last
command while it is in charge, and otherwise empty.
"""

import json
import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray, String

from amn_control.control.parameters import Settings
from amn_control.ros.formats import ArrayFormat
from amn_control.ros.loop import LATCHED, Loop

SETTINGS, HEARTBEAT, COMMAND = "/guard/settings", "/guard/heartbeat", "/guard/command"
BEAT_PERIOD = 0.01  # s
GREETING_TIMEOUT = 0.5  # s
LISTENING_TIME = 0.02  # s


class GuardLink:
    def __init__(self, loop: Loop, size: int) -> None:
        self.command: np.ndarray | None = None  # the guard's, until the controller takes it over
        self.next_beat = 0.0
        self._size, self._format = size, ArrayFormat(size)
        self._settings = loop.publisher(String, "~" + SETTINGS, LATCHED)
        self._heartbeat = loop.publisher(Float64MultiArray, "~" + HEARTBEAT)
        self._heard = loop.subscribe(Float64MultiArray, "~" + COMMAND, self._on_command, LATCHED)
        self._greeting_ends = time.monotonic() + GREETING_TIMEOUT

    def share(self, settings: Settings) -> None:
        self._settings.publish(String(data=json.dumps(settings)))

    def watching(self) -> bool:
        return self._heartbeat.get_subscription_count() > 0

    def unheard(self) -> bool:
        """Say whether a guard that may be holding the plant has yet to say so."""
        return time.monotonic() < self._greeting_ends and self._heard.get_publisher_count() > 0

    def listen(self) -> None:
        """After a freeze, let DDS's own threads catch up with what the guard has said."""
        if self._heard.get_publisher_count():
            time.sleep(LISTENING_TIME)

    def beat(self, stop: np.ndarray) -> None:
        self.next_beat = time.perf_counter() + BEAT_PERIOD
        self._heartbeat.publish(self._format.write(stop))

    def release(self) -> None:
        self.next_beat = 0.0
        self._heartbeat.publish(Float64MultiArray())

    def _on_command(self, message: Any) -> None:
        self._greeting_ends = 0.0
        self.command = np.array(message.data) if len(message.data) == self._size else None
