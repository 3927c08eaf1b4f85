"""Text tables with a cell for each column in every row."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import batched, zip_longest
from pathlib import Path
from typing import NamedTuple, override

import numpy as np

from amn_control.experiments.logs.header import HeadedTable, Header, clean, is_series, split_unit
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.renaming import header_of, recorders_interface, recorders_meaning
from amn_control.experiments.logs.table import Column, ContentError, LogError
from amn_control.experiments.logs.text import (
    DELIMITERS,
    Numbers,
    Row,
    cells_of,
    is_number,
    rows_of,
)
from amn_control.experiments.logs.units import seconds_in, unit_of

_BLOCK_CELLS = 400_000
_JOINT_NAME = re.compile(r"(.+?)/(?:name|joint_names)[\[.](\d+)\]?", re.I)


class HeaderLine(NamedTuple):
    number: int  # rows start after this line
    delimiter: str
    names: list[str]


class TextTable(HeadedTable):
    def __init__(self, path: Path, header: Header, options: LogOptions) -> None:
        super().__init__(header, options)
        self._reader = Numbers(path, header.names, self._rows(), list(header.places.values()))

    def count(self, column: Column) -> int:
        place = self._header.places[column]
        return sum(1 for _, cells in self._rows() if cells[place] or not column.topic)

    @override
    def _numbers(self, places: list[int]) -> Iterator[np.ndarray]:
        for batch in batched(self._rows(), _BLOCK_CELLS // len(self._header.names) + 1):
            yield self._reader.read(batch, places)

    @abstractmethod
    def _rows(self) -> Iterator[Row]: ...


class CsvFile(TextTable):
    def __init__(self, path: Path, line: HeaderLine, options: LogOptions) -> None:
        self._path, self._line = path, line
        self._joint_names: dict[int, str] = {}  # place -> the name that it must hold
        usual = [recorders_meaning(name, options.interface) for name in line.names]
        self._header = header_of(line.names, self._with_joint_names(usual), options)
        super().__init__(path, self._header, options)
        self.interface = recorders_interface(line.names)

    @override
    def _rows(self) -> Iterator[Row]:
        width = len(self._line.names)
        needed = max([*self._header.places.values(), *self._joint_names]) + 1
        for row in rows_of(self._path, self._line.delimiter, self._line.number):
            number, cells = row
            if len(cells) < needed or any(cells[width:]):
                problem = f"it has {len(cells)} cells, but the header has {width}"
                raise LogError(f"{self._path}, line {number}: {problem}")
            for place, name in self._joint_names.items():
                if cells[place] and cells[place].strip() != name:
                    raise LogError(
                        f"{self._path}, line {number}: {self._line.names[place]} is no longer "
                        f"{name!r}, so numbered columns mix joints; give the bag itself"
                    )
            yield row

    def _with_joint_names(self, meanings: list[str]) -> list[str]:
        """Turn `/topic/position[0]` into `/topic/elbow/position`, where `/topic/name[0]` tells."""
        fields = {at: m for at, name in enumerate(meanings) if (m := _JOINT_NAME.fullmatch(name))}
        for _, cells in rows_of(self._path, self._line.delimiter, self._line.number):
            if len(self._joint_names) == len(fields):
                break
            for place in fields:
                if place < len(cells) and cells[place].strip():
                    self._joint_names.setdefault(place, cells[place].strip())
        renamed = {}
        for place, joint in self._joint_names.items():
            topic, index = fields[place].groups()
            for field in ("position", "velocity", "effort"):
                for name in (f"{topic}/{field}[{index}]", f"{topic}/{field}.{index}"):
                    renamed[name.casefold()] = f"{topic}/{joint}/{field}"
        return [renamed.get(name.casefold(), name) for name in meanings]


def known_header(lines: Sequence[str]) -> HeaderLine | None:
    """The first line that names a joint's series. Spaces separate only where nothing else does."""
    for delimiters in (DELIMITERS, " "):
        for number, line in enumerate(lines, 1):
            splits = {d: [clean(cell) for cell in cells_of(line, d)] for d in delimiters}
            known = {d: sum(is_series(recorders_meaning(n)) for n in splits[d]) for d in splits}
            best = max(splits, key=lambda d: (known[d], len(splits[d])))
            if known[best] > (best == " ") and len(splits[best]) > 1:
                return _header_at(number, best, lines)
    return None


def any_header(lines: Sequence[str]) -> HeaderLine:
    """The text above the rows of numbers. Without any, columns are named by their numbers."""
    # A comma inside a cell may be a decimal mark, so it is tried after the others.
    for delimiter in [*DELIMITERS[::-1], " "]:
        rows = {n: cells_of(line, delimiter) for n, line in enumerate(lines, 1)}
        rows = {number: cells for number, cells in rows.items() if any(cells)}
        counts = {number: sum(map(is_number, cells)) for number, cells in rows.items()}
        if not rows or np.percentile(list(counts.values()), 75) < 2:
            continue
        width = np.median([len(cells) for cells in rows.values()])
        wide = [n for n, cells in rows.items() if len(cells) >= width and any(cells[1:])]
        first = next((number for number in wide if counts[number] > 1), max(rows))
        above = [number for number in wide if number < first]
        if above[1:] and _units_in(rows[above[-1]]):
            above.pop()
        if above:
            return _header_at(above[-1], delimiter, lines)
        return HeaderLine(first - 1, delimiter, [str(n + 1) for n in range(len(rows[first]))])
    raise ContentError(
        "it has no header row with columns such as time, joint1/position and joint1/effort, nor "
        "rows of numbers separated by commas, semicolons, tabs or spaces"
    )


def _header_at(number: int, delimiter: str, lines: Sequence[str]) -> HeaderLine:
    """The names in this line, with their units if the next line gives them."""
    names, *below = (cells_of(line, delimiter) for line in lines[number - 1 : number + 1])
    units = _units_in(below[0])[: len(names)] if below else []
    pairs = zip_longest(map(clean, names), units)
    names = [f"{n} [{unit}]" if unit and not split_unit(n)[1] else n for n, unit in pairs]
    return HeaderLine(number + bool(units), delimiter, names)


def _units_in(cells: Sequence[str]) -> list[str]:
    """Nothing unless this is a row of units."""
    units = [cell.strip().strip("[]()-") for cell in cells]
    known = any(seconds_in(unit) or unit_of(unit) for unit in units)
    return units if known and not any(map(is_number, cells)) else []
