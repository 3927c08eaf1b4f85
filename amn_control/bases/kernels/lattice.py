"""Lattices: the tensor product of B-splines or Gaussian sets along each input."""

from typing import Any

import numpy as np

from amn_control.bases.table import Table
from amn_control.jit import inlined, kernel, unsigned

SPLINE, GAUSSIAN, NORMALISED_GAUSSIAN = range(3)
HOLD, ZERO, LINEAR, PERIODIC = range(4)
# Knots are stored with this many more at each end, which is enough for order 4.
PADDING = 2


@inlined
def evaluate_axes(table: Table, x: np.ndarray) -> None:
    for row in range(len(table.axes)):
        axis = table.axes[row]
        if axis.kind == SPLINE:
            _spline(axis, table.floats, x[axis.input], table.cells, table.scratch)
        else:
            _gaussian(axis, table.floats, x[axis.input], table.cells, table.scratch)


@inlined
def _spline(axis: Any, knots: np.ndarray, x: float, cells: np.ndarray, out: np.ndarray) -> None:
    """The Cox-de Boor recurrence, written out up to order 4."""
    order, slot, last = axis.active, axis.slot, axis.cells - 1
    beyond = 0.0
    if not axis.low <= x <= axis.high:
        if axis.outside == PERIODIC:
            x = _wrap(x, axis.low, axis.high)
        edge = min(x, axis.high) if x > axis.low else axis.low  # NaN too gets a valid cell
        beyond, x = x - edge, edge

    first = axis.floats + PADDING
    cell = min(int((x - axis.low) * axis.scale), last)
    if not knots[unsigned(first + cell)] <= x < knots[unsigned(first + cell + 1)]:
        cell, span = 0, last + 1  # uneven knots: bisect
        while span > 1:
            half = span >> 1
            cell += half if knots[unsigned(first + cell + half)] <= x else 0
            span -= half
    at = first + cell

    left1, right1 = x - knots[unsigned(at)], knots[unsigned(at + 1)] - x
    width = knots[unsigned(at + 1)] - knots[unsigned(at)]
    b1 = left1 / width
    b0 = 1.0 - b1
    if order == 2:
        out[slot], out[slot + 1] = b0, b1
        cells[slot], cells[slot + 1] = cell, cell + 1
    elif order == 1:
        out[slot], cells[slot] = 1.0, cell
    else:
        left2, right2 = x - knots[unsigned(at - 1)], knots[unsigned(at + 2)] - x
        p, q = b0 / (right1 + left2), b1 / (right2 + left1)
        b0, b1, b2 = right1 * p, left2 * p + right2 * q, left1 * q
        if order == 4:
            left3, right3 = x - knots[unsigned(at - 2)], knots[unsigned(at + 3)] - x
            p, q, r = b0 / (right1 + left3), b1 / (right2 + left2), b2 / (right3 + left1)
            b0, b1, b2 = right1 * p, left3 * p + right2 * q, left2 * q + right3 * r
            out[slot + 3], cells[slot + 3] = left1 * r, cell + 3
        out[slot], out[slot + 1], out[slot + 2] = b0, b1, b2
        cells[slot], cells[slot + 1], cells[slot + 2] = cell, cell + 1, cell + 2

    if axis.outside != HOLD:
        _leave_range(axis, beyond / width, cells, out)


@inlined
def _wrap(x: float, low: float, high: float) -> float:
    return x - (high - low) * np.floor((x - low) / (high - low))


@inlined
def _leave_range(axis: Any, beyond: float, cells: np.ndarray, out: np.ndarray) -> None:
    """Amend the active splines for an input that is `beyond` edge cells outside the range."""
    order, slot = axis.active, axis.slot
    if axis.outside == PERIODIC:
        at = slot + order - 1
        while cells[unsigned(at)] >= axis.size:
            cells[unsigned(at)] -= axis.size
            at -= 1
    elif beyond != 0.0 and axis.outside == ZERO:
        out[slot : slot + order] = 0.0
    elif beyond != 0.0 and order > 1:  # only the two outermost splines slope at an edge
        at = slot + order - 2 if beyond > 0.0 else slot + 0
        out[at] -= (order - 1) * beyond
        out[at + 1] += (order - 1) * beyond


@kernel
def _gaussian(axis: Any, floats: np.ndarray, x: float, cells: np.ndarray, out: np.ndarray) -> None:
    """exp(-(x - centre)^2 / (2 width^2)) for every set."""
    size, slot = axis.size, axis.slot
    nearest = np.inf
    for k in range(size):
        distance = x - floats[axis.floats + k]
        if axis.outside == PERIODIC:
            distance = _wrap(distance, axis.low, axis.high)
        out[slot + k] = 0.5 * min((distance / floats[axis.floats + size + k]) ** 2, 1e300)
        nearest = min(nearest, out[slot + k])
        cells[slot + k] = k
    gaussians(out[slot : slot + size], nearest, axis.kind == NORMALISED_GAUSSIAN)


@kernel
def gaussians(exponents: np.ndarray, least: float, normalise: bool) -> None:
    """Replace each exponent e by exp(-e), or by 0 where that is lost in rounding beside 1."""
    shift = least if normalise else 0.0  # so that the sum cannot underflow far from every centre
    whole = 0.0
    for k in range(len(exponents)):
        exponent = exponents[k] - shift
        exponents[k] = 0.0 if exponent > 37.0 else np.exp(-exponent)
        whole += exponents[k]
    if normalise:
        for k in range(len(exponents)):
            exponents[k] /= whole


@inlined
def activate_lattice(
    table: Table, term: Any, gain: float, indices: np.ndarray, values: np.ndarray, start: int
) -> int:
    """Append gain times the product of the term's evaluated axes, and return how many there are.

    The last axis runs fastest. Each axis expands the list in place, from its end.
    """
    links, cells, shapes = table.links, table.cells, table.scratch
    indices[unsigned(start)], values[unsigned(start)] = 0, gain
    count, link = 1, term.links + 0
    while link < term.links_end:
        slot, active = links[unsigned(link)], links[unsigned(link + 1)]
        size = links[unsigned(link + 2)]
        link += 3
        first = term.first if link == term.links_end else 0
        k = count
        if active == 2:
            low, high = cells[slot] + first, cells[slot + 1] + first
            falling, rising = shapes[slot], shapes[slot + 1]
            while k > 0:
                k -= 1
                index, value = indices[unsigned(start + k)] * size, values[unsigned(start + k)]
                to = start + 2 * k
                indices[unsigned(to)], indices[unsigned(to + 1)] = index + low, index + high
                values[unsigned(to)], values[unsigned(to + 1)] = value * falling, value * rising
        else:
            while k > 0:
                k -= 1
                index = indices[unsigned(start + k)] * size + first
                value = values[unsigned(start + k)]
                for j in range(active):
                    indices[unsigned(start + active * k + j)] = index + cells[unsigned(slot + j)]
                    values[unsigned(start + active * k + j)] = value * shapes[unsigned(slot + j)]
        count *= active
    if term.links == term.links_end:
        indices[unsigned(start)] = term.first
    return count
