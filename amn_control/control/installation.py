"""Checks that a model suits a controller, and lays it out for the compiled loop."""

from dataclasses import replace

import numpy as np

from amn_control.bases.rigid_body import NOMINAL, RigidBody
from amn_control.bases.sums import Sum
from amn_control.control.joint_terms import COUPLING
from amn_control.control.model import Model, input_names
from amn_control.control.network import TIMING
from amn_control.control.network_state import CALIBRATION, NETWORK, OUTPUT, Network
from amn_control.control.parameters import Settings
from amn_control.learning.learner import Learner
from amn_control.learning.model_file import ModelError
from amn_control.rules.online import Rls

# For a model that was not learned here: its samples' noise is taken as 3% of the target.
_ASSUMED_PRECISION = 1e3


def check_suits(model: Model, settings: Settings, name: str) -> None:
    joints, interface = settings["joints"], settings["command_interface"]
    missing = set(model.inputs) - set(input_names(joints, settings["model.extra_inputs"]))
    if model.target != "command":
        problem = "it models measured effort or current, not commands"
    elif sorted(model.joints) != sorted(joints):
        problem = f"it is for the joints {', '.join(model.joints)}, not {', '.join(joints)}"
    elif model.interface != interface:
        problem = f"it is for the {model.interface} interface, not {interface}"
    elif missing:
        problem = f"it needs the inputs {', '.join(sorted(missing))}, which this controller lacks"
    else:
        return
    raise ModelError(f"{name}: {problem}")


def private_copy(model: Model) -> Model:
    """A copy in which each joint has a covariance of its own, so that it can learn alone."""
    shared = model.learner
    if shared.prior.ndim == 2 or shared.outputs == 1:
        return replace(model, learner=shared.copy())
    count = shared.outputs
    learner = Learner(shared.basis, shared.rule, count, np.tile(shared.prior, (count, 1)))
    functions = covariance = None
    if isinstance(shared.rule, Rls):
        functions, covariance = ([part] * count for part in shared.covariance())
    learner.start_from(shared.weights, covariance, functions, shared.support)
    return replace(model, learner=learner)


def lay_out(model: Model, settings: Settings, largest_commands: np.ndarray) -> Network:
    """The network shares the model's memory."""
    joints, basis = settings["joints"], model.learner.basis
    signals = input_names(joints, settings["model.extra_inputs"])
    outputs = np.zeros(len(joints), OUTPUT)
    order = outputs["output"] = [model.joints.index(joint) for joint in joints]
    if model.calibration:
        for name in CALIBRATION:
            outputs[name] = model.calibration[name][order]
    else:
        outputs["precision"], outputs["trusted"] = _ASSUMED_PRECISION, 1.0
        outputs["peak"] = np.where(np.isfinite(largest_commands), largest_commands, 0.0)
    timing = _slice_of(model, TIMING)
    outputs["timing"] = -1 if timing is None else timing.start + outputs["output"]
    outputs["unit"] *= timing is not None
    own = np.zeros(1, NETWORK)
    own["orthogonality"] = 1.0
    room = max(basis.size, basis.max_active) + 1
    return Network(
        # A table of its own: its scratch space must not be shared with another thread.
        type(basis.table)(*(array.copy() for array in basis.table)),
        model.learner.memory,
        own,
        outputs,
        np.array([signals.index(name) for name in model.inputs], np.int64),
        _volatile(model),
        np.zeros(len(signals)),
        np.zeros(len(model.inputs)),
        np.zeros((3, room), np.int64),
        np.zeros((3, room)),
        np.zeros(len(joints)),
        np.zeros((2, len(joints))),
        np.zeros((2, basis.size)),
        np.zeros((2, 2 * len(joints) + len(signals) + 1)),
        np.zeros(basis.size),
        np.zeros(len(signals)),
        np.zeros((2, len(signals))),
    )


def calibration_of(network: Network) -> dict[str, np.ndarray]:
    order = np.argsort(network.outputs["output"])
    return {name: network.outputs[name][order] for name in CALIBRATION}


def _slice_of(model: Model, name: str) -> slice | None:
    basis = model.learner.basis
    named = zip(basis.terms, basis.slices, strict=True) if isinstance(basis, Sum) else ()
    return next((place for term, place in named if term.name == name), None)


def _volatile(model: Model) -> np.ndarray:
    """A payload moves only the last link's parameters. Without those, it may move any weight."""
    basis, prior = model.learner.basis, model.learner.memory.prior
    volatile = np.zeros_like(prior)
    for term, place in (
        zip(basis.terms, basis.slices, strict=True) if isinstance(basis, Sum) else ()
    ):
        if isinstance(body := term.basis, RigidBody):
            payload = np.array(body.tips)[body.link] & (body.link != NOMINAL)
            volatile[:, place] = 10.0 * prior[:, place] * payload
        elif term.name in (COUPLING, "drives", "process"):
            volatile[:, place] = 0.1 * prior[:, place]
    return volatile if volatile.any() else 0.1 * prior
