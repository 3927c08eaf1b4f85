"""`amn init`: a commented parameter file from a URDF or xacro."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("description", type=Path, metavar="URDF", help="a URDF or xacro file")
    parser.add_argument("mappings", nargs="*", metavar="NAME:=VALUE", help="xacro arguments")
    parser.add_argument("--out", type=Path, help="a new file to write (default: print)")
    parser.add_argument(
        "--interface",
        default="effort",
        choices=["effort", "position", "velocity"],
        help="what the joints take as commands (default: %(default)s)",
    )
    parser.add_argument(
        "--rate", type=float, default=500.0, help="of joint_states, in Hz (default: %(default)g)"
    )
    parser.add_argument(
        "--joints", nargs="+", metavar="JOINT", help="in command order (default: all but fingers)"
    )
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


def read_description(path: Path, mappings: list[str]) -> str:
    """Return the URDF's text, with any xacro expanded."""
    import xml.etree.ElementTree as ET

    if not all(":=" in mapping for mapping in mappings):
        raise ValueError(f"xacro arguments look like NAME:=VALUE, unlike {' '.join(mappings)}")
    try:
        robot = ET.parse(path).getroot()
    except ET.ParseError as error:
        raise ValueError(f"{path} is not XML: {error}") from error
    text = ET.tostring(robot, encoding="unicode")
    if "xacro" not in text and path.suffix.lower() != ".xacro":
        return text

    import xacro

    try:
        arguments = dict(mapping.split(":=", 1) for mapping in mappings)
        return xacro.process_file(str(path), mappings=arguments).toxml()
    except xacro.XacroException as error:
        raise ValueError(f"xacro cannot expand {path}: {error}") from error
