"""From one row per message to one row per state, each with the command that answered it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amn_control.experiments.logs.samples import Samples
from amn_control.experiments.logs.table import ARRIVAL, MEASURED, Column, Source
from amn_control.stray_zeros import cannot_reach_zero

HOLD_SECONDS = 0.5


class Selection(NamedTuple):
    topic: str
    joints: Sequence[str]
    commands: Sequence[Column]
    lead: int  # each message that has this joint makes a row
    hold: float  # s for which a command or another publisher's state counts
    jointed: bool
    use_stamps: bool = True

    @property
    def columns(self) -> list[Column]:
        clocks = [ARRIVAL, Column(self.topic, "", "stamp"), Column(self.topic, "", "nanosec")]
        states = [Column(self.topic, j, quantity) for quantity in MEASURED for j in self.joints]
        return [*clocks, *states, *self.commands]


def paired(source: Source, selection: Selection) -> Iterator[Samples]:
    """Each state takes the last command that arrived before the next state, as the node does."""
    pairing = _Pairing(selection)
    columns = selection.columns
    past = waiting = np.empty((0, len(columns)))
    blocks = source.blocks(columns)
    following = next(blocks, None)
    while following is not None:
        block, following = following, next(blocks, None)
        table = np.concatenate([past, waiting, block])
        table[np.isinf(table)] = np.nan
        table[:, 0] = np.where(np.isnan(table[:, 0]), _stamps(table), table[:, 0])
        if selection.jointed:
            pairing.drop_stray_zeros(table)
        # The last state waits for its command, unless the states have stopped.
        states = pairing.state_rows(table)
        waits = following is not None and len(states) and states[-1] >= len(table) - len(block)
        end = states[-1] if waits else len(table)
        if len(samples := pairing.samples(table, len(past), end)):
            yield samples
        latest = _latest(np.isfinite(table[:end]))[-1:]
        past, waiting = table[np.unique(latest[latest >= 0])], table[end:]


class _Pairing:
    def __init__(self, selection: Selection) -> None:
        self._joints = len(selection.joints)
        self._lead = selection.lead
        self._plain = not selection.topic  # every row of a plain CSV file is a sample
        self._use_stamps, self._hold = selection.use_stamps, selection.hold

    def state_rows(self, table: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isfinite(table[:, 3 + self._lead]))

    def drop_stray_zeros(self, table: np.ndarray) -> None:
        """A stray joint_state_publisher sends zeros between the real states, far from both."""
        rows = self.state_rows(table)
        position = np.nan_to_num(table[rows, 3 : 3 + self._joints])
        zero, real = np.flatnonzero(~position.any(axis=1)), np.flatnonzero(position.any(axis=1))
        if self._plain or len(real) < 2:
            return
        following = np.searchsorted(real, zero).clip(1, len(real) - 1)
        before, after = real[following - 1], real[following]
        far = cannot_reach_zero(position[after], position[after] - position[before])
        soon = np.abs(table[rows[after], 0] - table[rows[zero], 0]) < HOLD_SECONDS
        table[rows[zero[far.any(axis=1) & soon]], 3 : 3 + len(MEASURED) * self._joints] = np.nan

    def samples(self, table: np.ndarray, start: int, end: int) -> Samples:
        arrival, stamp = table[:, 0], _stamps(table)
        time = np.where(np.isfinite(stamp) & self._use_stamps, stamp, arrival)
        commands_at = 3 + len(MEASURED) * self._joints
        measured = table[:, 3:commands_at].reshape(len(table), len(MEASURED), self._joints)
        commands = table[:, commands_at:]

        states = self.state_rows(table)
        rows = np.arange(start, end) if self._plain else states[(states >= start) & (states < end)]
        before_next = np.append(states, len(table))[np.searchsorted(states, rows, "right")] - 1

        def take(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
            stale = (chosen < 0) | (np.abs(arrival[chosen] - arrival[rows, None]) > self._hold)
            return np.where(stale, np.nan, np.take_along_axis(values, chosen, axis=0))

        answer = _latest(np.isfinite(commands))[before_next]
        if self._plain:  # a row's own command comes first, and without a clock none is held
            own = np.isfinite(commands[rows]) | np.isnan(arrival[rows, None])
            answer = np.where(own, rows[:, None], answer)
        heard = np.isfinite(measured[:, 0])
        if self._plain or heard[rows].all():
            quantities = list(measured[rows].transpose(1, 0, 2))
        else:  # joints that come in other messages take the nearer of two
            latest = _latest(heard)
            early, late = latest[rows], latest[before_next]
            nearer = np.abs(time[late] - time[rows, None]) < np.abs(time[early] - time[rows, None])
            chosen = np.where(nearer | (early < 0), late, early)
            quantities = [take(values, chosen) for values in measured.transpose(1, 0, 2)]
        fresh = (answer >= rows[:, None]).any(axis=1)
        position, velocity, acceleration, effort = quantities
        command = take(commands, answer)
        return Samples(time[rows], position, velocity, acceleration, effort, command, fresh)


def _stamps(table: np.ndarray) -> np.ndarray:
    """NaN where a message has none."""
    stamps = np.nan_to_num(table[:, 1]) + np.nan_to_num(table[:, 2]) * 1e-9
    return np.where(stamps > 0, stamps, np.nan)


def _latest(present: np.ndarray) -> np.ndarray:
    """For each cell, the last row up to its own where the column is present, or -1."""
    return np.maximum.accumulate(np.where(present, np.arange(len(present))[:, None], -1), axis=0)
