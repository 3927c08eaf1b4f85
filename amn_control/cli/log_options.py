"""The arguments of every command that reads a log."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from amn_control.experiments.logs.log import Log


def add_log_arguments(parser: argparse.ArgumentParser, name: str = "log") -> None:
    """Add the log, as a positional argument or (`name="--log"`) an option, and how to read it."""
    parser.add_argument(
        name,
        type=Path,
        metavar="LOG",
        help="a rosbag2 folder, an .mcap, .db3 or ROS 1 .bag file, or a CSV file",
    )
    group = parser.add_argument_group("reading the log (each is found from the log if omitted)")
    group.add_argument("--state-topic", metavar="TOPIC", help="JointState or controller_state")
    group.add_argument(
        "--command-topic",
        metavar="TOPIC",
        help="Float64MultiArray, JointState or controller_state; 'none' ignores the commands",
    )
    group.add_argument(
        "--joints",
        type=lambda text: [joint.strip() for joint in text.split(",")],
        metavar="A,B,...",
        help="the joints to use, in command order; this also names a command array's elements",
    )
    group.add_argument(
        "--interface", choices=("effort", "position", "velocity"), help="what the commands mean"
    )
    group.add_argument(
        "--rate", type=float, metavar="HZ", help="treat the rows as evenly spaced at this rate"
    )


def open_log(args: argparse.Namespace, joints: Sequence[str] | None = None) -> "Log":
    """Open the log, and say on stderr what was found. `joints` is the default for --joints."""
    from amn_control.experiments.logs.contents import LogOptions
    from amn_control.experiments.logs.log import Log

    options = LogOptions(
        args.state_topic, args.command_topic, args.joints or joints, args.interface, args.rate
    )
    log = Log(args.log, options)
    for note in log.notes:
        print(note, file=sys.stderr)
    return log
