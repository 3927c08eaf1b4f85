"""Units as logs and users spell them, and the conversion of samples to SI."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amn_control.experiments.logs.samples import Samples
from amn_control.experiments.logs.table import QUANTITIES, Column, ContentError, LogError

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}
SI = {"rad": 1.0, "deg": math.pi / 180, "rev": math.tau, "rpm": math.tau / 60, "mm": 1e-3}
SI |= {"m": 1.0, "cm": 1e-2, "mrad": 1e-3, "nm": 1.0, "mnm": 1e-3}  # the last two are N m and mN m
_SPELLINGS = {"sec": "s", "secs": "s", "seconds": "s", "msec": "ms", "µs": "us", "μs": "us"}
_SPELLINGS |= {"°": "deg", "degree": "deg", "degrees": "deg", "radians": "rad", "turns": "rev"}
_PER_TIME = re.compile(r"/s(ec)?(\^?2|²)?$")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_COUNTS = re.compile(rf"({_NUMBER})/turn(?:@({_NUMBER}))?")
_CHOICES = "rad, deg, rev, rpm, m, mm, counts as in 4096/turn@2048, or a factor to SI"


class Unit(NamedTuple):
    """SI value = scale * (logged value - zero)"""

    scale: float = 1.0
    zero: float = 0.0


def seconds_in(text: str) -> float | None:
    return SECONDS.get(_spelled(text))


def unit_of(text: str) -> Unit | None:
    """The unit of a motion or a command, or None if it is not known."""
    name = _spelled(_PER_TIME.sub("", text.lower()))
    if counts := _COUNTS.fullmatch(name):
        scale, zero = float(counts[1]) and math.tau / float(counts[1]), float(counts[2] or 0)
    else:
        scale, zero = float(name) if re.fullmatch(_NUMBER, name) else SI.get(name, 0.0), 0.0
    return Unit(scale, zero) if scale and math.isfinite(scale + zero) else None


def unit_named(scale: float) -> str:
    """How to spell a measured factor to SI: as the usual unit that it is close to, if any."""
    close = (name for name, known in SI.items() if abs(scale / known - 1) < 0.2)
    return next(close, f"{scale:.3g}")


def check_given_units(units: Mapping[str, str]) -> None:
    for name, text in units.items():
        if name == "time":
            if seconds_in(text) is None:
                raise LogError(f"the unit of time is one of {', '.join(SECONDS)}, not {text!r}")
        elif name.rpartition("/")[2] not in QUANTITIES:
            raise LogError(
                f"a unit is for time, {', '.join(QUANTITIES)} or <joint>/<quantity>, not {name!r}"
            )
        elif unit_of(text) is None:
            raise LogError(f"the unit of {name} is {_CHOICES}; not {text!r}")


def _spelled(text: str) -> str:
    text = text.strip().lower()
    return _SPELLINGS.get(text, text)


class Conversion:
    """The unit of each quantity of each joint: the user's, the file's, or else an inherited one.

    A velocity inherits from its position, an acceleration from its velocity, and a command from
    the quantity named in `commanded`, if any.
    """

    def __init__(
        self,
        joints: Sequence[str],
        columns: Mapping[str, Sequence[Column]],
        given: Mapping[str, str],
        in_file: Mapping[Column, str],
        commanded: str | None,
    ) -> None:
        self.stated: dict[str, np.ndarray] = {}  # per quantity, whether each joint's is
        self._units: dict[str, list[Unit]] = {}
        parents = {"velocity": "position", "acceleration": "velocity", "command": commanded}
        for quantity in QUANTITIES:
            inherited = self._units.get(str(parents.get(quantity)), [Unit()])
            self._units[quantity], stated = [], []
            for k, column in enumerate(columns[quantity]):
                name = f"{joints[k % len(joints)]}/{quantity}"
                text = given.get(name) or given.get(quantity) or in_file.get(column)
                unit = unit_of(text) if text else None
                if text and not unit and quantity == "position":
                    raise ContentError(
                        f"{name} is in {text!r}. For a joint, give --unit position=UNIT with "
                        f"{_CHOICES}. For a loop's measurement, give --interface process"
                    )
                stated.append(unit is not None)
                unit = unit or inherited[k % len(inherited)]
                is_rate = quantity in ("velocity", "acceleration")
                self._units[quantity].append(Unit(unit.scale) if is_rate else unit)
            self.stated[quantity] = np.array(stated, bool)

    def scale(self, quantity: str) -> float:
        """The usual factor to SI."""
        return float(np.median([unit.scale for unit in self._units[quantity]]))

    def converts(self, quantity: str) -> bool:
        return any(unit != Unit() for unit in self._units[quantity])

    def apply(self, samples: Samples) -> Samples:
        for quantity in filter(self.converts, QUANTITIES):
            scale, zero = np.transpose(self._units[quantity])
            setattr(samples, quantity, scale * (getattr(samples, quantity) - zero))
        return samples
