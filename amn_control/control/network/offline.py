"""A controller's model away from a plant, evaluated by the loop's own code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from amn_control.bases.cmac import Cmac
from amn_control.bases.lattice import Lattice, SplineAxis
from amn_control.bases.rigid_body import RigidBody
from amn_control.control.model import Model
from amn_control.control.network.inputs import evaluate, set_motion
from amn_control.control.network.layout import Arrangement
from amn_control.control.network.parts import terms_of
from amn_control.control.network.signals import derived_names, input_names
from amn_control.control.network.state import SCRATCH, Network
from amn_control.control.settings.description import JointLimits, joint_limits
from amn_control.control.settings.schema import validate
from amn_control.control.step.feedforward import feed_forward
from amn_control.control.step.setup import new_state
from amn_control.control.step.state import State
from amn_control.jit import Box, compiled, entry, pointer_into
from amn_control.jit.boxes import NUMBER, TABLE, address_of, by_address
from amn_control.learning.learner import Learner
from amn_control.rules.online import Nlms


def plain_inputs(model: Model) -> list[str]:
    """The inputs that the model is given. It derives the others from these."""
    derived = set(derived_names(model.joints))
    return [name for name in model.inputs if name not in derived]


def weights_only(model: Model) -> Model:
    """Predictions need no covariance, which takes most of a model's memory."""
    given = model.learner
    prior = np.broadcast_to(given.prior, (given.outputs, given.basis.size))
    learner = Learner(given.basis, Nlms(), given.outputs, prior)
    learner.weights = given.weights
    return replace(model, learner=learner)


class _Parts(NamedTuple):
    state: State
    network: Network


class Offline:
    """Each method takes rows of `plain_inputs(model)`."""

    def __init__(self, model: Model) -> None:
        self._model, self._plain, joints = model, plain_inputs(model), model.joints
        motion = input_names(joints)
        extra = [name for name in self._plain if name not in motion]
        self._signals = motion + extra
        # Only the plant's kind and the sizes matter here: `commands` is given the period.
        settings = validate(
            {
                "joints": joints,
                "command_interface": model.interface,
                "mode": "passive",
                "update_rate": 100.0,
            }
        )
        settings["model.extra_inputs"] = extra
        state = new_state(settings, _limits(model))
        state.loop[0].timing.delay = model.delay
        limits = [joint.limits for joint in state.joints]
        arrangement = Arrangement(weights_only(model), joints, extra, limits)
        arrangement.network.outputs[0].trust.installed = True
        self.found = arrangement.found()
        self._box, self._address = _boxed(_Parts(state, arrangement.network))

    def steady_inputs(self, rows: np.ndarray) -> np.ndarray:
        """All of the model's inputs, as if each row's motion had always been so."""
        inputs = np.empty((len(rows), len(self._model.inputs)))
        by_address(_steady, self._box, TABLE, TABLE)(self._address, self._table(rows), inputs)
        return inputs

    def commands(
        self, rows: np.ndarray, jerks: np.ndarray, steps: np.ndarray, period: float
    ) -> np.ndarray:
        """What a controller with this period would add to the nominal command, for this reference.

        `steps` has the seconds since the row before, or 0 where a motion begins.
        """
        timed = np.ascontiguousarray(np.column_stack([self._table(rows), jerks, steps]))
        commands = np.empty((len(rows), len(self._model.joints)))
        by_address(_along, self._box, TABLE, NUMBER, TABLE)(self._address, timed, period, commands)
        return commands

    def _table(self, rows: np.ndarray) -> np.ndarray:
        table = np.zeros((len(rows), len(self._signals)))
        table[:, [self._signals.index(name) for name in self._plain]] = rows
        return table


def _limits(model: Model) -> list[JointLimits]:
    """Which joints wrap and which slide, as the model's terms show it."""
    wraps: set[str] = set()
    slides: set[str] = set()
    for term, _ in terms_of(model.learner.basis):
        basis = term.basis
        if isinstance(basis, RigidBody):
            slides |= {model.inputs[link["inputs"][0]] for link in basis.links if link["prismatic"]}
        elif isinstance(basis, Lattice | Cmac):
            pairs = zip(basis.columns, _periodic(basis), strict=True)
            wraps |= {model.inputs[column] for column, periodic in pairs if periodic}
    return [
        replace(limit, continuous=position in wraps, prismatic=position in slides)
        for limit, position in zip(
            joint_limits("", model.joints), input_names(model.joints), strict=False
        )
    ]


def _periodic(basis: Lattice | Cmac) -> list[bool]:
    if isinstance(basis, Cmac):
        return list(basis.periodic)
    return [a.periodic if isinstance(a, SplineAxis) else bool(a.period) for a in basis.axes]


@compiled
def _boxed(parts: _Parts) -> tuple[Box, int]:
    box = Box(parts)
    return box, address_of(box)


@entry
def _steady(address: int, rows: np.ndarray, inputs: np.ndarray) -> None:
    network = pointer_into(address).network
    joints, wiring = len(network.outputs), network.wiring
    for row in range(len(rows)):
        motion = rows[row]
        for j in range(joints):
            set_motion(network, SCRATCH, j, motion[j], motion[joints + j], motion[2 * joints + j])
        evaluate(network, SCRATCH, motion[3 * joints :], -1.0, False)
        for k in range(len(wiring.inputs)):
            inputs[row, k] = wiring.inputs[k]


@entry
def _along(address: int, rows: np.ndarray, period: float, commands: np.ndarray) -> None:
    """A row is the plain signals, each joint's jerk, and the step."""
    parts = pointer_into(address)
    state, joints = parts.state, len(parts.state.joints)
    loop, first_jerk = state.loop[0], 3 * joints + len(state.known_extra)
    loop.setup.period = period
    for row in range(len(rows)):
        motion, step = rows[row], rows[row, first_jerk + joints]
        for j in range(joints):
            target = state.joints[j].target
            target.position, target.velocity = motion[j], motion[joints + j]
            target.acceleration, target.jerk = motion[2 * joints + j], motion[first_jerk + j]
        for k in range(len(state.known_extra)):
            state.known_extra[k] = motion[3 * joints + k]
        loop.duty.commanding = row > 0 and step > 0.0
        feed_forward(state, parts.network, step)
        for j in range(joints):
            commands[row, j] = state.joints[j].forward.value
