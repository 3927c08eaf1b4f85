"""A robot's log, whatever its format, as chunks of samples."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from amn_control.experiments.logs.contents import Contents
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.samples import Samples, completed
from amn_control.experiments.logs.sources import open_source
from amn_control.experiments.logs.table import Column, ContentError, LogError


class Log:
    """An open log. Use it in a `with` block; each `chunks()` call reads it from the start.

    joints     names, in the order of the columns of `Samples`
    target     "command", "effort" (measured, perhaps a motor current) or None: what can be learned
    outputs    the joints that have the target; the others are inputs only
    interface  what the commands mean; None without commands
    rate       states per second; None if neither stamps nor velocities tell
    notes      what the reader concluded, to show to the user
    """

    def __init__(self, path: Path | str, options: LogOptions | None = None) -> None:
        self.path, self.options = Path(path), options or LogOptions()
        if not self.path.exists():
            raise LogError(f"{path} does not exist")
        with ExitStack() as on_failure:
            try:
                self._source = open_source(self.path, self.options)
                on_failure.callback(self.close)
                interface = self.options.interface or self._source.interface
                self.options = replace(self.options, interface=interface)
                self._contents = contents = Contents(self._source, self.options)
            except ContentError as error:
                raise LogError(f"{path}: {error}", error.options_to_try) from None
            on_failure.pop_all()
        self.joints = contents.joints
        self.state_topic, self.command_topic = contents.selection.topic, contents.command_topic
        self.interface, self.rate, self.notes = contents.interface, contents.rate, contents.notes
        self.sampled_commands = contents.sampled_commands  # they come from controller_state
        commands = self._source.topics.get(str(self.command_topic))
        self.command_kind = commands.kind if commands else None
        present = contents.survey.present
        self.target = next((name for name in ("command", "effort") if present(name).any()), None)
        self.outputs = list(compress(self.joints, present(self.target))) if self.target else []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()

    @cached_property
    def rows(self) -> int:
        """The number of rows. It is an estimate where publishers share a bag's state topic."""
        selection = self._contents.selection
        lead = Column(selection.topic, selection.joints[selection.lead], "position")
        return self._source.count(lead)

    def chunks(self, derive: bool = True, progress: str = "") -> Iterator[Samples]:
        """Every row, in order: one per state message, or per non-empty row of a plain CSV file.

        With `derive`, missing velocities and accelerations are filled in. Without, the rows are
        what a live node would have heard. `progress` labels a bar, shown on a terminal.
        """
        chunks = self._contents.chunks()
        if derive and self.rate:
            chunks = self.completed(chunks)
        elif derive:
            sample = self._contents.survey.sample
            if np.isnan(sample.velocity + sample.acceleration).all(axis=0).any():
                self.require_rate("derive velocities and accelerations")
        if not (progress and sys.stderr.isatty()):
            yield from chunks
            return
        with tqdm(
            desc=progress, total=self.rows, unit=" rows", unit_scale=True, leave=False
        ) as bar:
            for chunk in chunks:
                yield chunk
                bar.update(len(chunk))

    def completed(self, chunks: Iterable[Samples]) -> Iterator[Samples]:
        """The same rows, with missing velocities and accelerations derived."""
        period = 1 / self.require_rate("derive velocities and accelerations")
        return completed(chunks, period, self.sampled_commands, wraps=self.options.jointed)

    def read(self, derive: bool = True, progress: str = "") -> Samples:
        """All of `chunks()` at once."""
        return Samples.joined(list(self.chunks(derive, progress)))

    def require_rate(self, purpose: str) -> float:
        if not self.rate:
            raise LogError(
                f"{self.path} has no advancing time column, which is needed to {purpose}. "
                "Add one, or give --rate"
            )
        return self.rate

    def require_learnable(self) -> None:
        """Refuse a log that any model would seem to fit perfectly."""
        survey = self._contents.survey
        if not survey.moves:
            raise LogError(f"{self.path} has no motion: no joint moves, so nothing can be learned")
        if not self.target:
            raise LogError(
                f"{self.path} has neither commands nor efforts to learn. Record the command topic "
                "too, or add <joint>/command columns"
            )
        if not survey.varies(self.target):
            raise LogError(
                f"{self.path} has a constant {self.target} on every joint: nothing can be learned"
            )

    def summary(self) -> dict[str, Any]:
        """Plain values, for JSON and reports."""
        names = ("state_topic", "command_topic", "joints", "outputs", "target", "interface", "rate")
        facts = {name: getattr(self, name) for name in names}
        return {"path": str(self.path), **facts, "notes": self.notes}
