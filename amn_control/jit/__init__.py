"""Compilation with numba. No other package touches numba's internals."""

from amn_control.jit.boxes import Box, contents
from amn_control.jit.decorators import compiled, entry, inlined, kernel, portable, spliced
from amn_control.jit.intrinsics import unsigned

__all__ = [
    "Box",
    "compiled",
    "contents",
    "entry",
    "inlined",
    "kernel",
    "portable",
    "spliced",
    "unsigned",
]
