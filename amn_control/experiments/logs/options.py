"""What a user may say about a log."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from amn_control.control.plants import INTERFACES, PLANTS
from amn_control.experiments.logs.table import LogError
from amn_control.experiments.logs.units import check_given_units


@dataclass(frozen=True)
class LogOptions:
    """What is None or empty is found from the log."""

    state_topic: str | None = None
    command_topic: str | None = None  # "none" ignores the commands
    # Which joints, in what order. They also name a command array's elements, and numbered states.
    joints: Sequence[str] | None = None
    interface: str | None = None
    rate: float | None = None  # Hz; replaces the log's own times
    # A table's column, by name or number -> "time" or "<joint>/<quantity>".
    columns: Mapping[str, str] = field(default_factory=dict)
    # "time", "<quantity>" or "<joint>/<quantity>" -> the unit that the log has it in.
    units: Mapping[str, str] = field(default_factory=dict)
    # A model's joints, in place of `joints`. They name no numbered states, whose order may differ.
    needed_joints: Sequence[str] | None = None
    urdf: str = ""  # its text; positions far beyond its limits are refused

    def __post_init__(self) -> None:
        if self.interface not in (None, *INTERFACES):
            raise LogError(f"interface is {self.interface!r}; use one of {', '.join(INTERFACES)}")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise LogError(f"rate must be a positive number of Hz, not {self.rate}")
        if self.joints and len(set(self.joints)) < len(self.joints):
            raise LogError(f"a joint is named twice in {', '.join(self.joints)}")
        check_given_units(self.units)

    @property
    def jointed(self) -> bool:
        """A log is an arm's unless the interface says otherwise."""
        return self.interface is None or PLANTS[self.interface].jointed
