"""`amn init`: a commented parameter file from a URDF or xacro."""

import argparse
import sys
from pathlib import Path

from amn_control.cli.arguments import add_joints, add_xacro_arguments
from amn_control.cli.description import read_description
from amn_control.control.plants import ARM_INTERFACES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("description", type=Path, metavar="URDF", help="a URDF or xacro file")
    add_xacro_arguments(parser)
    parser.add_argument("--out", type=Path, help="a new file to write (default: print)")
    parser.add_argument(
        "--interface",
        default="effort",
        choices=ARM_INTERFACES,
        help="what the joints take as commands (default: %(default)s)",
    )
    parser.add_argument(
        "--rate", type=float, default=500.0, help="of joint_states, in Hz (default: %(default)g)"
    )
    add_joints(parser, "in command order (default: all but a gripper's)")
    parser.add_argument(
        "--gravity-compensated",
        action="store_true",
        help="the arm holds its own weight at zero effort, as UR and Franka arms do",
    )
    parser.add_argument(
        "--direct-drive",
        action="store_true",
        help="no geared motors add inertia to the joints, as in Gazebo",
    )


def run(args: argparse.Namespace) -> None:
    from amn_control.cli.init_file import parameter_file

    text = parameter_file(
        read_description(args.description, args.mappings),
        args.joints,
        args.interface,
        args.rate,
        args.gravity_compensated,
        args.direct_drive,
    )
    if args.out is None:
        sys.stdout.write(text)
        return
    with args.out.open("x", encoding="utf-8") as file:  # never over a file that someone has tuned
        file.write(text)
    print(f"Wrote {args.out}. Start with:")
    print(f"  ros2 run amn_control amn_controller --ros-args --params-file {args.out}")
