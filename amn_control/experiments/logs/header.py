"""What the names of a table's columns mean, and reading a table by them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.table import (
    ARRIVAL,
    QUANTITIES,
    Column,
    ContentError,
    Kind,
    Topic,
    spelled_as,
)
from amn_control.experiments.logs.units import SECONDS, seconds_in, unit_of

_BRACKETED = re.compile(r"(.*?)\s*[(\[](?!\d+\])([^()\[\]]+)[)\]]", re.S)
_TIME = re.compile(r"(?:[_%]*time|t|timestamp|stamp)(?:[ _]*(s|sec|ms|us|ns))?", re.I)
_SERIES = re.compile(rf"(.+?)\s*/\s*({'|'.join(QUANTITIES)}|measurement)", re.I | re.S)
_STAMP = re.compile(r"(.+?)(?:/header)+/stamp(?:/sec|/(nanosec|nsec))?", re.I)
_INDEX, _FIELD = r"[\[.](\d+)\]?", r"(effort|position|velocit|acceleration)(?:s|y|ies)?"
_ARRAY = re.compile(rf"(.+?)/(?:data|output/{_FIELD}){_INDEX}", re.I)
_NUMBERED = re.compile(rf"(?:(.+?)/)?{_FIELD}{_INDEX}", re.I)
_POINT = re.compile(r".+/(?:reference|feedback|desired|actual|error)", re.I)
_STATE_TOPIC = re.compile(r"(/(?:.*?/)?\w*joint_(?:state|command)s?)/", re.I)


def clean(cell: str) -> str:
    """A header cell without padding, or the apostrophe that keeps it text in a spreadsheet."""
    return cell.strip().removeprefix("'")


def split_unit(name: str) -> tuple[str, str]:
    """The name and the unit in `Angle (deg)`, `angle_deg` or `time_ms`. The unit may be empty."""
    if bracketed := _BRACKETED.fullmatch(name):
        return bracketed[1], bracketed[2]
    if time := _TIME.fullmatch(name):
        return "time", time[1] or "ns" * name.startswith("%")  # as rostopic writes it
    stem, _, last = name.rpartition("_")
    known = len(last) > 1 and last.isalpha() and (unit_of(last) or seconds_in(last))
    return (stem, last) if stem and known else (name, "")


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(split_unit(name)[0]))


def is_series(name: str) -> bool:
    return bool(_SERIES.fullmatch(split_unit(name)[0]) or _NUMBERED.fullmatch(name))


class Header:
    """Which cell holds each column, and in what unit."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names  # as the file spells them
        self.places: dict[Column, int] = {}
        self.topics: dict[str, Topic] = {}
        self.units: dict[Column, str] = {}

    def add(self, place: int, column: Column, kind: Kind | None = None, unit: str = "") -> None:
        if (first := self.places.setdefault(column, place)) != place:
            raise ContentError(
                f"columns {first + 1} ({self.names[first]!r}) and {place + 1} "
                f"({self.names[place]!r}) mean the same; remove one, or choose with --column"
            )
        if kind:
            self.topics.setdefault(column.topic, Topic(kind)).add(column.quantity, [column.joint])
        if unit:
            self.units[column] = unit

    def read(self, meanings: Sequence[str], options: LogOptions) -> None:
        """Add each cell whose meaning is a name in the plain layout or in PlotJuggler's."""
        stamped = {stamp[1] for name in meanings if (stamp := _STAMP.fullmatch(name))}
        named = {state[1] for name in meanings if (state := _STATE_TOPIC.match(name))}
        prefixes = sorted(stamped | named, key=len, reverse=True)
        series = [found for name in meanings if (found := _SERIES.fullmatch(split_unit(name)[0]))]
        joints = [found[1] for found in series if found[2].lower() == "position"]
        measurement = "velocity" if options.interface == "twist" and not joints else "measurement"
        # PlotJuggler has a row for each message of any topic, where others have one for a sample.
        unnamed = "the given columns" * ("__time" in self.names and bool(options.columns))
        for place, meaning in enumerate(meanings):
            name, unit = split_unit(meaning)
            if is_time(meaning):
                self.add(place, ARRIVAL, unit=unit)
            elif stamp := _STAMP.fullmatch(name):
                self.add(place, Column(stamp[1], "", "nanosec" if stamp[2] else "stamp"))
            elif array := _ARRAY.fullmatch(name):
                quantity = f"output/{_quantity(array[2])}" if array[2] else "command"
                self.add(place, Column(array[1], str(int(array[3])), quantity), "array")
            elif found := _NUMBERED.fullmatch(name):
                topic = found[1] or ""
                kind: Kind = "controller_state" if _POINT.fullmatch(topic) else "joint_state"
                column = Column(topic, f"joint{int(found[3])}", _quantity(found[2]))
                self.add(place, column, kind if topic else "plain", unit)
                self.topics[topic].numbered = True
            elif found := _SERIES.fullmatch(name):
                joint, quantity = spelled_as(found[1], joints), found[2].lower()
                topic = next((p for p in prefixes if joint.startswith(p + "/")), "")
                quantity = "position" if quantity in ("measurement", measurement) else quantity
                column = Column(topic or unnamed, joint[len(topic) + bool(topic) :], quantity)
                self.add(place, column, "joint_state" if topic else "plain", unit)
        for numbered in (found for found in self.topics.values() if found.numbered):
            for names in numbered.series.values():
                names.sort(key=lambda name: (len(name), name))  # joint9 before joint10


def _quantity(field: str) -> str:
    return field.lower().replace("velocit", "velocity")


class HeadedTable(ABC):
    """A source whose columns have names. A subclass reads the numbers."""

    def __init__(self, header: Header, options: LogOptions) -> None:
        self._header = header
        self.topics, self.units = header.topics, dict(header.units)
        self.notes: list[str] = []
        self.interface: str | None = None
        if "time" in options.units:
            self.units[ARRIVAL] = options.units["time"]
        unit = self.units.get(ARRIVAL, "s")
        if not (seconds := seconds_in(unit)):
            raise ContentError(f"time is in {unit!r}; give --unit time= with {', '.join(SECONDS)}")
        self._seconds = seconds

    def close(self) -> None:  # noqa: B027
        """Nothing stays open between passes."""

    def blocks(self, columns: Sequence[Column]) -> Iterator[np.ndarray]:
        present = [at for at, column in enumerate(columns) if column in self._header.places]
        for numbers in self._numbers([self._header.places[columns[at]] for at in present]):
            table = np.full((len(numbers), len(columns)), np.nan)
            table[:, present] = numbers
            if ARRIVAL in columns:
                table[:, columns.index(ARRIVAL)] *= self._seconds
            yield table

    @abstractmethod
    def _numbers(self, places: list[int]) -> Iterator[np.ndarray]:
        """Blocks of shape (rows, places)."""
