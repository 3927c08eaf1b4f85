"""Numba compilation, with a disk cache that never serves stale code.

Numba watches only a function's own file, yet it inlines callees from other files. So each
module gets a cache folder named after its source and that of everything it imports from this
package. The folder is in the user's cache, which also serves a read-only install.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import types
from numba.experimental import structref

Function = TypeVar("Function", bound=Callable[..., Any])

_CONFIG: Any = numba.config
_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (amn_control[\w.]*) import", re.MULTILINE)
# Lets sums vectorise. Full fastmath would also remove the NaN checks.
_REORDER = {"reassoc", "contract", "nsz"}


@cache
def _fingerprint(module: str) -> str:
    path = _ROOT.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
    imported = "".join(_fingerprint(name) for name in _IMPORT.findall(source))
    return hashlib.sha256((source + imported).encode()).hexdigest()[:16]


def _compile(function: Function, **options: Any) -> Function:
    users_folder = _CONFIG.CACHE_DIR
    cache_home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(users_folder or cache_home, "amn_control", _fingerprint(function.__module__))
    _CONFIG.CACHE_DIR = str(folder)  # read once, while decorating
    try:
        jit = numba.njit(cache=True, error_model="numpy", fastmath=_REORDER, **options)
        return jit(function)
    finally:
        _CONFIG.CACHE_DIR = users_folder


def compiled(function: Function) -> Function:
    """Compile a function that Python calls."""
    return _compile(function)


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls. It cannot allocate or count references."""
    dispatcher: Any = _compile(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    template_for = dispatcher.get_call_template
    # Numba would compile it again for every constant that a caller passes.
    dispatcher.get_call_template = lambda arguments, keywords: template_for(
        tuple(map(types.unliteral, arguments)), keywords
    )
    return dispatcher


@structref.register
class _BoxType(types.StructRef):
    pass


class Box(structref.StructRefProxy):
    """A tuple of arrays behind one pointer, read as `box.value` in a `compiled` function.

    Numba unpacks every array argument on every call, which costs more than a small update.
    Build it in a `compiled` function of the module that defines the tuple, so that the cache
    follows that definition.
    """

    value: Any


structref.define_proxy(Box, _BoxType, ["value"])
