"""A Controller on a simulated plant, with a record of all that happened."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from amn_control import Controller
from amn_control.simulation.arm import Arm
from amn_control.simulation.geared_arm import GearedArm
from amn_control.simulation.mobile_base import MobileBase
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.tank import Tank

PLANTS = {
    "effort": lambda: Arm("effort"),
    "position": lambda: Arm("position", rate=100, delay=3),
    "velocity": lambda: Arm("velocity", rate=125, delay=2),
    "twist": MobileBase,
    "process": Tank,
}
ARMS = ("effort", "position", "velocity")
# Seconds of learning, and of unseen motion.
SECONDS = dict.fromkeys(ARMS, (60, 15)) | {"twist": (240, 60), "process": (1500, 400)}
SETTLING = dict.fromkeys(PLANTS, 2) | {"process": 60}


class Loop:
    def __init__(self, interface="effort", trained=False, plant=None, **parameters):
        self.interface, self.plant = interface, plant or PLANTS[interface]()
        self.parameters = self.plant.parameters() | parameters
        self.controller = Controller.from_parameters(self.parameters)
        if trained:
            self.controller.load(trained_model(interface))
            self.settle()

    def rest(self, seconds):
        return np.repeat(
            self.plant.motion(10)[:1] * [[1], [0], [0]], round(seconds * self.plant.rate), 0
        )

    def settle(self):
        self.run(self.rest(SETTLING[self.interface]))

    def unseen(self, seed=1):
        return self.plant.motion(SECONDS[self.interface][1], seed)

    def run(self, reference, tamper=None, before=None):
        """`before(k)` runs ahead of step k, and `tamper(k, t, q, v)` returns what is sensed."""
        plant, rows, warnings = self.plant, [], set()
        for k, target in enumerate(reference):
            if before:
                before(k)
            sensed = (plant.time, *plant.measure())
            command = self.controller.step(*(tamper(k, *sensed) if tamper else sensed), target)
            learned = self.controller.telemetry.learned.copy()
            rows.append((target[0] - plant.position, plant.position.copy(), command, learned))
            plant.step(command)
            if k % int(plant.rate) == 0:
                warnings.update(self.controller.status().warnings)
        error, position, command, learned = np.transpose(rows, (1, 0, 2))
        return SimpleNamespace(
            error=error,
            rms=rms(error),
            speed=np.abs(np.diff(position, axis=0)) * plant.rate,
            command=command,
            learned=learned,
            warnings=" | ".join([*warnings, *self.controller.status().warnings]),
        )

    def freeze(self):
        self.controller.set_parameters({"learning.enabled": False})


@cache
def trained_model(interface):
    loop = Loop(interface)
    follow(loop.plant, loop.controller.step, loop.plant.motion(SECONDS[interface][0]))
    return loop.controller.snapshot()


def plain_errors(loop, reference, gains=None):
    """The textbook PID's errors on a plant like the loop's, once it has settled."""
    plant = PLANTS[loop.interface]()
    policy = pid(plant, gains)
    follow(plant, policy, loop.rest(SETTLING[loop.interface]))
    return follow(plant, policy, reference)


def geared_loop(interface, plant=None, **parameters):
    rate, delay = (500, 1) if interface == "effort" else (125, 2)
    return Loop(interface, plant=plant or GearedArm(interface, rate, delay), **parameters)


@cache
def geared_model(interface):
    loop = geared_loop(interface)
    follow(loop.plant, loop.controller.step, loop.plant.motion(60))
    return loop.controller.snapshot()
