"""Each basis and rule in the closed-loop tracking trial: the table in docs/choosing.md."""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

TRIAL = Path(__file__).resolve().parents[2] / "shared/trial"
CHOICES = [
    *(("bspline", rule) for rule in ("rls", "ud", "nlms", "stochastic_approximation", "lms")),
    *((basis, rule) for basis in ("neuro_fuzzy", "cmac", "rbf") for rule in ("rls", "nlms")),
]


def time_policies(arm: Any) -> dict[int, float]:
    """Have the arm note each policy's mean CPU seconds per step, by the length of its run."""
    follow, costs = arm.follow, {}

    def timed_follow(policy: Any, reference: np.ndarray) -> np.ndarray:
        costs[len(reference)] = 0.0

        def timed(*arguments: Any) -> np.ndarray:
            start = time.thread_time()
            command = policy(*arguments)
            costs[len(reference)] += (time.thread_time() - start) / len(reference)
            return command

        return follow(timed, reference)

    arm.follow = timed_follow
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="ur5_robot")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if not TRIAL.is_dir():
        print(f"Skipped: the tracking trial is not in {TRIAL}")
        return
    sys.path.insert(0, str(TRIAL))
    trial: Any = import_module("tracking_trial")
    arm = trial.Arm(args.robot, "effort", 500.0, 1, args.seed)
    baselines = trial.baselines(arm, arm.motion(1, trial.TEST_SECONDS))
    trial.baselines = lambda *_: (dict(baselines[0]), *baselines[1:])  # the same for every choice
    costs = time_policies(arm)

    print("| `model.basis` | `learning.rule` | Gain, URDF | Gain, no URDF | µs a step, no URDF |")
    print("|---|---|---|---|---|")
    for basis, rule in CHOICES:
        choice = {"model.basis": basis, "learning.rule": rule}
        gains = [
            trial.trial(arm, 120.0, choice | urdf)["gain"]
            for urdf in ({}, {"robot_description": None})
        ]
        cost = 1e6 * costs[max(costs)]  # the controller's run is the longest
        print(
            f"| `{basis}` | `{rule}` | {gains[0]:.1f} | {gains[1]:.1f} | {cost:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
