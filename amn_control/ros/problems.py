"""What went wrong lately. Any thread may report; the executor logs and publishes."""

import re
import time
from typing import Any, NamedTuple

SHOWN_FOR = 5.0  # s
LONGEST = 400  # characters


class _Problem(NamedTuple):
    text: str
    until: float


class Problems:
    def __init__(self, logger: Any) -> None:
        self.news = False  # a subject has come up since `current`
        self._logger = logger
        self._recent: dict[str, _Problem] = {}
        self._logged: set[str] = set()

    def report(self, subject: str, text: str) -> None:
        """Show a warning for a few seconds, in place of any earlier one on the same subject.

        Subjects must be few, so that a flood of faults is one line.
        """
        now, earlier = time.monotonic(), self._recent.get(subject)
        self._recent[subject] = _Problem(text[:LONGEST], now + SHOWN_FOR)
        self.news |= not earlier or now > earlier.until

    def current(self) -> list[str]:
        """Return the warnings in force. Log those that are new in more than their figures."""
        now, self.news = time.monotonic(), False
        shown = [problem.text for problem in self._recent.copy().values() if now < problem.until]
        kinds = {re.sub(r"[-+\d.e]*\d", "", text): text for text in shown}
        for kind in kinds.keys() - self._logged:
            self._logger.warning(kinds[kind])
        self._logged = set(kinds)
        return shown
