"""Another controller's commands."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from amn_control.ros.job import Job
from amn_control.ros.wiring import nominal_format


class Nominal:
    """`values` holds the latest usable command, and `live` says whether they keep coming."""

    def __init__(self, job: Job, on_command: Callable[[Any], None] = lambda message: None) -> None:
        self.topic = job.settings["topics.nominal"]
        self.format = nominal_format(job.settings)
        self.values = np.full(len(job.joints), np.nan)
        self.live = False
        self.timeout = job.settings["timeouts.nominal"]
        self._arrived = self._state_time = -math.inf
        self._job, self._on_command = job, on_command
        job.loop.subscribe(self.format.kind, self.topic, self._on_message)

    def just_stopped(self) -> bool:
        """Update `live`. Call this for every state: their stamps are the clock."""
        now, was_live = self._job.states.time, self.live
        if self._arrived > -math.inf:
            # One that came before a gap in the states may be from long ago.
            if time.monotonic() - self._arrived < self.timeout:
                self._state_time = now
            self._arrived = -math.inf
        self.live = abs(now - self._state_time) < self.timeout
        return was_live and not self.live

    def _on_message(self, message: Any) -> None:
        values = self.format.read(message)
        if len(values) == len(self.values) and math.isfinite(sum(values)):
            self.values[:] = values
            self._arrived = time.monotonic()
            self._on_command(message)
        else:
            self._job.problems.report(
                "nominal",
                f"ignoring the command {list(values)!s:.200} on {self.topic}: it needs one finite "
                f"{self._job.settings['command_interface']} value for each of {self._job.joints}",
            )
