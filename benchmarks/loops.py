"""A mobile base and a tank, frozen on unseen motion, against the best PI of a gain sweep."""

from collections.abc import Callable
from itertools import product

import numpy as np

from amn_control import Controller
from amn_control.control.references.setpoint import Setpoint
from amn_control.simulation.mobile_base import MobileBase
from amn_control.simulation.plant import Plant, Policy, follow, pid, rms
from amn_control.simulation.tank import Tank


def streamed(plant: Plant, controller: Controller) -> Policy:
    """As in the node: only set-points arrive, and their derivatives are estimated."""
    source = Setpoint(len(plant.joints))

    def policy(time: float, position: np.ndarray, velocity: None, target: np.ndarray) -> np.ndarray:
        source.push(time, target[0])
        return controller.step(time, position, velocity, source.sample(time))

    return policy


def compare(name: str, make: Callable[[], Plant], learn: float, test: float) -> None:
    unseen, default = make().motion(test, seed=1), make().gains
    settled = slice(len(unseen) // 5, None)

    def plain(gains: np.ndarray) -> float:
        plant = make()
        return rms(follow(plant, pid(plant, gains), unseen)[settled])

    factors = (0.25, 0.5, 0.7, 1.0, 1.4, 2.0)
    sweep = [default * [[p], [i], [1]] for p, i in product(factors, factors)]
    best = min(sweep, key=plain)
    for derivatives in ("given", "estimated"):
        plant = make()
        plant.gains = best
        controller = Controller.from_parameters(plant.parameters())
        policy = controller.step if derivatives == "given" else streamed(plant, controller)
        follow(plant, policy, plant.motion(learn))
        controller.set_parameters({"learning.enabled": False})
        error = rms(follow(plant, policy, unseen)[settled])
        line = f"{name}, derivatives {derivatives}: {plain(best) / error:.1f}x the best PI"
        if plant.interface == "twist":
            line += f", {plain(0 * best) / error:.1f}x pass-through"
        print(line)


if __name__ == "__main__":
    compare("base", MobileBase, learn=240, test=100)
    compare("tank", Tank, learn=1500, test=600)
