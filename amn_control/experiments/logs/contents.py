"""Which series of a file are the joints' states and commands, and on what clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from amn_control.control.plants import ARM_INTERFACES
from amn_control.experiments.logs import topics
from amn_control.experiments.logs.commands import driven_joints, interface_of
from amn_control.experiments.logs.pairing import Selection, paired
from amn_control.experiments.logs.samples import Samples, completed, moving, spread
from amn_control.experiments.logs.survey import Survey, period_from_motion, period_from_stamps
from amn_control.experiments.logs.table import (
    Column,
    ContentError,
    LogError,
    Source,
    spelled_as,
)

_NOTHING = Column("", "", "")


@dataclass(frozen=True)
class LogOptions:
    """Each is found from the log where it is None."""

    state_topic: str | None = None
    command_topic: str | None = None  # "none" ignores the commands
    joints: Sequence[str] | None = None  # which joints, in what order; also an array's order
    interface: str | None = None
    rate: float | None = None  # Hz; replaces the log's own times

    def __post_init__(self) -> None:
        if self.interface not in (None, *ARM_INTERFACES):
            raise LogError(f"interface is {self.interface!r}; use {', '.join(ARM_INTERFACES)}")
        if self.rate is not None and not 0 < self.rate < np.inf:
            raise LogError(f"rate must be a positive number of Hz, not {self.rate}")
        if self.joints and len(set(self.joints)) < len(self.joints):
            raise LogError(f"a joint is named twice in {', '.join(self.joints)}")


class Contents:
    def __init__(self, source: Source, options: LogOptions) -> None:
        self._source, self._options = source, options
        self._states = topics.state_topic(source.topics, options.state_topic)
        self.command_topic = topics.command_topic(
            source.topics, self._states, options.command_topic
        )
        self.interface = options.interface
        self.sampled_commands = False
        joints = self._named_joints()
        commands = self._command_columns()
        unnamed = bool(commands) and source.topics[commands[0].topic].kind == "array"
        if unnamed:
            joints = self._array_joints(joints, commands)
        else:
            by_joint = {column.joint: column for column in commands}
            if self._states and commands and not options.joints:
                joints = [joint for joint in by_joint if joint in joints]
            commands = [by_joint.get(joint, _NOTHING) for joint in joints]
        self._look_at(joints, commands)
        self.joints = list(options.joints or joints)
        if not self.survey.present("command").any():
            self.interface = None
        elif not self.interface:
            self.interface = self._infer_interface()
        if self._states:
            self.notes.insert(0, f"States are from {self._states}.")
        if self.interface:
            where = f" on {self.command_topic}" if self.command_topic else ""
            self.notes.append(f"Commands{where} are read as {self.interface} commands.")
        if unnamed:
            self.notes.append(f"The command array's order is taken as {', '.join(joints)}.")

    def chunks(self) -> Iterator[Samples]:
        row = 0
        for chunk in paired(self._source, self.selection):
            if self._even_rate:
                chunk.time = np.arange(row, row + len(chunk)) / self._even_rate
            for quantity, joints in self._unfilled.items():
                getattr(chunk, quantity)[:, joints] = np.nan
            row += len(chunk)
            yield chunk

    def _named_joints(self) -> list[str]:
        series = self._source.topics[self._states].series
        known = series["position"]
        if self._options.joints:
            joints = [spelled_as(joint, known) for joint in self._options.joints]
        else:
            joints = known if self._states else list(dict.fromkeys(sum(series.values(), known)))
        if missing := [joint for joint in joints if joint not in known]:
            raise ContentError(
                f"it has no position for {', '.join(missing)}; it has for {', '.join(known)}"
            )
        return joints

    def _command_columns(self) -> list[Column]:
        name = self.command_topic
        if name is None:
            return []
        series = topics.command_series(self._source.topics[name], name == self._states)
        columns = {
            quantity.removeprefix("output/"): [Column(name, joint, quantity) for joint in names]
            for quantity, names in series.items()
        }
        self.sampled_commands = any(quantity.startswith("output/") for quantity in series)
        if "command" in columns:
            return columns["command"]
        if not self.interface and len(columns) > 1:  # publishers pad unused fields with zeros
            columns = {key: some for key, some in columns.items() if self._varies(some)} or columns
        if self.interface not in columns and (self.interface or len(columns) > 1):
            raise ContentError(
                f"{name} carries {' and '.join(columns)} commands; name one with --interface"
            )
        self.interface = self.interface or next(iter(columns))
        return columns[self.interface]

    def _varies(self, columns: list[Column]) -> bool:
        return any((spread(block) > 0).any() for block in self._source.blocks(columns))

    def _array_joints(self, joints: list[str], commands: list[Column]) -> list[str]:
        commands.sort(key=lambda column: int(column.joint))
        if self._options.joints:
            order = list(range(len(joints))) if len(joints) == len(commands) else None
        else:
            self._look_at(joints, commands)
            self.interface = self.interface or self._infer_interface()
            order = driven_joints(self._derived_sample(), self.interface, self.rate or 0)
        if order is None:
            known = ", ".join(self._source.topics[self._states].series["position"])
            raise ContentError(
                f"{self.command_topic} has {len(commands)} values and no names, and which joints "
                f"they drive is not clear. List those {len(commands)} in the array's order with "
                f"--joints; the states have {known}"
            )
        return [joints[index] for index in order]

    def _infer_interface(self) -> str:
        named = [name for name in ARM_INTERFACES if name in (self.command_topic or "").lower()]
        return named[0] if len(named) == 1 else interface_of(self._derived_sample())

    def _derived_sample(self) -> Samples:
        sample = self.survey.sample
        if not self.rate:
            return sample
        return Samples.joined(list(completed([sample], 1 / self.rate, sampled=False)))

    def _look_at(self, joints: list[str], commands: list[Column]) -> None:
        positions = [Column(self._states, joint, "position") for joint in joints]
        heard = next(self._source.blocks(positions), np.empty((0, len(joints))))
        self.selection = Selection(
            self._states, joints, commands, int(np.isfinite(heard).sum(axis=0).argmax())
        )
        efforts = set(joints) & set(self._source.topics[self._states].series.get("effort", ()))
        expected = {"effort": len(efforts), "command": sum(c != _NOTHING for c in commands)}
        self.survey = Survey(paired(self._source, self.selection), expected)
        self.notes: list[str] = []
        self._find_unfilled(self.survey.sample)
        self._find_clock(self.survey.sample)

    def _find_unfilled(self, sample: Samples) -> None:
        """Some drivers send zeros for what they do not measure."""
        self._unfilled: dict[str, np.ndarray] = {}
        for quantity, integral in (("velocity", "position"), ("acceleration", "velocity")):
            values = getattr(sample, quantity)
            zero = (spread(values) == 0) & ~np.nan_to_num(values).any(axis=0)
            wrong = zero & moving(getattr(sample, integral))
            if wrong.any():
                self._unfilled[quantity] = zero
                values[:, zero] = np.nan
                self.notes.append(f"A {quantity} that stays zero during motion is ignored.")

    def _find_clock(self, sample: Samples) -> None:
        period, implied = period_from_stamps(sample.time), period_from_motion(sample)
        self._even_rate = None
        if self._options.rate:
            self._even_rate = self._options.rate
        elif period is None and self._states and self.selection.use_stamps:
            self.selection = self.selection._replace(use_stamps=False)
            self.survey.sample = sample = next(self.chunks())
            self.notes.append("The stamps do not advance, so times of arrival are used.")
            return self._find_clock(sample)
        elif period is None and implied:
            self._even_rate = float(f"{1 / implied:.2g}")
            self.notes.append(f"There are no times; the velocities imply {self._even_rate:g} Hz.")
        elif period and not (
            1e-5 < period < 300 * (implied or 1) and np.nanmax(sample.time) < 1e11
        ):
            raise ContentError(
                f"time advances by {period:g} a row, which does not look like seconds. "
                "Name the column 'time [ms]', 'time [us]' or 'time [ns]', or give --rate"
            )
        if self._even_rate:
            sample.time = np.arange(len(sample)) / self._even_rate
        self.rate = self._even_rate or (float(f"{1 / period:.4g}") if period else None)
