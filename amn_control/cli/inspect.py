"""`amn inspect`: what a saved model is made of, where it has seen data, and what it learned."""

import argparse
from pathlib import Path

from amn_control.cli.log_options import add_log_arguments, open_log
from amn_control.cli.output import print_json, print_table
from amn_control.cli.output_files import check_outputs, keeping_old
from amn_control.experiments.report.markup import shown

_PRINTED_SUBNETWORKS = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a model saved by the node, fit or replay")
    add(
        "--rules",
        nargs="?",
        const="",
        metavar="TEXT",
        help="print every weight as a rule, or those with TEXT in them",
    )
    add(
        "--min-support",
        type=float,
        default=1.0,
        metavar="N",
        help="leave out weights that fewer samples back (default: %(default)s)",
    )
    add("--save-rules", type=Path, metavar="YAML", help="write the rules for model.rules")
    add("--report", type=Path, metavar="HTML", help="default: <model's name>.inspect.html, here")
    add("--json", action="store_true", help="print everything as JSON")
    add_log_arguments(parser, "--log")


def run(args: argparse.Namespace) -> None:
    from amn_control.experiments.inspection import Inspection

    report = args.report or Path(f"{args.model.stem}.inspect.html")
    check_outputs({".html": report, ".yaml": args.save_rules}, [args.model, args.log])
    inspection = Inspection(args.model, args.min_support)
    if args.log:
        with open_log(args, inspection.joints_read(), inspection.unguessable_interface()) as log:
            inspection.compare_with(log)
    with keeping_old(report):
        found = inspection.write_report(report)
    if args.save_rules:
        with keeping_old(args.save_rules):
            inspection.save_rules(args.save_rules)
    if args.json:
        print_json(found | {"report": str(report)})
    elif args.rules is not None:
        print_table([row for row in found["weight_rules"] if args.rules in " ".join(row.values())])
    else:
        _print(found)
        print(f"Wrote {report}, with the curves.")


def _print(found: dict) -> None:
    for name, value in found["model"].items():
        print(f"{name}: {shown(value)}")
    for finding in found["found"]:
        print(f"found: {finding}")
    largest = sorted(found["structure"], key=lambda row: -row["largest_effect"])
    first = largest[:_PRINTED_SUBNETWORKS]
    tables = {
        f"Structure: the largest {len(first)} of {len(largest)} sub-networks": first,
        "Rules: each output at the usual inputs, then its change as one input moves": found[
            "rules"
        ],
        "Coverage": found["coverage"],
        "Conditioning": found["conditioning"],
        "Errors on the log": found["errors"],
    }
    for title, rows in tables.items():
        if rows:
            print(f"\n{title}")
            print_table(rows)
    print("", *found["advice"], sep="\n")
