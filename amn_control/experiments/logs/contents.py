"""Which series of a file are the joints' states and commands, in what units and on what clock."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from amn_control.control.plants import ARM_INTERFACES, PLANTS
from amn_control.control.settings.description import moving_joints
from amn_control.experiments.logs import plausibility, topics
from amn_control.experiments.logs.commands import driven_joints, interface_of, steadied
from amn_control.experiments.logs.options import LogOptions
from amn_control.experiments.logs.pairing import HOLD_SECONDS, Selection, paired
from amn_control.experiments.logs.samples import Samples, completed, moving, spread
from amn_control.experiments.logs.survey import Survey, period_from_motion, period_from_stamps
from amn_control.experiments.logs.table import (
    ARRIVAL,
    MEASURED,
    Column,
    ContentError,
    Source,
    spelled_as,
)
from amn_control.experiments.logs.units import Conversion

_NOTHING = Column("", "", "")


class Contents:
    def __init__(self, source: Source, options: LogOptions) -> None:
        self._source, self._options = source, options
        self._states = topics.state_topic(source.topics, options.state_topic, options.command_topic)
        self.command_topic = topics.command_topic(
            source.topics, self._states, options.command_topic
        )
        self.interface = options.interface
        self.sampled_commands = False
        self._labels: dict[str, str] = {}  # the user's name for a joint of the file
        self._wanted = self._name_joints()
        joints = self._wanted or self._all_joints()
        commands = self._command_columns()
        unnamed = bool(commands) and source.topics[commands[0].topic].kind == "array"
        if unnamed:
            joints = self._array_joints(joints, commands)
        else:
            by_joint = {column.joint: column for column in commands}
            if self._states and commands and not self._wanted:
                joints = self._commanded([joint for joint in by_joint if joint in joints], by_joint)
            commands = [by_joint.get(joint, _NOTHING) for joint in joints]
        self._settle_interface(joints, commands)
        self.joints = self._labelled(joints)
        self._check_units()
        self._add_notes(unnamed)

    def chunks(self) -> Iterator[Samples]:
        row = 0
        for chunk in self._converted():
            if self._even_rate:
                chunk.time = np.arange(row, row + len(chunk)) / self._even_rate
            for quantity, joints in self._unfilled.items():
                getattr(chunk, quantity)[:, joints] = np.nan
            row += len(chunk)
            yield chunk

    def _converted(self) -> Iterator[Samples]:
        return map(self._conversion.apply, paired(self._source, self.selection))

    def _labelled(self, joints: list[str]) -> list[str]:
        return [self._labels.get(joint, joint) for joint in joints]

    def _name_joints(self) -> list[str]:
        """The joints that the options ask for, as the file names them."""
        options, topic = self._options, self._source.topics[self._states]
        known, asked = topic.series["position"], options.joints or options.needed_joints or []
        joints = [spelled_as(joint, known) for joint in asked]
        if topic.kind == "scalar":
            self._labels = {known[0]: self._states.rpartition("/")[2]}
        names_all = topic.numbered and len(asked) == len(known) and set(joints) != set(known)
        if names_all and (options.joints or len(known) == 1):
            self._labels = dict(zip(known, asked, strict=True))
            return []
        self._labels |= dict(zip(joints, asked, strict=True))
        return self._with_positions(joints)

    def _all_joints(self) -> list[str]:
        series = self._source.topics[self._states].series
        known = series["position"]
        return known if self._states else self._with_positions(sum(series.values(), known))

    def _with_positions(self, joints: list[str]) -> list[str]:
        topic, joints = self._source.topics[self._states], list(dict.fromkeys(joints))
        known = topic.series["position"]
        if missing := [joint for joint in joints if joint not in known]:
            naming = f". Name all {len(known)}, in that order, with --joints" * topic.numbered
            raise ContentError(
                f"it has no position for {', '.join(missing)}; it has for "
                f"{', '.join(known)}{naming}"
            )
        return joints

    def _commanded(self, joints: list[str], commands: dict[str, Column]) -> list[str]:
        if not joints:
            raise ContentError(f"{self.command_topic} commands none of the joints that have states")
        if self.interface != "twist":
            return joints
        # A twist has six components, of which a base uses two or three.
        varying = self._varying([commands[joint] for joint in joints], np.all)
        return [joint for joint, varies in zip(joints, varying, strict=True) if varies] or joints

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
            used = {key: some for key, some in columns.items() if self._varying(some, np.any).any()}
            columns = used or columns
        if self.interface not in columns and (self.interface or len(columns) > 1):
            raise ContentError(
                f"{name} carries {' and '.join(columns)} commands; name one with --interface",
                [] if self.interface else ["--interface", next(iter(columns))],
            )
        self.interface = self.interface or next(iter(columns))
        return columns[self.interface]

    def _varying(self, columns: list[Column], enough: Callable[[np.ndarray], object]) -> np.ndarray:
        """Which columns vary, reading on until `enough` of them do."""
        varying = np.zeros(len(columns), bool)
        for block in self._source.blocks(columns):
            varying |= spread(block) > 0
            if enough(varying):
                break
        return varying

    def _array_joints(self, joints: list[str], commands: list[Column]) -> list[str]:
        commands.sort(key=lambda column: int(column.joint))
        in_order = list(range(len(joints))) if len(joints) == len(commands) else None
        if self._wanted or len(joints) == 1:
            order = in_order
        else:
            self._settle_interface(joints, commands)
            order = driven_joints(self._derived_sample(), str(self.interface), self.rate or 0)
            order = order or (in_order if self._labels else None)
        if order is None:
            known = ", ".join(self._source.topics[self._states].series["position"])
            raise ContentError(
                f"{self.command_topic} has {len(commands)} values and no names, and which joints "
                f"they drive is not clear. List those {len(commands)} in the array's order with "
                f"--joints; the states have {known}"
            )
        return [joints[index] for index in order]

    def _settle_interface(self, joints: list[str], commands: list[Column]) -> None:
        """Look at the log, and find what its commands mean."""
        named = [name for name in ARM_INTERFACES if name in (self.command_topic or "").lower()]
        self.interface = self.interface or (named[0] if len(named) == 1 else None)
        known = self.interface is not None
        self._look_at(joints, commands, _followed(self.interface or "position"))
        if not self.survey.present("command").any():
            self.interface = None
            return
        if not known:
            self.interface = interface_of(self._steady_sample())
            if self.interface != "position" and self._conversion.converts("command"):
                self._look_at(joints, commands, _followed(self.interface))
                self.interface = interface_of(self._steady_sample())
        if followed := _followed(str(self.interface)):
            sample = self._steady_sample()
            plausibility.check_commands(sample, followed, self._conversion, certain=True)
        elif not known:
            sample = self._steady_sample()
            for quantity in ("position", "velocity"):
                plausibility.check_commands(sample, quantity, self._conversion, certain=False)

    def _derived_sample(self) -> Samples:
        sample = self.survey.sample
        if not self.rate:
            return sample
        return Samples.joined(list(completed([sample], 1 / self.rate, sampled=False)))

    def _steady_sample(self) -> Samples:
        return steadied(self._derived_sample(), self.rate or 0)

    def _look_at(self, joints: list[str], commands: list[Column], followed: str | None) -> None:
        """`followed` is the quantity whose unit the commands have, unless they state their own."""
        options, source = self._options, self._source
        columns = {q: [Column(self._states, joint, q) for joint in joints] for q in MEASURED}
        heard = next(source.blocks(columns["position"]), np.empty((0, len(joints))))
        lead = int(np.isfinite(heard).sum(axis=0).argmax())
        process = options.interface == "process"
        hold = math.inf if process else HOLD_SECONDS  # a valve stays where it was put
        self.selection = Selection(self._states, joints, commands, lead, hold, options.jointed)
        # A loop's node sees its measurement in whatever unit it has.
        in_file = {} if process else source.units
        self._conversion = Conversion(
            self._labelled(joints),
            columns | {"command": commands},
            options.units,
            in_file,
            followed,
        )
        efforts = set(joints) & set(source.topics[self._states].series.get("effort", ()))
        expected = {"effort": len(efforts), "command": sum(c != _NOTHING for c in commands)}
        self.survey = Survey(self._converted(), expected)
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
        period = period_from_stamps(sample.time[np.isfinite(sample.position).any(axis=1)])
        implied = period_from_motion(sample)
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
        elif period and ARRIVAL not in self._source.units:
            process = self._options.interface == "process"
            plausibility.check_time(sample.time, period, implied, process)
        if self._even_rate:
            sample.time = np.arange(len(sample)) / self._even_rate
        self.rate = self._even_rate or (float(f"{1 / period:.4g}") if period else None)

    def _check_units(self) -> None:
        options, sample = self._options, self.survey.sample
        for name in options.units:
            if (joint := name.rpartition("/")[0]) and joint not in self.joints:
                raise ContentError(f"--unit names {joint}; the joints are {', '.join(self.joints)}")
        if not options.jointed:
            return
        limits = moving_joints(options.urdf) if options.urdf else {}
        plausibility.check_positions(sample, self.joints, self.rate, self._conversion, limits)
        if self.rate and (implied := period_from_motion(sample)):
            plausibility.check_velocities(1 / self.rate, implied, self._conversion)

    def _add_notes(self, unnamed_commands: bool) -> None:
        self.notes[:0] = [f"States are from {self._states}."] * bool(self._states)
        self.notes += self._source.notes
        if self._source.topics[self._states].numbered and not self._labels:
            self.notes.append("The joints have only numbers; --joints names them, in that order.")
        if self.interface:
            where = f" on {self.command_topic}" if self.command_topic else ""
            self.notes.append(f"Commands{where} are read as {self.interface} commands.")
        if unnamed_commands:
            self.notes.append(f"The command array's order is taken as {', '.join(self.joints)}.")
        others = topics.able_to_command(self._source.topics, self._states)
        if others and self.command_topic is None and not self._options.command_topic:
            self.notes.append(f"If {' or '.join(others)} holds commands, give --command-topic.")


def _followed(interface: str) -> str | None:
    """The measured quantity that follows a command."""
    plant = PLANTS[interface]
    return "position" if plant.per_position else "velocity" if plant.per_velocity else None
