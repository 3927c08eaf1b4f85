"""`amn replay`: stream a log through the node's learner, and compare configurations."""

import argparse
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

from amn_control.cli.arguments import add_xacro_arguments
from amn_control.cli.description import read_description
from amn_control.cli.log_options import add_log_arguments, open_log
from amn_control.cli.output import print_json, print_table
from amn_control.cli.output_files import check_outputs, keeping_old

_EXAMPLES = """examples:
  amn replay my_bag
  amn replay my_bag --urdf arm.urdf --sweep learning.rule=rls,nlms --sweep model.basis=bspline,cmac
  amn replay my_bag --config a.yaml --config b.yaml --out best.npz --bag telemetry"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    add_log_arguments(parser)
    add_xacro_arguments(parser)
    add = parser.add_argument_group("what to replay").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--config",
        type=Path,
        metavar="FILE",
        help="a node's parameter file; repeat to compare",
        **repeated,
    )
    add("--set", metavar="NAME=VALUE", help="a parameter for every configuration", **repeated)
    add(
        "--sweep",
        metavar="NAME=A,B,...",
        help="try each value; several sweeps multiply",
        **repeated,
    )
    add("--urdf", type=Path, help="URDF or xacro file: adds the rigid-body term")
    add("--model", type=Path, help="start from this model, which is left as it is")
    add(
        "--hold-out",
        type=float,
        default=0.3,
        metavar="SHARE",
        help="the end of the log, on which the frozen models are ranked (default: %(default)s)",
    )
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one per core)")
    add = parser.add_argument_group("results").add_argument
    add("--out", type=Path, metavar="MODEL", help="save what the best learns from the whole log")
    add("--bag", type=Path, metavar="FOLDER", help="write the best's output topics to a new bag")
    add("--report", type=Path, metavar="HTML", help="default: <log's name>.replay.html, here")
    add("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    from amn_control.control.settings.schema import JOINTS
    from amn_control.experiments.replay import summary
    from amn_control.experiments.replay.compare import compare
    from amn_control.experiments.replay.configurations import configurations
    from amn_control.experiments.replay.output_bag import learn_all

    started = perf_counter()
    report = args.report or Path(f"{args.log.resolve().stem}.replay.html")
    inputs = [args.log, args.urdf, args.model, args.bag, *args.config]
    check_outputs({".npz": args.out, ".html": report}, inputs)
    if args.bag and args.bag.exists():
        raise FileExistsError(f"{args.bag} exists; a bag needs a new folder")
    common = {}
    if urdf := read_description(args.urdf, args.mappings):
        common["robot_description"] = urdf
    if args.model:
        common["model.path"] = str(args.model.resolve(strict=True))
    if args.interface:
        common["command_interface"] = args.interface
    given = {k: v | common for k, v in configurations(args.config, args.set, args.sweep).items()}
    first = next(iter(given.values()))
    joints = JOINTS.check(first["joints"]) if "joints" in first else None
    urdf = str(first.get("robot_description") or "")
    with open_log(args, joints, first.get("command_interface"), urdf) as log:
        comparison = compare(log, given, args.hold_out, args.jobs)
        best = comparison.outcomes[0]
        if log.target == "effort":
            print(summary.MEASURED_EFFORT, file=sys.stderr)
        with keeping_old(report):
            summary.write_replay_report(report, comparison, log)
        model = best.model
        if args.bag or (args.out and args.hold_out):
            model = learn_all(log, given[best.label], args.bag)
        if args.out and model:
            with keeping_old(args.out):
                model.save(args.out)

    seconds, length = perf_counter() - started, comparison.excerpts.rows / comparison.excerpts.rate
    ranking, by_joint = summary.ranking(comparison), summary.by_joint(comparison, log)
    files = {"report": report, "model": args.out, "bag": args.bag}
    written = {name: str(path) for name, path in files.items() if path}
    if args.json:
        log_facts = log.summary() | {"rows": comparison.excerpts.rows, "seconds": length}
        result = {"log": log_facts, "ranking": ranking, "joints": by_joint, "remarks": best.remarks}
        print_json(result | {"seconds": seconds} | written)
        return
    print_table(ranking)
    print()
    print_table(by_joint)
    print("", *best.remarks, sep="\n")
    print(f"Replayed {length:.4g} s in {seconds:.3g} s. Wrote {', '.join(written.values())}")
