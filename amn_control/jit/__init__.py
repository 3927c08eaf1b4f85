"""Compilation with numba. No other package touches numba's internals."""

from amn_control.jit.boxes import Box, contents
from amn_control.jit.decorators import compiled, entry, inlined, kernel, portable, spliced
from amn_control.jit.intrinsics import unsigned
from amn_control.jit.pointers import pointer_into

__all__ = [
    "Box",
    "compiled",
    "contents",
    "entry",
    "inlined",
    "kernel",
    "pointer_into",
    "portable",
    "spliced",
    "unsigned",
]
