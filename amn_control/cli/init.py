"""`amn init`: a commented parameter file from a URDF or xacro."""

import argparse
import shlex
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

from amn_control.cli.arguments import add_joints, add_xacro_arguments, numbers
from amn_control.cli.description import read_description
from amn_control.control.plants import ARM_INTERFACES, PLANTS

_LONGEST_DELAY = 100  # periods


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("description", type=Path, metavar="URDF", help="a URDF or xacro file")
    add_xacro_arguments(parser)
    add("--out", type=Path, help="a new file to write (default: print)")
    add(
        "--interface",
        default="effort",
        choices=ARM_INTERFACES,
        help="what the joints take as commands (default: %(default)s)",
    )
    add("--rate", type=float, default=500.0, help="of joint_states, in Hz (default: %(default)g)")
    add(
        "--delay",
        type=float,
        default=4.0,
        metavar="PERIODS",
        help="the longest time from a state to its command's arrival (default: %(default)g)",
    )
    add_joints(parser, "in command order (default: all but a gripper's)")
    for name, unit in (("effort", "N m or N"), ("velocity", "rad/s or m/s")):
        add(
            f"--{name}-limit",
            type=numbers,
            metavar="LIMIT ...",
            help=f"in {unit}, in place of the URDF's: one for all joints, or one for each",
        )
    add(
        "--gravity-compensated",
        action=argparse.BooleanOptionalAction,
        help="whether the arm holds its own weight at zero effort, as UR and Franka arms do",
    )
    add(
        "--direct-drive",
        action="store_true",
        help="no geared motors add inertia to the joints, as in Gazebo",
    )
    add(
        "--model",
        type=Path,
        help="where the node keeps what it learns (default: under ~/.ros/amn_control)",
    )


def run(args: argparse.Namespace) -> None:
    from amn_control.cli.init_file import check_robot, parameter_file
    from amn_control.cli.init_gains import Loop
    from amn_control.cli.init_robot import arm_joints, with_limits
    from amn_control.control.settings.description import joint_limits, moving_joints
    from amn_control.control.settings.node import topic_token
    from amn_control.control.settings.schema import validate

    torque = PLANTS[args.interface].torque
    if args.gravity_compensated is not None and not torque:
        raise ValueError("--gravity-compensated and its opposite are for --interface effort")
    if not 0 <= args.delay <= _LONGEST_DELAY:
        raise ValueError(f"--delay must be 0 to {_LONGEST_DELAY} periods, not {args.delay:g}")
    urdf = read_description(args.description, args.mappings)
    joints = args.joints or arm_joints(urdf)
    validate({"joints": joints, "update_rate": args.rate})
    joint_limits(urdf, joints)
    limits = {"effort": args.effort_limit, "velocity": args.velocity_limit}
    given = [name for name, values in limits.items() if values is not None]
    for name in given:
        urdf = with_limits(urdf, joints, name, limits[name])
    check_robot(urdf, joints, torque, given)

    robot = topic_token(ET.fromstring(urdf).get("name") or "robot")
    model = f"~/.ros/amn_control/{robot}_{args.interface}.npz"
    if args.model:
        model = str(args.model.expanduser().absolute())
    loop = Loop(args.rate, args.delay, args.gravity_compensated, args.direct_drive)
    text = parameter_file(urdf, joints, args.interface, loop, model)
    if not args.joints and (others := [j for j in moving_joints(urdf) if j not in joints]):
        print(f"Left out as a gripper's: {', '.join(others)}.", file=sys.stderr)
    if args.out is None:
        sys.stdout.write(text)
        return
    with args.out.open("x", encoding="utf-8") as file:  # never over a file that someone has tuned
        file.write(text)
    config = shlex.quote(f"config:={args.out}")
    print(f"Wrote {args.out}. Set its topics, then start the controller and its guard:")
    print(f"  ros2 launch amn_control controller.launch.py {config}")
