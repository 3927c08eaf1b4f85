"""Tells a node's own commands, heard back on their topic, from anyone else's."""

from collections import deque
from typing import Any

import numpy as np

from amn_control.ros.messages.formats import Format


class Echoes:
    """Jazzy's rclpy does not say who published a message, so they are told apart by value."""

    def __init__(self, form: Format) -> None:
        self.format = form
        self._due: deque[list[float]] = deque(maxlen=1000)

    def expect(self, command: np.ndarray) -> None:
        self._due.append(command[self.format.place].tolist())

    def foreign(self, message: Any) -> list[float] | None:
        """Return a message's values, or None if it is an echo."""
        values = list(self.format.read(message))
        if values not in self._due:
            return values
        while self._due.popleft() != values:  # these were lost
            pass
        return None
