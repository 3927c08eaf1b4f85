"""Arguments that several commands have, so that each is spelled one way."""

import argparse
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Any, NoReturn, override


class UsageError(Exception):
    def __init__(self, parser: argparse.ArgumentParser, message: str) -> None:
        super().__init__(message)
        self.parser = parser


class Parser(argparse.ArgumentParser):
    """Takes `--joints a b` as well as `--joints a,b`, and xacro's NAME:=VALUE in any place."""

    @override
    def error(self, message: str) -> NoReturn:
        raise UsageError(self, message)

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        errors = []
        # The last words after --joints may be the positional arguments: a model, and a log.
        for left_out in range(3):
            try:
                return self._read(_joints_joined(list(arguments), left_out))
            except UsageError as error:
                errors.append(error)
        argparse.ArgumentParser.error(errors[0].parser, str(errors[0]))

    def _read(self, arguments: list[str]) -> argparse.Namespace:
        # Set aside, or one of them could be taken for a positional argument that is missing.
        pairs = pairwise(["", *arguments])
        aside = [at for at, (a, b) in enumerate(pairs) if ":=" in b and "-" not in (a[:1], b[0])]
        args, others = self.parse_known_args(
            [w for at, w in enumerate(arguments) if at not in aside]
        )
        others += [arguments[at] for at in aside]
        if "mappings" in args and not any(word.startswith("-") for word in others):
            args.mappings = [*args.mappings, *others]
        elif others:
            self.error(f"unrecognized arguments: {' '.join(others)}")
        return args


def add_joints(parser: Any, meaning: str) -> None:
    parser.add_argument(
        "--joints",
        type=lambda text: [joint.strip() for joint in text.split(",") if joint.strip()],
        metavar="JOINT ...",
        help=f"{meaning}. Separate them by spaces or commas",
    )


def add_xacro_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mappings", nargs="*", metavar="NAME:=VALUE", help="xacro arguments")


def assignments(option: str, texts: Sequence[str]) -> dict[str, str]:
    """The `name=value` pairs that a repeated option gave. A name may hold `=` itself."""
    found: dict[str, str] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        if not (name and value):
            raise ValueError(f"{option} takes NAME=VALUE, unlike {text!r}")
        if found.setdefault(name, value) != value:
            raise ValueError(f"{option} gives {name!r} twice")
    return found


def _joints_joined(arguments: list[str], left_out: int) -> list[str]:
    if "--joints" not in arguments:
        return arguments
    start = arguments.index("--joints") + 1
    words = list(takewhile(lambda w: not (w.startswith("-") or ":=" in w), arguments[start:]))
    names = words[: max(1, len(words) - left_out)]
    return [*arguments[:start], *[",".join(names)] * bool(names), *arguments[start + len(names) :]]
