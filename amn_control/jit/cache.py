"""A disk cache of machine code that is never stale, and that survives damage.

Numba's own cache watches only a function's file, although callees from other files are inlined
into it. It also trusts what it reads, and processes that compile at once race for its index.
Here each version of a function is one file, with a checksum, in a folder named after all the
source that it can depend on. The folders are in the user's cache, which also serves a read-only
install.
"""

import hashlib
import os
import pickle
import sys
import warnings
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from amn_control.jit.sources import fingerprint

_CONFIG: Any = config
_TOOLS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class DiskCache(NullCache):
    """The saved machine code of one of the package's functions."""

    def __init__(self, function: Any) -> None:
        self._function = function
        home = _CONFIG.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        # Hashed now: by the first call, the files may no longer be what was imported.
        self._folder = Path(home, "amn_control", fingerprint(Path(function.__code__.co_filename)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            saved = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, content = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(content).digest():
            return None
        saved_signature, code = pickle.loads(content)
        # Two types can print alike, and so share a file.
        return CompileResult._rebuild(context, *code) if saved_signature == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process alone
            warnings.warn(f"{self._function.__qualname__} cannot be cached", stacklevel=1)
            return
        content = serialize.dumps((signature, result._reduce()))
        file = self._file(signature, result.codegen)
        partial = file.with_suffix(f".{uuid4().hex}")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(file)
        except OSError as error:
            warnings.warn(
                f"Every start will compile again, since {self._folder.parent} cannot be written "
                f"({error.strerror}). Set XDG_CACHE_HOME to a folder that can.",
                stacklevel=1,
            )

    def _file(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        place = function.__module__, function.__code__.co_firstlineno
        target = codegen.magic_tuple(), _CONFIG.BOUNDSCHECK, _CONFIG.OPT
        key = repr((place, signature, target, _TOOLS)).encode()
        if function.__closure__:
            key += serialize.dumps([cell.cell_contents for cell in function.__closure__])
        return self._folder / f"{function.__name__}-{hashlib.sha256(key).hexdigest()[:16]}.code"
