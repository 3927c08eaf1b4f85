"""`amn demo`: the simulated arm in this process, and the controller node in another."""

import argparse
from pathlib import Path

from amn_control.cli.output_files import check_outputs, keeping_old


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plot", type=Path, default=Path("amn_demo.png"), help="default: %(default)s"
    )


def run(args: argparse.Namespace) -> None:
    if args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot {args.plot} must end in .png, .svg or .pdf")
    check_outputs({args.plot.suffix.lower(): args.plot}, [])

    from amn_control.demo.link import PlantLink
    from amn_control.demo.private_controller import private_controller
    from amn_control.demo.runs import run_demo
    from amn_control.simulation.arm import Arm

    arm = Arm()
    with private_controller(arm.parameters()) as (node, alive), keeping_old(args.plot):
        run_demo(PlantLink(node, arm, lock_step=True), args.plot, alive)
