"""Compilation with numba. No other package touches numba's internals."""

from amn_control.jit.boxes import Address, Box, address_of, contents
from amn_control.jit.decorators import compiled, entry, inlined, kernel, spliced
from amn_control.jit.intrinsics import intrinsic, unsigned

__all__ = [
    "Address",
    "Box",
    "address_of",
    "compiled",
    "contents",
    "entry",
    "inlined",
    "intrinsic",
    "kernel",
    "spliced",
    "unsigned",
]
