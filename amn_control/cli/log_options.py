"""The arguments of every command that reads a log."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from amn_control.cli.arguments import add_joints, assignments
from amn_control.control.plants import INTERFACES

if TYPE_CHECKING:
    from amn_control.experiments.logs.log import Log


def add_log_arguments(parser: argparse.ArgumentParser, name: str = "log") -> None:
    """Add the log, as a positional argument or (`name="--log"`) an option, and how to read it."""
    parser.add_argument(
        name,
        type=Path,
        metavar="LOG",
        help="a ROS bag, a LeRobot dataset, or a table as text or Parquet",
    )
    group = parser.add_argument_group("reading the log (each is found from the log if omitted)")
    add = group.add_argument
    add("--state-topic", metavar="TOPIC", help="JointState, controller_state, Odometry or Float64")
    add("--command-topic", metavar="TOPIC", help="'none' ignores the commands")
    add_joints(group, "the joints to use, in command order; also names what has only numbers")
    add(
        "--interface",
        choices=INTERFACES,
        help="what the commands mean; twist and process are never guessed",
    )
    add("--rate", type=float, metavar="HZ", help="treat the rows as evenly spaced at this rate")
    add(
        "--column",
        action="append",
        default=[],
        metavar="SOURCE=NAME",
        help="read a table's column, by name or number, as time or <joint>/<quantity>; repeatable",
    )
    add(
        "--unit",
        action="append",
        default=[],
        metavar="NAME=UNIT",
        help="such as time=ms, position=deg, velocity=rpm or elbow/position=4096/turn; repeatable",
    )


def open_log(
    args: argparse.Namespace,
    joints: Sequence[str] | None = None,
    interface: str | None = None,
    urdf: str = "",
) -> "Log":
    """Open the log, and say on stderr what was found. The others are defaults for the options."""
    from amn_control.experiments.logs.log import Log
    from amn_control.experiments.logs.options import LogOptions

    options = LogOptions(
        args.state_topic,
        args.command_topic,
        args.joints,
        args.interface or interface,
        args.rate,
        assignments("--column", args.column),
        assignments("--unit", args.unit),
        joints,
        urdf,
    )
    log = Log(args.log, options)
    for note in log.notes:
        print(note, file=sys.stderr)
    return log
