"""What went wrong lately. Any thread may report; the executor logs and publishes."""

import time
from typing import Any

SHOWN_FOR = 5.0  # s


class Problems:
    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._recent: dict[str, tuple[str, float]] = {}
        self._logged: set[str] = set()

    def report(self, subject: str, text: str) -> None:
        """Show a warning for a few seconds, in place of any earlier one on the same subject."""
        self._recent[subject] = (text, time.monotonic() + SHOWN_FOR)

    def current(self) -> list[str]:
        """Return the warnings in force, and log those that are new."""
        now = time.monotonic()
        shown = {key: text for key, (text, end) in self._recent.copy().items() if now < end}
        for subject in shown.keys() - self._logged:
            self._logger.warning(shown[subject])
        self._logged = set(shown)
        return list(shown.values())
