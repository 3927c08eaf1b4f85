"""The kernel that evaluates any basis.

To add a kind of term, write its kernel in a file of its own, number it below and add a branch to
`_activate_other`. Its Basis class returns that number in a `Part`.
"""

from typing import Any

import numpy as np

from amn_control.bases.kernels.cmac import activate_cmac
from amn_control.bases.kernels.custom import activate_custom
from amn_control.bases.kernels.lattice import activate_lattice, evaluate_axes
from amn_control.bases.kernels.products import activate_products
from amn_control.bases.kernels.rbf import activate_rbf
from amn_control.bases.kernels.rigid_body import activate_rigid_body
from amn_control.bases.table import Table
from amn_control.jit import compiled, inlined, kernel, unsigned

CUSTOM = 255
LATTICE = 0
PRODUCTS = 1
CMAC = 2
RBF = 3
RIGID_BODY = 4
RESERVED = 5


@kernel
def _activate_other(
    table: Table, term: Any, gain: float, x: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> int:
    """A kind's kernel sees its own arrays from 0, numbers its functions from 0 and counts them."""
    ints, floats = table.ints[term.ints :], table.floats[term.floats :]
    scratch = table.scratch[term.scratch :]
    count = 0
    if term.kind == PRODUCTS:
        count = activate_products(ints, floats, scratch, x, indices, values)
    elif term.kind == CUSTOM:
        count = activate_custom(ints, floats, scratch, x, indices, values)
    elif term.kind == CMAC:
        count = activate_cmac(ints, floats, x, indices, values)
    elif term.kind == RBF:
        count = activate_rbf(ints, floats, x, indices, values)
    elif term.kind == RIGID_BODY:
        count = activate_rigid_body(ints, floats, scratch, x, indices, values)
    if term.first != 0 or gain != 1.0:
        for k in range(count):
            indices[k] += term.first
            values[k] *= gain
    return count


@inlined
def activate_inline(table: Table, x: np.ndarray, indices: np.ndarray, values: np.ndarray) -> int:
    """`activate` without the call, for tight loops over small networks."""
    evaluate_axes(table, x)
    count: Any = np.int64(0)  # a literal 0 would compile the callees twice
    for row in range(len(table.terms)):
        term = table.terms[row]
        gain = 1.0
        link = term.times + 0
        while link < term.links:
            gain *= x[table.links[unsigned(link)]]
            link += 1
        if term.kind == LATTICE:
            count += activate_lattice(table, term, gain, indices, values, count)
        else:
            count += _activate_other(table, term, gain, x, indices[count:], values[count:])
    return count


@kernel
def activate(table: Table, x: np.ndarray, indices: np.ndarray, values: np.ndarray) -> int:
    """Write the functions active at x and their values, and return how many there are.

    `indices` (int64) and `values` need `basis.max_active` places. Indices are unique.
    A value may be zero.
    """
    return activate_inline(table, x, indices, values)


@compiled
def activate_rows(
    table: Table, rows: np.ndarray, starts: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> None:
    """Fill the three arrays of a compressed sparse row matrix."""
    for row in range(len(rows)):
        start = starts[row]
        starts[row + 1] = start + activate(table, rows[row], indices[start:], values[start:])
