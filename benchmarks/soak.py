"""Ten million closed-loop steps: memory, tracking error and the covariance's health."""

import argparse
import resource

import numpy as np

from amn_control import Controller
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow, rms

STRETCH = 100.0  # s of one motion; every fifth stretch stands still


def smallest_eigenvalue(controller: Controller) -> float:
    """Of each joint's covariance, scaled to a unit diagonal."""
    learner, least = controller.snapshot().learner, np.inf
    for output in range(learner.outputs):
        covariance = learner.covariance(output)[1]
        deviations = np.sqrt(covariance.diagonal())
        least = min(least, np.linalg.eigvalsh(covariance / np.outer(deviations, deviations))[0])
    return least


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000_000)
    arm = Arm()
    controller = Controller.from_parameters(arm.parameters())
    stretches, errors = round(parser.parse_args().steps / STRETCH / arm.rate), []
    print("     steps  error mrad  peak MB  smallest eigenvalue")
    for stretch in range(1, stretches + 1):
        motion = arm.motion(STRETCH, seed=stretch)
        if stretch % 5 == 3:
            follow(arm, controller.step, motion[:1].repeat(len(motion), axis=0))
        else:
            errors.append(rms(follow(arm, controller.step, motion)))
        if stretch % max(stretches // 10, 1) == 0:
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            least = smallest_eigenvalue(controller)
            print(
                f"{arm.steps:10} {1e3 * rms(np.array(errors)):11.3f} {megabytes:8.0f} {least:20.1e}"
            )
            errors = []


if __name__ == "__main__":
    main()
