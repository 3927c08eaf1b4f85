"""The ways to compile a function."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import types
from numba.extending import register_jitable

from amn_control.jit.cache import DiskCache
from amn_control.jit.sources import PACKAGE

# Lets sums vectorise. Full fastmath would also remove the NaN checks.
_REORDER = {"reassoc", "contract", "nsz"}


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls."""
    return _compile(function)


def entry[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that Python can call."""
    return _compile(function, _nrt=False)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only compiled code calls. It cannot allocate or count references."""
    return _kernel(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` that merges into its caller, since passing many arrays costs more than it does."""
    return _kernel(function, forceinline=True)


def spliced[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` whose source merges into its caller's. Every level of calls compiles all that is
    below it again, so this suits a thin function on top of much code."""
    return _kernel(function, inline="always")


def portable[F: Callable[..., Any]](function: F) -> F:
    """A small function that stays plain Python, and that compiled code can call too."""
    return register_jitable(forceinline=True)(function)


def _compile(function: Any, **options: Any) -> Any:
    dispatcher: Any = numba.njit(error_model="numpy", fastmath=_REORDER, **options)(function)
    if Path(function.__code__.co_filename).is_relative_to(PACKAGE):  # no other source is tracked
        dispatcher._cache = DiskCache(function)
    return dispatcher


def _kernel(function: Any, **options: Any) -> Any:
    dispatcher = _compile(
        function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
    )
    template_for = dispatcher.get_call_template
    # Numba would compile it again for every constant that a caller passes.
    dispatcher.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(types.unliteral, arguments)), keywords
    )
    return dispatcher
