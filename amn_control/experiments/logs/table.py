"""What every kind of log file offers: a table with one row per message and NaN in empty cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np

BLOCK_ROWS = 16384
MEASURED = ("position", "velocity", "acceleration", "effort")
QUANTITIES = (*MEASURED, "command")

type Kind = Literal[
    "plain",
    "joint_state",
    "controller_state",
    "array",
    "scalar",
    "odometry",
    "twist",
    "twist_stamped",
]


class LogError(ValueError):
    """A log cannot be read, or holds nothing to learn from."""

    def __init__(self, message: str, options_to_try: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.options_to_try = options_to_try  # of the command line


class ContentError(LogError):
    """A fault in what a log holds, from code that does not know the file's name."""


class Column(NamedTuple):
    """One series. In a message without names, `joint` is the index as text.

    `quantity` is one of MEASURED, "command", "output/<interface>" for a controller's output,
    or, with no joint, "stamp" and "nanosec", which add up to the header's stamp.
    """

    topic: str
    joint: str
    quantity: str


ARRIVAL = Column("", "", "time")


@dataclass
class Topic:
    """A topic's series. A CSV file in the plain layout is one topic of kind "plain"."""

    kind: Kind
    series: dict[str, list[str]] = field(default_factory=dict)  # quantity -> joints
    numbered: bool = False  # its joints' names are made up from their places

    def add(self, quantity: str, joints: Sequence[str]) -> None:
        if joints:
            self.series[quantity] = list(dict.fromkeys([*self.series.get(quantity, ()), *joints]))


class Source(Protocol):
    topics: dict[str, Topic]
    units: dict[Column, str]  # as far as they are stated; times come in seconds all the same
    interface: str | None  # where the format tells
    notes: list[str]

    def blocks(self, columns: Sequence[Column]) -> Iterator[np.ndarray]:
        """The table in order of arrival. A column that the file lacks is all NaN."""

    def count(self, column: Column) -> int:
        """About how many rows carry this column."""

    def close(self) -> None: ...


def spelled_as(name: str, known: Sequence[str]) -> str:
    """The one known name that differs from this at most in letter case, or else the name."""
    alike = {other for other in known if other.casefold() == name.casefold()}
    return alike.pop() if len(alike) == 1 else name
