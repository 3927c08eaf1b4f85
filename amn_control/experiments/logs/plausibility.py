"""Refusing a log whose numbers cannot be in the units that they would be read in."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from amn_control.control.settings.description import JointLimits
from amn_control.experiments.logs.samples import Samples, moving
from amn_control.experiments.logs.table import ContentError
from amn_control.experiments.logs.units import SECONDS, SI, Conversion, unit_named

_SLOWEST_PERIOD, _SLOWEST_PROCESS_PERIOD = 0.2, 5.0  # s; a longer one needs a stated unit
_SHORTEST_PERIOD = 1e-5  # s
_LATEST_TIME = 1e11  # s: since 1970, in milliseconds or less, any date is later
_FARTHEST = 3 * math.pi  # rad; few joints but wheels turn more than a turn each way
_FASTEST = 30.0  # rad/s
_SPINNING = re.compile(r"wheel|caster|rotor|propeller|roller", re.I)
# Factors by which two measures of one motion may differ. The nearest units differ by 2 pi.
_VELOCITY_MISMATCH, _COMMAND_MISMATCH = 2.5, 4.0
_FOLLOWS = 0.75  # the share of a command's variance that the motion which follows it explains


def check_time(time: np.ndarray, period: float, implied: float | None, process: bool) -> None:
    """For times whose unit nobody stated. `implied` is the period that the velocities give."""
    slowest = _SLOWEST_PROCESS_PERIOD if process else _SLOWEST_PERIOD
    slowest = 300 * implied if implied else slowest
    latest = np.nanmax(time)
    if _SHORTEST_PERIOD < period <= slowest and latest < _LATEST_TIME:
        return
    likely = [
        name
        for name in ("ms", "us", "ns")
        if _SHORTEST_PERIOD < period * SECONDS[name] <= slowest
        and latest * SECONDS[name] < _LATEST_TIME
    ]
    loop = "" if process else " A slow loop's log needs --interface process."
    raise ContentError(
        f"time advances by {period:g} a row, which does not look like seconds. Give --unit time= "
        f"with s, ms, us or ns, name the column as in 'time [ms]', or give --rate.{loop}",
        ["--unit", f"time={likely[0]}"] if likely else [],
    )


def check_positions(
    sample: Samples,
    joints: Sequence[str],
    rate: float | None,
    conversion: Conversion,
    limits: Mapping[str, JointLimits],
) -> None:
    suspects = []
    for joint, position, stated in zip(
        joints, sample.position.T, conversion.stated["position"], strict=True
    ):
        position, limit = position[np.isfinite(position)], limits.get(joint, JointLimits())
        if len(position) < 2:
            continue
        reach = np.percentile(abs(position), 99)  # but for wild samples
        unit = "mm" if limit.prismatic else "4096/turn@2048" if reach > 720 else "deg"
        if reach > 2 * max(-limit.lower, limit.upper) + 0.1:
            raise ContentError(
                f"{joint} reaches {reach:.4g}, but the URDF's limits are {limit.lower:.3g} and "
                f"{limit.upper:.3g}. If this is that robot's log, its positions are in degrees, "
                "millimetres or counts: give --unit position=UNIT",
                [] if stated else ["--unit", f"position={unit}"],
            )
        stride = max(1, min(round(0.02 * (rate or 0)), len(position) - 1))  # over the noise
        steps = np.diff(position[::stride])
        speed = np.percentile(abs(steps), 90) * (rate or 0) / stride
        one_way = abs(steps.sum()) > 0.9 * abs(steps).sum() and reach > 360
        spins = limit.continuous or one_way or _SPINNING.search(joint)
        if (reach > _FARTHEST or speed > _FASTEST) and not (
            stated or spins or limit.upper < np.inf
        ):
            doing = (
                f"reaches {reach:.4g}" if reach > _FARTHEST else f"moves at {speed:.3g} a second"
            )
            suspects.append((f"{joint} {doing}", unit))
    # One odd joint among many is a gripper in its driver's own unit, which the node sees too.
    if suspects and 3 * len(suspects) >= moving(sample.position).sum():
        raise ContentError(
            f"{suspects[0][0]}, which looks like degrees or encoder counts and not like radians. "
            "Give --unit position= with deg, with counts per turn and at zero as in "
            "4096/turn@2048, with mm, or with rad",
            ["--unit", f"position={suspects[0][1]}"],
        )


def check_velocities(period: float, implied: float, conversion: Conversion) -> None:
    ratio = period / implied
    if _differs(ratio, _VELOCITY_MISMATCH) and not conversion.stated["velocity"].all():
        raise ContentError(
            f"the velocities are {ratio:.3g} times the positions' change per second, so one of "
            "them, or time, is in another unit. Give --unit for velocity, position or time",
            ["--unit", f"velocity={unit_named(conversion.scale('velocity') / ratio)}"],
        )


def check_commands(sample: Samples, quantity: str, conversion: Conversion, certain: bool) -> None:
    """Refuse commands that the measured `quantity` follows at another scale.

    Unless it is `certain` that they command it, they could be efforts that happen to look like
    the motion. Then the scale must be that of degrees, or shared by several joints.
    """
    commands, measured = sample.command, getattr(sample, quantity)
    commands = commands[:, np.isfinite(commands).any(axis=0)]
    measured = measured[:, moving(sample.position) & np.isfinite(measured).any(axis=0)]
    rows = np.isfinite(np.hstack([commands, measured])).all(axis=1)
    if rows.sum() < 10:
        return
    commands, measured = (x[rows][:, np.ptp(x[rows], axis=0) > 0] for x in (commands, measured))
    if not (commands.size and measured.size):
        return
    # An array's order is not known yet, so each command takes the joint that is most like it.
    alike = np.corrcoef(commands.T, measured.T)[: commands.shape[1], commands.shape[1] :]
    measured, fits = measured[:, alike.argmax(axis=1)], alike.max(axis=1).clip(0) ** 2
    sizes = commands.std(axis=0)
    ratios = sizes / measured.std(axis=0)
    ratio = ratios[sizes.argmax()]
    if np.average(fits, weights=sizes**2) < _FOLLOWS or not _differs(ratio, _COMMAND_MISMATCH):
        return
    degrees = not _differs(max(ratio, 1 / ratio) * SI["deg"], 1.2)
    degrees &= np.mean((commands / ratio - measured) ** 2) < (1 - _FOLLOWS) * measured.var(0).mean()
    agreeing = np.sum((fits > _FOLLOWS) & (abs(ratios / ratio - 1) < 0.2))
    shared = quantity == "position" and agreeing >= max(2, len(ratios) / 2)
    if certain or degrees or shared:
        kind = "degrees beside radians" if degrees else "another unit"
        efforts = "" if certain else ", or --interface effort if they are efforts"
        raise ContentError(
            f"the commands are {ratio:.3g} times the measured {quantity}, which looks like {kind}. "
            f"Give --unit for command or {quantity}{efforts}",
            ["--unit", f"command={unit_named(conversion.scale('command') / ratio)}"],
        )


def _differs(ratio: float, factor: float) -> bool:
    return not 1 / factor < ratio < factor
