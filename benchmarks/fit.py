"""Batch least squares beside numpy and scipy, then `amn fit` and `amn predict` on two bags.

The bags are of a seven-joint arm at 500 Hz. `--minutes 60` gives the figures for an hour.
"""

import argparse
import contextlib
import io
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from _timing import best_times, duration
from replay import JOINTS, RATE, record_laps, write_log
from scipy.sparse.linalg import lsqr

from amn_control import BSpline, Learner, Rls, learn_batch
from amn_control.cli.main import main as amn
from amn_control.simulation.arm import Arm
from amn_control.simulation.urdf import chain


def least_squares(rows: int, knots: int) -> None:
    """The peers solve the same ridge problem, but give no covariance."""
    basis = BSpline([np.linspace(0, 1, knots)] * 3)
    X = np.random.default_rng(0).random((rows, 3))
    y = np.sin(5 * X).sum(axis=1)

    def dense() -> None:
        design = basis.design(X).toarray()
        np.linalg.solve(design.T @ design + 1e-3 * np.eye(basis.size), y @ design)

    ours, *peers = best_times(
        lambda: learn_batch(Learner(basis, Rls(1e3)), [(X, y)]),
        dense,
        lambda: lsqr(basis.design(X), y, damp=1e-3**0.5, atol=1e-8, btol=1e-8),
        rounds=2,
    )
    ratios = "{:.1f}x numpy's normal equations, {:.1f}x scipy's lsqr".format(
        *np.divide(peers, ours)
    )
    print(f"learn_batch, {rows:,} rows, {basis.size} weights: {duration(ours)}, {ratios}")


def cpu_seconds_and_megabytes(*arguments: str) -> tuple[float, float]:
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as said,
    ):
        if amn(arguments):
            raise RuntimeError(said.getvalue())
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5.0, help="the longer log's length")
    longest = parser.parse_args().minutes
    # Started first: a process inherits the peak memory of the one that starts it.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        least_squares(2000, 5)
        least_squares(100_000, 8)
        arm = Arm(rate=RATE, urdf=chain(JOINTS))
        laps = record_laps(arm, 2)
        print(f"{'command':<34}{'minutes':>8}{'CPU s':>8}{'peak MB':>9}")
        for minutes in (longest / 10, longest):
            with tempfile.TemporaryDirectory() as folder:
                log, urdf, model, table = (
                    str(Path(folder, name))
                    for name in ("log.mcap", "arm.urdf", "model.npz", "out.csv")
                )
                Path(urdf).write_text(arm.urdf)
                write_log(Path(log), arm.joints, laps, round(minutes * 60 * RATE))
                fit = ("fit", log, "--out", model)
                runs = {
                    "fit, measured effort": (*fit, "--command-topic", "none"),
                    "fit, commands": fit,
                    "fit, commands, with the URDF": (*fit, "--urdf", urdf),
                    "predict": ("predict", model, log, "--out", table),
                }
                if minutes < longest:
                    pool.apply(cpu_seconds_and_megabytes, fit)  # compiles
                for name, arguments in runs.items():
                    seconds, megabytes = pool.apply(cpu_seconds_and_megabytes, arguments)
                    print(f"{name:<34}{minutes:>8g}{seconds:>8.1f}{megabytes:>9.0f}", flush=True)
        pool.close()
        pool.join()


if __name__ == "__main__":
    main()
