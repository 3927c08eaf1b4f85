"""`amn predict`: a model's commands or efforts for the motion in a log."""

import argparse
import sys
from pathlib import Path

from amn_control.cli.log_options import add_log_arguments, open_log
from amn_control.cli.output import print_json, print_table
from amn_control.cli.output_files import check_outputs, keeping_old
from amn_control.control.plants import PLANTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Writes a row for each row of the log, under the names that were fitted (<joint>/command "
        "or <joint>/effort). Where the log has those columns too, it prints the error. "
        "Example: amn predict arm.npz second_bag --out predicted.csv"
    )
    parser.add_argument("model", type=Path, metavar="MODEL.npz", help="from amn fit or the node")
    add_log_arguments(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.csv", help="the predictions"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    from amn_control.control.model import Model
    from amn_control.experiments.fit.predict import joints_read_by, write_predictions

    check_outputs({".csv": args.out}, [args.model, args.log])
    model = Model.load(args.model)
    if model.target == "effort":
        print("This model predicts measured effort or current, not commands.", file=sys.stderr)
        args.command_topic = args.command_topic or "none"
    interface = None if PLANTS[model.interface].jointed else model.interface
    with open_log(args, joints_read_by(model), interface) as log, keeping_old(args.out):
        result = write_predictions(model, log, args.out)
    if args.json:
        print_json({"out": str(args.out), "target": model.target, **result})
        return
    if result["joints"]:
        print_table(result["joints"])
    unknown = result["rows_without_motion"]
    gaps = f"; {unknown} lack a joint's motion and hold nan" * bool(unknown)
    print(f"Wrote {result['rows']} rows to {args.out}{gaps}")
