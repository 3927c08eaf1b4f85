"""Arguments that several commands have, so that each is spelled one way."""

import argparse
from collections.abc import Sequence
from itertools import pairwise, product, takewhile
from typing import Any, NoReturn, override

_LISTS = ("--joints", "--effort-limit", "--velocity-limit")


class UsageError(Exception):
    def __init__(self, parser: argparse.ArgumentParser, message: str) -> None:
        super().__init__(message)
        self.parser = parser


class Parser(argparse.ArgumentParser):
    """Takes lists with spaces as well as commas, and xacro's NAME:=VALUE in any place."""

    @override
    def error(self, message: str) -> NoReturn:
        raise UsageError(self, message)

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        errors = []
        # The last words of a list may be the positional arguments: a model, and a log.
        options = [option for option in _LISTS if option in arguments]
        for counts in product(range(3), repeat=len(options)):
            joined = list(arguments)
            for option, left_out in zip(options, counts, strict=True):
                joined = _list_joined(joined, option, left_out)
            try:
                return self._read(joined)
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


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: str) -> list[float]:
    return [float(word) for word in names(text)]


def add_joints(parser: Any, meaning: str) -> None:
    parser.add_argument(
        "--joints",
        type=names,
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


def _list_joined(arguments: list[str], option: str, left_out: int) -> list[str]:
    start = arguments.index(option) + 1
    words = list(takewhile(lambda w: not (w.startswith("-") or ":=" in w), arguments[start:]))
    own = words[: max(1, len(words) - left_out)]
    return [*arguments[:start], *[",".join(own)] * bool(own), *arguments[start + len(own) :]]
