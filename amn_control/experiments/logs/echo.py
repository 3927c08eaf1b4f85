"""What `ros2 topic echo --csv` and `rostopic echo -p` print: one message to a row.

Each row names its own joints, so it is rearranged to put every series in one place.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple, override

from amn_control.experiments.logs.csv_file import TextTable
from amn_control.experiments.logs.header import Header
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.table import ARRIVAL, MEASURED, Column, Kind, LogError
from amn_control.experiments.logs.text import DELIMITERS, Row, cells_of, is_number, rows_of

TOPIC = "the echoed topic"
_SURVEYED_ROWS = 2000
_NOTICE = re.compile(r"\s*(WARNING|A message was lost|total count|---)", re.I)
_JOINT_STATE = ("position", "velocity", "effort")
_UNUSED_POINT = ("", "", "", "", None, None)
_OUTPUT = tuple(f"output/{quantity}" for quantity in MEASURED)
_MESSAGES: dict[Kind, tuple[str | None, ...]] = {
    "joint_state": _JOINT_STATE,
    "controller_state": (*_UNUSED_POINT, *MEASURED, None, None, *_UNUSED_POINT, *_OUTPUT),
}


class Form(NamedTuple):
    """Where a message's fields are in a row."""

    skipped: int  # lines before the first row
    delimiter: str
    kind: Kind
    clocks: tuple[Column | None, ...]  # the cells before the names
    fields: tuple[str | None, ...]  # after the names: an array's quantity, or None for one number


def echo_form(lines: Sequence[str]) -> Form | None:
    """None unless the file is an echo of JointState or controller_state messages."""
    stamp, nanosec = Column(TOPIC, "", "stamp"), Column(TOPIC, "", "nanosec")
    first = len(lines)  # the first line that starts like a message, whole or not
    for number, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = [cell.strip().lower() for cell in cells_of(line, delimiter)]
            if cells[:1] == ["%time"] and cells[4:5] == ["field.name0"]:
                arrays = tuple(field for field in _JOINT_STATE if f"field.{field}0" in cells)
                clocks = ARRIVAL, None, nanosec, None
                return Form(number + 1, delimiter, "joint_state", clocks, arrays)
            if len(cells) > 4 and all(map(str.isdecimal, cells[:2])) and not is_number(cells[2]):
                first = min(first, number)
                for kind, fields in _MESSAGES.items():
                    form = Form(first, delimiter, kind, (stamp, nanosec, None), fields)
                    if _series(form, cells):
                        return form
    return None


class Echo(TextTable):
    def __init__(self, path: Path, form: Form, options: LogOptions) -> None:
        self._path, self._form = path, form
        columns = dict.fromkeys(filter(None, form.clocks))
        surveyed = [series for _, series in islice(self._messages(), _SURVEYED_ROWS)]
        counts = Counter(column for series in surveyed for column in series)
        columns |= {column: None for column in counts if counts[column] > (len(surveyed) > 1)}
        self._header = Header([f"{c.joint}/{c.quantity}".removeprefix("/") for c in columns])
        for place, column in enumerate(columns):
            kind = form.kind if column.joint else None
            self._header.add(place, column, kind, "ns" * (column == ARRIVAL))
        super().__init__(path, self._header, options)

    @override
    def _rows(self) -> Iterator[Row]:
        places = self._header.places
        known = {column.joint for column in places} - {""}
        for number, series in self._messages():
            # A value that has become text would pass for one more name, and shift the others.
            joints = {column.joint for column in series} - {""}
            if joints & known and (odd := joints - known):
                problem = f"{min(odd)[:40]!r} is neither a number nor a joint of the other messages"
                raise LogError(f"{self._path}, line {number}: {problem}")
            yield number, [series.get(column, "") for column in places]

    def _messages(self) -> Iterator[tuple[int, dict[Column, str]]]:
        form = self._form
        for number, cells in rows_of(self._path, form.delimiter, form.skipped):
            if series := _series(form, cells):
                yield number, series | {c: x for c, x in zip(form.clocks, cells, strict=False) if c}
            elif not _NOTICE.match(cells[0] or next(filter(None, cells))):
                raise LogError(f"{self._path}, line {number}: it is not a whole message")


def _series(form: Form, cells: list[str]) -> dict[Column, str]:
    """The cells that hold joints' values; none if the row does not have the form."""
    rest = [cell.strip() for cell in cells[len(form.clocks) :]]
    # Values are printed with a point, so whole numbers in this place are joints' names.
    numeric = bool(rest) and rest[0].isdecimal()
    names = list(takewhile(str.isdecimal if numeric else lambda c: c and not is_number(c), rest))
    series: dict[Column, str] = {}
    at = len(names)
    for field in form.fields:
        if field is None or not any(rest[at : at + 1]):  # an empty array leaves an empty cell
            at += 1
            continue
        values, at = rest[at : at + len(names)], at + len(names)
        if len(values) < len(names) or not all(values):
            return {}
        if field:
            series |= {Column(TOPIC, n, field): x for n, x in zip(names, values, strict=True)}
    return {} if form.kind == "joint_state" and any(rest[at:]) else series
