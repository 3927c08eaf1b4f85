"""What the names in a CSV header mean, in the plain layout and in PlotJuggler's."""

import re
from collections.abc import Sequence

from amn_control.experiments.logs.table import (
    ARRIVAL,
    Column,
    ContentError,
    Kind,
    Topic,
    spelled_as,
)

_TIME = re.compile(r"(?:_*time|t|timestamp|stamp)(?:[ _]*[(\[]?(s|sec|ms|us|ns)[)\]]?)?", re.I)
_SECONDS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SERIES = re.compile(r"(.+?)\s*/\s*(position|velocity|acceleration|effort|command)", re.I | re.S)
_STAMP = re.compile(r"(.+?)(?:/header)+/stamp(?:/sec|/(nanosec|nsec))?", re.I)
_ARRAY = re.compile(r"(.+?)/(?:data|output/(effort|position|velocit)(?:s|ies)?)[\[.](\d+)\]?", re.I)
_STATE_TOPIC = re.compile(r"(/(?:.*?/)?\w*joint_(?:state|command)s?)/", re.I)


def clean(cell: str) -> str:
    """A header cell without padding, or the apostrophe that keeps it text in a spreadsheet."""
    return cell.strip().removeprefix("'")


def is_header(cells: Sequence[str]) -> bool:
    return any(_SERIES.fullmatch(clean(cell)) for cell in cells)


class Header:
    """Which cell holds each column. Cells with other names are ignored."""

    def __init__(self, names: Sequence[str]) -> None:
        self.places: dict[Column, int] = {}
        self.topics: dict[str, Topic] = {}
        self.seconds_per_unit = 1.0
        self._names = names
        stamped = {stamp[1] for name in names if (stamp := _STAMP.fullmatch(name))}
        named = {topic[1] for name in names if (topic := _STATE_TOPIC.match(name))}
        self._prefixes = sorted(stamped | named, key=len, reverse=True)
        series = [found for name in names if (found := _SERIES.fullmatch(name))]
        self._joints = [found[1] for found in series if found[2].lower() == "position"]
        for place, name in enumerate(names):
            self._read(place, name)

    def _read(self, place: int, name: str) -> None:
        if time := _TIME.fullmatch(name):
            self.seconds_per_unit = _SECONDS.get((time[1] or "").lower(), 1.0)
            self._add(place, ARRIVAL)
        elif stamp := _STAMP.fullmatch(name):
            self._add(place, Column(stamp[1], "", "nanosec" if stamp[2] else "stamp"))
        elif array := _ARRAY.fullmatch(name):
            interface = (array[2] or "").lower().replace("velocit", "velocity")
            quantity = f"output/{interface}" if interface else "command"
            self._add(place, Column(array[1], str(int(array[3])), quantity), "array")
        elif series := _SERIES.fullmatch(name):
            joint = spelled_as(series[1], self._joints)
            topic = next((p for p in self._prefixes if joint.startswith(p + "/")), "")
            column = Column(topic, joint[len(topic) + bool(topic) :], series[2].lower())
            self._add(place, column, "joint_state" if topic else "plain")

    def _add(self, place: int, column: Column, kind: Kind | None = None) -> None:
        if (first := self.places.setdefault(column, place)) != place:
            raise ContentError(
                f"columns {first + 1} ({self._names[first]!r}) and {place + 1} "
                f"({self._names[place]!r}) mean the same; remove or rename one"
            )
        if kind:
            self.topics.setdefault(column.topic, Topic(kind)).add(column.quantity, [column.joint])
