"""`amn`: choose a sub-command, run it, and turn the user's mistakes into one line."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module

from amn_control.cli.arguments import Parser

# Each is a module of amn_control.cli with add_arguments(parser) and run(args), which may return
# an exit status. Only the chosen module is imported.
COMMANDS = {
    "demo": "Watch a simulated arm learn its own dynamics over ROS 2 topics.",
    "init": "Write a commented parameter file from a URDF or xacro.",
    "fit": "Learn a model from a log, and score it on held-out motion.",
    "predict": "Write what a model predicts for each row of a log.",
    "replay": "Stream a log through the node's learner, and compare configurations.",
    "inspect": "Show a saved model's structure, coverage, rules and curves.",
}
# The extra that installs each optional dependency.
EXTRAS = {
    "joblib": "logs",
    "matplotlib": "plot",
    "mujoco": "sim",
    "pinocchio": "urdf",
    "pyarrow": "logs",
    "rclpy": "ros",
    "rosbags": "logs",
    "xacro": "urdf",
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        prog="amn", description="Online learning control with associative memory networks."
    )
    choices = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = choices.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:
            module = import_module(f"amn_control.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.read(arguments or ["--help"])


def main(arguments: Sequence[str] | None = None) -> int:
    # Read when numpy loads. On matrices this small, threads made a fit twice as slow.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    arguments = sys.argv[1:] if arguments is None else arguments
    args = parse(arguments)
    try:
        return args.run(args) or 0
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError) as error:
        problem = " ".join(str(error).splitlines())
        if options := getattr(error, "options_to_try", None):
            problem += f"\nCheck this guess, and try: {shlex.join(['amn', *arguments, *options])}"
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package not in EXTRAS:
            raise
        problem = f"{package} is not installed; it comes with the extra [{EXTRAS[package]}]"
    print(f"amn {args.subcommand}: {problem}", file=sys.stderr)
    return 1
