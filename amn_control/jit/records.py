"""Typed state for compiled code: arrays of records, whose layout comes from an annotated class.

    class Pid:
        integral: float  # in the command's unit

    pids = rows_of(Pid, 6)
    pids[0].integral += 1.0

The class is never instantiated. It lets mypy check each field, in compiled code and in Python.
"""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, cast, get_type_hints

import numpy as np


class Rows[T](Protocol):
    """At run time, a NumPy array of records with the fields of T."""

    def __getitem__(self, row: int, /) -> T: ...
    def __iter__(self) -> Iterator[T]: ...
    def __len__(self) -> int: ...


def dtype_of(kind: type) -> np.dtype:
    """Fields are numbers, bools, IntEnums, NumPy scalar types, or other such classes."""
    if issubclass(kind, bool | float | complex | np.generic):
        return np.dtype(kind)
    if issubclass(kind, int):
        return np.dtype(np.int64)
    fields = [(name, dtype_of(hint)) for name, hint in get_type_hints(kind).items()]
    return np.dtype(fields, align=True)


def rows_of[T](kind: type[T], count: int = 1) -> Rows[T]:
    """Records that are all zero."""
    return cast(Rows[T], np.zeros(count, (np.record, dtype_of(kind))))


def column[T](rows: Rows[T], field: Callable[[T], float]) -> np.ndarray:
    """A view of one field of every row: `column(joints, lambda joint: joint.pid.integral)`."""
    return cast(np.ndarray, field(cast(T, _Fields(rows))))


class _Fields:
    """Quicker than a `recarray`, and gives plain arrays."""

    def __init__(self, rows: Any) -> None:
        self.__rows = rows

    def __getattr__(self, name: str) -> Any:
        view = self.__rows[name]
        return _Fields(view) if view.dtype.names else view
