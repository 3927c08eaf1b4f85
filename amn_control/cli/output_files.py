"""Output files, which never cost the user a file that was there."""

import filecmp
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any long work, files that cannot be written or that are something else.

    `outputs` is by the suffix that each kind of file has.
    """
    taken = [path.resolve() for path in inputs if path]
    for suffix, path in outputs.items():
        if path is None:
            continue
        place = path.resolve()
        if place in taken or (place.name == "metadata.yaml" and place.parent in taken):
            raise ValueError(f"{path} is already an input or output; choose another name")
        if place.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give a file's name")
        if place.exists() and not (place.is_file() and place.suffix.lower() == suffix):
            raise FileExistsError(f"{path} exists and is no {suffix} file; choose another name")
        if not place.parent.is_dir():
            raise FileNotFoundError(f"the folder of {path} does not exist")
        if not os.access(place.parent, os.W_OK):
            raise PermissionError(f"the folder of {path} is not writable")
        taken.append(place)


@contextmanager
def keeping_old(path: Path) -> Iterator[None]:
    """Around the writing of `path`: what it held stays, as arm.old1.npz, arm.old2.npz and so on.

    If the writing fails, the old file is put back.
    """
    path = path.resolve()
    if not path.exists():
        yield
        return
    names = (path.with_stem(f"{path.stem}.old{number}") for number in count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    try:
        shutil.copy2(path, kept)
    except BaseException:
        kept.unlink(missing_ok=True)
        raise
    try:
        yield
    except BaseException:
        kept.replace(path)
        raise
    if filecmp.cmp(path, kept, shallow=False):
        kept.unlink()
    else:
        print(f"The earlier {path.name} is kept as {kept.name}.", file=sys.stderr)
