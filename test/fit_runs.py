"""Running `amn fit` and `amn predict` from tests, and recording a simulated arm for them."""

import contextlib
import io
import json
from types import SimpleNamespace

import numpy as np
from log_files import START

from amn_control.cli.main import main
from amn_control.simulation.plant import follow, pid


def amn(*arguments):
    """Run a command that must succeed, and return its JSON."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(printed.getvalue())


def record_pid(arm, seconds, seed=0):
    """The states and commands of the arm under its tuned PID."""
    rows, plain = [], pid(arm)

    def policy(time, position, velocity, reference):
        rows.append((START + time, position, velocity, plain(time, position, velocity, reference)))
        return rows[-1][-1]

    follow(arm, policy, arm.motion(seconds, seed))
    names = ("time", "position", "velocity", "command")
    return SimpleNamespace(**dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True)))
