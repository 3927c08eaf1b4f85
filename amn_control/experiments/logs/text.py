"""The cells of a text table, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from amn_control.experiments.logs.table import LogError

DELIMITERS = ",;\t|"
_TITLE_LINES = 100
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([\s{mark}]\d{{3}})+") for mark in ".,"}
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*(e[-+−]?\d+)?|[.,]\d+|\.?nan|\.?inf)\s*", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")

type Row = tuple[int, list[str]]  # line number, cells


def lines_of(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 20]
        raise LogError(
            f"{path} is not UTF-8 text near {near!r}. Save it as CSV UTF-8; "
            "a bag's name must end in .mcap, .db3 or .bag"
        ) from None


def first_lines(path: Path) -> list[str]:
    """Those among which a header may be."""
    lines = islice(lines_of(path), _TITLE_LINES)
    return [line.removeprefix("#").replace("\0", "")[: csv.field_size_limit()] for line in lines]


def cells_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def rows_of(path: Path, delimiter: str, skipped: int) -> Iterator[Row]:
    """The rows after the `skipped` lines that are neither empty nor comments."""
    lines = islice(lines_of(path), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells) and cells[0][:2] not in ("#", "# "):
                yield skipped + reader.line_num, cells
    except csv.Error as error:
        raise LogError(f"{path}, line {skipped + reader.line_num}: {error}") from None


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


class Numbers:
    """Reads cells with the decimal mark that the `rows` turn out to have in these `places`."""

    def __init__(
        self, path: Path, names: Sequence[str], rows: Iterable[Row], places: Sequence[int]
    ) -> None:
        self._path, self._names = path, names
        self._decimal_mark = self._find_decimal_mark(rows, places)

    def read(self, batch: Sequence[Row], places: Sequence[int]) -> np.ndarray:
        cells = [row[place] or "nan" for _, row in batch for place in places]
        if self._decimal_mark == ",":  # a point fails here, and gets a closer look below
            cells = "\0".join(cells).translate(str.maketrans(".,", ",.")).split("\0")
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.array([self._number(row, place) for row in batch for place in places])
        return values.reshape(len(batch), len(places))

    def _find_decimal_mark(self, rows: Iterable[Row], places: Sequence[int]) -> str:
        """1,234 could be a thousand or one, so look for a number that can be read only one way."""
        doubtful = None
        for line, cells in rows:
            for place in places:
                cell = cells[place].strip().replace("−", "-")
                mark = cell[max(cell.rfind("."), cell.rfind(",")) :][:1]
                if mark in _GROUPED and not (_GROUPED[mark].fullmatch(cell) or _DATE.match(cell)):
                    return mark
                if mark == "," and not doubtful:
                    doubtful = line, place, cell
        if doubtful:
            raise self._error(*doubtful, "could have a decimal or a thousands comma; use points")
        return "."

    def _number(self, row: Row, place: int) -> float:
        cell = row[1][place].strip()
        if cell.lower() in _MISSING:
            return np.nan
        whole, _, fraction = cell.replace("−", "-").partition(self._decimal_mark)
        thousands = ",."[self._decimal_mark == ","]
        if _GROUPED[thousands].fullmatch(whole):
            whole = re.sub(r"[\s.,]", "", whole)
        try:
            if _DATE.match(cell):
                moment = datetime.fromisoformat(cell)
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return float(f"{whole}.{fraction}" if fraction else whole.replace(".", ","))
        except ValueError:
            problem = f"is not a number with {self._decimal_mark!r} as its decimal mark"
            raise self._error(row[0], place, cell, problem) from None

    def _error(self, line: int, place: int, cell: str, problem: str) -> LogError:
        return LogError(
            f"{self._path}, line {line}, column {self._names[place]!r}: {cell[:40]!r} {problem}"
        )
