"""Model files: a NumPy .npz archive of plain arrays and a JSON header. Nothing is pickled."""

import fcntl
import glob
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = "amn_control model"
VERSION = 2
MAX_BYTES = 2**30
MAX_HEADER_BYTES = 2**25

PathLike = str | os.PathLike[str]
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError, OverflowError)


class ModelError(ValueError):
    """A model file that cannot be used. The message names the file and the cause."""


def write_model(path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, allow_nan=False)
    members = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    npy_header = 128
    sizes = {name: array.nbytes + npy_header for name, array in members.items()}
    with naming(path):
        _check_size(sum(sizes.values()), sizes["header"])
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _draft_of(target) as draft, draft.open("xb") as file:
        np.savez(file, **members)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A hidden name to write to, which then replaces `target`.

    Each save holds a shared lock on the folder, and a kill releases it. So a draft that is found
    under the exclusive lock was left by a kill.
    """
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        with suppress(BlockingIOError, PermissionError):  # a save under way, or another user's
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for left in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 32}.tmp"):
                left.unlink(missing_ok=True)
        fcntl.flock(folder, fcntl.LOCK_SH)
        yield draft
        draft.replace(target)
        os.fsync(folder)  # makes the rename itself survive a power cut
    finally:
        os.close(folder)
        draft.unlink(missing_ok=True)


def read_model(path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays. Raises ModelError, or OSError if the file cannot be opened."""
    with Path(path).expanduser().open("rb") as file, naming(path), zipfile.ZipFile(file) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        _check_size(sum(sizes.values()), sizes.get("header.npy", 0))

        def read(name: str) -> np.ndarray:
            with archive.open(name) as member:
                return np.lib.format.read_array(member, allow_pickle=False)

        header = json.loads(read("header.npy").tobytes()) if "header.npy" in sizes else None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise ValueError("it is not an amn_control model")
        if header["version"] > VERSION:
            raise ValueError(
                f"it has the newer format version {header['version']}, and this release reads "
                f"up to {VERSION}: upgrade amn_control"
            )
        return header, {n.removesuffix(".npy"): read(n) for n in sizes if n != "header.npy"}


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Turn whatever a file's contents make go wrong into a ModelError that names the file."""
    try:
        yield
    except ModelError:
        raise
    except KeyError as error:
        raise ModelError(f"model file {path}: it lacks {error}") from error
    except (*_DAMAGE, OSError) as error:
        message = f"model file {path}: it is truncated, damaged or not a model ({error})"
        raise ModelError(message) from error
    except (ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"model file {path}: {error}") from error


def _check_size(total: int, header: int) -> None:
    for what, size, limit in (("it", total, MAX_BYTES), ("its header", header, MAX_HEADER_BYTES)):
        if size > limit:
            raise ValueError(f"{what} takes {size:,} bytes, and the limit is {limit >> 20} MiB")
