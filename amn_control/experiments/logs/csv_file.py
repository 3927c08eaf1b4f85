"""CSV files as a table, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from amn_control.experiments.logs.csv_names import Header, clean, is_header
from amn_control.experiments.logs.table import ARRIVAL, Column, LogError

_BLOCK_CELLS = 400_000
_TITLE_LINES = 100
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([\s{mark}]\d{{3}})+") for mark in ".,"}

Row = tuple[int, list[str]]  # line number, cells


class CsvFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._header_line, self._delimiter, self._names = self._find_header()
        try:
            self._header = Header(self._names)
        except LogError as error:
            raise LogError(f"{path}, line {self._header_line}: {error}") from None
        self.topics = self._header.topics
        self._decimal_mark = self._find_decimal_mark()

    def close(self) -> None:
        """Nothing stays open between passes."""

    def count(self, column: Column) -> int:
        place = self._header.places[column]
        return sum(1 for _, cells in self._rows() if cells[place] or not column.topic)

    def blocks(self, columns: Sequence[Column]) -> Iterator[np.ndarray]:
        present = [at for at, column in enumerate(columns) if column in self._header.places]
        places = [self._header.places[columns[at]] for at in present]
        rows = self._rows()
        while batch := list(islice(rows, _BLOCK_CELLS // len(self._names) + 1)):
            table = np.full((len(batch), len(columns)), np.nan)
            table[:, present] = self._numbers(batch, places).reshape(len(batch), len(places))
            if ARRIVAL in columns:
                table[:, columns.index(ARRIVAL)] *= self._header.seconds_per_unit
            yield table

    def _lines(self) -> Iterator[str]:
        try:
            with self._path.open(encoding="utf-8-sig", newline="") as file:
                yield from file
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 20) : error.end + 20]
            raise LogError(
                f"{self._path} is not UTF-8 text near {near!r}. Save it as CSV UTF-8; "
                "a bag's name must end in .mcap, .db3 or .bag"
            ) from None

    def _find_header(self) -> tuple[int, str, list[str]]:
        for number, line in enumerate(islice(self._lines(), _TITLE_LINES), 1):
            line = line.removeprefix("#").replace("\0", "")[: csv.field_size_limit()]
            splits = {
                d: next(csv.reader([line], delimiter=d, skipinitialspace=True)) for d in ",;\t|"
            }
            delimiter = max(
                splits,
                key=lambda d: sum(is_header([cell]) for cell in splits[d]) + len(splits[d]) / 1e6,
            )
            if len(splits[delimiter]) > 1 and is_header(splits[delimiter]):
                return number, delimiter, [clean(cell) for cell in splits[delimiter]]
        raise LogError(
            f"{self._path} has no header row with columns such as time, joint1/position and "
            "joint1/effort, separated by commas, semicolons or tabs"
        )

    def _rows(self) -> Iterator[Row]:
        lines = islice(self._lines(), self._header_line, None)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        width = len(self._names)
        needed = max(self._header.places.values()) + 1
        try:
            for cells in reader:
                if not any(cells) or cells[0][:2] in ("#", "# "):
                    continue
                if len(cells) < needed or any(cells[width:]):
                    raise csv.Error(f"it has {len(cells)} cells, but the header has {width}")
                yield self._header_line + reader.line_num, cells
        except csv.Error as error:
            line = self._header_line + reader.line_num
            raise LogError(f"{self._path}, line {line}: {error}") from None

    def _find_decimal_mark(self) -> str:
        """1,234 could be a thousand or one, so look for a number that can be read only one way."""
        doubtful = None
        for line, cells in self._rows():
            for place in self._header.places.values():
                cell = cells[place].strip().replace("−", "-")
                mark = cell[max(cell.rfind("."), cell.rfind(",")) :][:1]
                if mark in _GROUPED and not _GROUPED[mark].fullmatch(cell):
                    return mark
                if mark == "," and not doubtful:
                    doubtful = line, place, cell
        if doubtful:
            raise self._error(*doubtful, "could have a decimal or a thousands comma; use points")
        return "."

    def _numbers(self, batch: list[Row], places: list[int]) -> np.ndarray:
        cells = [row[place] or "nan" for _, row in batch for place in places]
        if self._decimal_mark == ",":  # a point fails here, and gets a closer look below
            cells = "\0".join(cells).translate(str.maketrans(".,", ",.")).split("\0")
        try:
            return np.array(cells, float)
        except ValueError:
            return np.array([self._number(row, place) for row in batch for place in places])

    def _number(self, row: Row, place: int) -> float:
        cell = row[1][place].strip()
        if cell.lower() in _MISSING:
            return np.nan
        whole, _, fraction = cell.replace("−", "-").partition(self._decimal_mark)
        thousands = ",."[self._decimal_mark == ","]
        if _GROUPED[thousands].fullmatch(whole):
            whole = re.sub(r"[\s.,]", "", whole)
        try:
            return float(f"{whole}.{fraction}" if fraction else whole.replace(".", ","))
        except ValueError:
            problem = f"is not a number with {self._decimal_mark!r} as its decimal mark"
            raise self._error(row[0], place, cell, problem) from None

    def _error(self, line: int, place: int, cell: str, problem: str) -> LogError:
        return LogError(
            f"{self._path}, line {line}, column {self._names[place]!r}: {cell[:40]!r} {problem}"
        )
