"""Running `amn fit` and `amn predict` from tests, and recording a simulated arm for them."""

import contextlib
import io
import json

from log_files import record

from amn_control.cli.main import main


def amn(*arguments):
    """Run a command that must succeed, and return its JSON."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(printed.getvalue())


def record_pid(arm, seconds, seed=0):
    """The states and commands of the arm under its tuned PID."""
    return record(arm, seconds, seed)
