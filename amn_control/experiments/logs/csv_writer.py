"""Writing CSV that both spreadsheets and the log reader open as it was meant."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np


def text_cell(text: str) -> str:
    """A cell that no spreadsheet runs as a formula, whichever separator it splits on."""
    if re.match(r"[\s=+\-@'#]", text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;|\t\r\n]', text) else text


def write_csv(path: Path | str, names: Sequence[str], blocks: Iterable[np.ndarray]) -> int:
    """Write blocks of shape (rows, names), and return the row count.

    The file appears only once it is whole. A column named `time` keeps its microseconds.
    """
    path = Path(path)
    partial = path.with_name(f".{path.name}.partial")
    line = ",".join("%r" if name == "time" else "%.12g" for name in names) + "\n"
    rows = 0
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.write(",".join(map(text_cell, names)) + "\n")
            for block in blocks:
                file.writelines(line % tuple(row) for row in block.tolist())
                rows += len(block)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return rows
