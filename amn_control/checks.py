"""Argument checks that raise a ValueError naming the argument and what it may be."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

FLOAT = np.dtype(float)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def whole(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if not (isinstance(value, Real) and low <= float(value) <= high and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(float(value))


def positive(name: str, value: Any, *, or_zero: bool = False, below: float = np.inf) -> float:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (0 < number < below or (or_zero and number == 0)):
        least = "0 or more" if or_zero else "above 0"
        most = f"below {below:g}" if below < np.inf else "finite"
        raise ValueError(f"{name} must be {least} and {most}, not {value!r}")
    return number


def numbers(name: str, value: Any) -> np.ndarray:
    """`value` as a contiguous float array, copied only if it has to be."""
    try:
        array = np.asarray(value, order="C")
        return array if array.dtype is FLOAT else array.astype(FLOAT, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers in rows of equal length") from error


def finite(name: str, value: Any, *shape: int | None) -> np.ndarray:
    """`value` as a finite float array of the given shape, in which None is any length."""
    array = numbers(name, value)
    if array.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    ):
        wanted_shape = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted_shape}, not {array.shape}")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name} must be finite, but {name}{place or ''} is {array[tuple(place)]}")
    return array


def vector(name: str, value: Any, width: int) -> np.ndarray:
    """One row of numbers. A row of one may be a plain number."""
    array = numbers(name, value)
    if array.shape == (width,):
        return array
    if width == 1 and array.ndim == 0:
        return array[None]
    raise ValueError(f"{name} must have shape ({width},), not {array.shape}")


def sample(name: str, value: Any, width: int) -> np.ndarray:
    return finite(name, vector(name, value, width), width)


def samples(name: str, value: Any, width: int, rows: int | None = None) -> np.ndarray:
    """A finite table. A table of one column may be a flat array."""
    array = numbers(name, value)
    return finite(name, array[:, None] if width == 1 and array.ndim == 1 else array, rows, width)


def each(name: str, value: Any, count: int) -> list[Any]:
    """`count` values, given as one for all or as one each."""
    values = [value] * count if np.ndim(value) == 0 else list(value)
    if len(values) != count:
        raise ValueError(f"{name} must be one value or {count}, not {len(values)}")
    return values


def intervals(name: str, value: Any) -> np.ndarray:
    """One or more (low, high) pairs."""
    pairs = finite(name, value, None, 2).copy()
    if len(pairs) == 0 or (pairs[:, 0] >= pairs[:, 1]).any():
        raise ValueError(f"{name} must be (low, high) pairs with low < high, not {pairs.tolist()}")
    return pairs
