"""Parquet files, and the LeRobot datasets that are made of them, through pyarrow."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from amn_control.experiments.logs.header import HeadedTable
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.renaming import header_of, recorders_meaning
from amn_control.experiments.logs.samples import GAP_PERIODS
from amn_control.experiments.logs.table import BLOCK_ROWS, Column, ContentError, LogError

_EPISODE_GAP = 2.0  # s, at least
_FEATURES = {
    "action": "command",
    "observation.state": "position",
    "observation.velocity": "velocity",
    "observation.effort": "effort",
}
_SUFFIXES = {"pos": "position", "vel": "velocity", "torque": "effort", "effort": "effort"}
_IN_DEGREES = ("so100", "so101", "so_follower", "koch", "moss", "lekiwi")
_DEGREES_NOTE = (
    "LeRobot's servo arms are read as degrees. A recording made without use_degrees is in percent "
    "of each joint's range: give --unit <joint>/position= with the radians in one percent."
)


class ParquetFiles(HeadedTable):
    """Files with the same columns. A column of lists gives `name[0]`, `name[1]` and so on."""

    def __init__(
        self, files: Sequence[Path], options: LogOptions, meanings: Mapping[str, str] | None = None
    ) -> None:
        self._files = files
        self._cells: list[tuple[str, int | None]] = []  # the column, and the place in its lists
        with _opened(files[0]) as file:
            first = next(file.iter_batches(1), None)
        if first is None:
            raise ContentError("it has no rows")
        for name, value in first.to_pylist()[0].items():
            indices = range(len(value)) if isinstance(value, list) else [None]
            self._cells += [(name, index) for index in indices]
        names = [name if index is None else f"{name}[{index}]" for name, index in self._cells]
        if meanings is None:
            usual = [recorders_meaning(name, options.interface) for name in names]
        else:
            usual = [meanings.get(name, "") for name in names]
        super().__init__(header_of(names, usual, options), options)

    def count(self, column: Column) -> int:
        return sum(parquet.read_metadata(file).num_rows for file in self._files)

    @override
    def _numbers(self, places: list[int]) -> Iterator[np.ndarray]:
        return self._read([self._cells[place] for place in places])

    def _read(self, cells: list[tuple[str, int | None]]) -> Iterator[np.ndarray]:
        columns = list(dict.fromkeys(name for name, _ in cells))
        for path in self._files:
            with _opened(path) as file:
                for batch in file.iter_batches(BLOCK_ROWS, columns=columns):
                    table = np.empty((batch.num_rows, len(cells)))
                    for at, (name, index) in enumerate(cells):
                        table[:, at] = _floats(batch[name], index)
                    yield table


class LeRobot(ParquetFiles):
    """Episodes follow one another, with a gap between them."""

    def __init__(self, root: Path, files: Sequence[Path], options: LogOptions) -> None:
        if not files:
            raise ContentError("it has no Parquet files under data/")
        try:
            info = json.loads((root / "meta/info.json").read_text("utf-8-sig"))
            self._rate = float(info["fps"])
            degrees = any(robot in str(info.get("robot_type")) for robot in _IN_DEGREES)
            meanings, numbered = _meanings(info["features"], " [deg]" * degrees)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ContentError(f"meta/info.json is not LeRobot's: {error!r}") from error
        if not self._rate > 0:
            raise ContentError(f"meta/info.json gives {self._rate:g} frames per second")
        super().__init__(files, options, meanings | {"timestamp": "time [s]"})
        self.topics[next(iter(self.topics))].numbered = numbered and not options.columns
        if degrees and not (options.columns or "position" in options.units):
            self.notes.append(_DEGREES_NOTE)

    @override
    def _numbers(self, places: list[int]) -> Iterator[np.ndarray]:
        cells, row = [self._cells[place] for place in places], 0
        clocks = [at for at, (name, _) in enumerate(cells) if name == "timestamp"]
        gap = max(_EPISODE_GAP, 2 * GAP_PERIODS / self._rate)
        for table in self._read([*cells, ("episode_index", None)]):
            time = np.arange(row, row + len(table)) / self._rate + gap * table[:, -1]
            table[:, clocks], row = time[:, None], row + len(table)
            yield table[:, :-1]


def _meanings(features: Mapping[str, Any], unit: str) -> tuple[dict[str, str], bool]:
    """Our name for each element of the features, and whether the joints have only numbers."""
    meanings, numbered = {}, False
    for feature, quantity in _FEATURES.items():
        if feature not in features:
            continue
        names, size = features[feature].get("names"), features[feature]["shape"][0]
        if isinstance(names, dict):
            names = next(iter(names.values()))
        if not (isinstance(names, list) and len(names) == size):
            names, numbered = [f"joint{index}" for index in range(size)], True
        for index, name in enumerate(names):
            joint, _, suffix = name.rpartition(".")
            own = _SUFFIXES.get(suffix) if joint else None
            meant = own if own and quantity == "position" else quantity
            stated = unit if meant == "position" and own != "velocity" else ""
            meanings[f"{feature}[{index}]"] = f"{joint if own else name}/{meant}{stated}"
    # An action may also move a base or a tool, for which there is no position.
    placed = {name.rpartition("/")[0] for name in meanings.values() if "/position" in name}
    return {k: name for k, name in meanings.items() if name.rpartition("/")[0] in placed}, numbered


def _floats(column: Any, index: int | None) -> np.ndarray:
    from pyarrow import compute

    values = column if index is None else compute.list_element(column, index)
    if pa.types.is_timestamp(values.type):
        nanoseconds = values.cast(pa.timestamp("ns", values.type.tz)).cast(pa.int64())
        return nanoseconds.to_numpy(zero_copy_only=False) * 1e-9
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with parquet.ParquetFile(path) as file:
            yield file
    except (pa.ArrowException, KeyError, OSError) as error:
        raise LogError(
            f"{path} is damaged, or lacks numbers where they are needed ({error}). "
            "After a git clone, run `git lfs pull`"
        ) from error
