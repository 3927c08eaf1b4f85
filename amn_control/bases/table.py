"""The flat form that every basis takes, so that one compiled kernel serves them all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

# Unsigned, so that indexing with a field needs no test for a negative index.
_TERM = np.dtype(
    [(name, np.uint32) for name in ("kind", "first", "ints", "floats", "scratch")]
    + [(name, np.uint32) for name in ("times", "links", "links_end")]
)
_AXIS = np.dtype(
    [(name, np.uint32) for name in ("input", "kind", "size", "active", "floats", "slot")]
    + [(name, np.uint32) for name in ("outside", "cells")]
    + [(name, np.float64) for name in ("low", "high", "scale")]
)


class AxisCode(NamedTuple):
    """The functions along one input of a lattice. Terms that share an axis evaluate it once."""

    input: int
    kind: int
    size: int
    active: int
    floats: tuple[float, ...]
    outside: int = 0
    cells: int = 0
    low: float = 0.0
    high: float = 0.0
    scale: float = 0.0


class Part(NamedTuple):
    """One term, as its kernel needs it. `scratch` counts the floats of work space it wants."""

    kind: int
    size: int
    ints: Any = ()
    floats: Any = ()
    scratch: int = 0
    axes: tuple[AxisCode, ...] = ()
    times: tuple[int, ...] = ()


class Table(NamedTuple):
    """Terms and axes hold offsets into the other arrays.

    links[term.times : term.links] are the inputs that multiply a term, and
    links[term.links : term.links_end] its axes, as (slot, active, size) each.
    An axis leaves its active functions at `slot` in `cells`, and their values in `scratch`.
    """

    terms: np.ndarray
    axes: np.ndarray
    links: np.ndarray
    ints: np.ndarray
    floats: np.ndarray
    scratch: np.ndarray
    cells: np.ndarray


def flatten(parts: Sequence[Part]) -> Table:
    codes = list(dict.fromkeys(code for part in parts for code in part.axes))
    axes = np.zeros(len(codes), _AXIS)
    floats: list[float] = []
    slots = {}
    scratch = 0
    for row, code in enumerate(codes):
        fields = code._asdict() | {"floats": len(floats), "slot": scratch}
        axes[row] = tuple(fields[name] for name in _AXIS.names or ())
        floats += code.floats
        slots[code] = scratch
        scratch += code.active
    cells = np.zeros(scratch, np.int64)

    terms = np.zeros(len(parts), _TERM)
    links: list[int] = []
    ints: list[int] = []
    first = 0
    for row, part in enumerate(parts):
        times = len(links)
        links += part.times
        links += [number for code in part.axes for number in (slots[code], code.active, code.size)]
        offsets = (len(ints), len(floats), scratch, times, times + len(part.times), len(links))
        terms[row] = (part.kind, first, *offsets)
        ints += np.ravel(part.ints).tolist()
        floats += np.ravel(part.floats).tolist()
        scratch += part.scratch
        first += part.size
    return Table(
        terms,
        axes,
        np.array(links, np.uint32),
        np.array(ints, np.int64),
        np.array(floats, float),
        np.zeros(scratch),
        cells,
    )
