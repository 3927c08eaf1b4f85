"""`amn fit`: learn a model from a log, and say how well it predicts motion that it has not seen."""

import argparse
import sys
from pathlib import Path
from time import perf_counter

from amn_control.cli.arguments import add_xacro_arguments
from amn_control.cli.description import read_description
from amn_control.cli.log_options import add_log_arguments, open_log
from amn_control.cli.output import print_json, print_table
from amn_control.cli.output_files import check_outputs, keeping_old


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A log with commands gives a model for the node's model.path. A log with only measured "
        "efforts gives a model for analysis, which the node refuses. "
        "Example: amn fit my_bag --urdf arm.urdf --out arm.npz"
    )
    add_log_arguments(parser)
    add_xacro_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL.npz", help="the model")
    parser.add_argument(
        "--urdf",
        type=Path,
        help="URDF or xacro file for the rigid-body term; without it, the geometry is estimated",
    )
    parser.add_argument("--report", type=Path, metavar="HTML", help="default: MODEL.html")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> None:
    started = perf_counter()
    report = args.report or args.out.with_suffix(".html")
    check_outputs({".npz": args.out, ".html": report}, [args.log, args.urdf])
    urdf = read_description(args.urdf, args.mappings)
    with open_log(args, urdf=urdf) as log:
        log.require_learnable()
        if log.target == "command":
            from amn_control.experiments.fit.commands import fit_commands

            fit = fit_commands(log, urdf)
        else:
            from amn_control.experiments.fit.efforts import fit_efforts

            fit = fit_efforts(log, urdf)
    with keeping_old(args.out):
        fit.model.save(args.out)
    with keeping_old(report):
        fit.write_report(report, args.log)

    seconds, scores, means = perf_counter() - started, fit.scores(), fit.means()
    if args.json:
        files = {"model": str(args.out), "report": str(report)}
        result = {"log": log.summary(), "target": fit.model.target, "joints": scores, **means}
        print_json(result | fit.facts | files | {"remarks": fit.remarks(), "seconds": seconds})
    else:
        print(f"Error on held-out motion ({fit.facts['held_out']}):")
        print_table([*scores, {"joint": "mean", **means}])
        print(f"Rigid-body term: {fit.facts['rigid_body']}.")
        print(f"Wrote {args.out} and {report} in {seconds:.1f} s", flush=True)
    for remark in fit.remarks():
        print(remark, file=sys.stderr)
