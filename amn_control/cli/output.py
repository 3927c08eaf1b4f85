"""Results: aligned tables, JSON, and the files that they go to."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from amn_control.experiments.report.markup import shown

_BAG = (".yaml", ".mcap", ".db3", ".bag", ".zstd")


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [[column.replace("_", " ") for column in columns]]
    lines += [[shown(row.get(column)) for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_json(value: Any) -> None:
    """JSON has no NaN, so what is unknown becomes null."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2))


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse, before any long work, files that cannot be written or that would replace another."""
    taken = [path.resolve() for path in inputs if path]
    for path in filter(None, outputs):
        place = path.resolve()
        if place in taken or (place.exists() and place.parent in taken and place.suffix in _BAG):
            raise ValueError(f"{path} is already an input or output; choose another name")
        if place.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give a file's name")
        if not place.parent.is_dir():
            raise FileNotFoundError(f"the folder of {path} does not exist")
        if not os.access(place.parent, os.W_OK):
            raise PermissionError(f"the folder of {path} is not writable")
        taken.append(place)
