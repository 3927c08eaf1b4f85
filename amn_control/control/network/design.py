"""The model that a controller starts with: built from its parameters, with nothing learned."""

from dataclasses import replace

import numpy as np

from amn_control.bases.reserved import RateOf, Reserved
from amn_control.bases.rigid_body import RigidBody
from amn_control.control.model import Model, input_names
from amn_control.control.network.arm import add_coupling_terms, add_drive_terms
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.first_order import (
    add_extra_terms,
    add_process_terms,
    add_twist_terms,
)
from amn_control.control.network.terms import Terms
from amn_control.control.plants import PLANTS
from amn_control.control.settings.description import JointLimits, joint_limits, pinocchio_model
from amn_control.control.settings.parameter import ParameterError
from amn_control.control.settings.schema import Settings
from amn_control.learning.learner import Learner
from amn_control.rules.online import Lms, Nlms, Rls, Rule, StochasticApproximation, Ud

TIMING, BENDS, DEAD_BAND = "timing", "timing, second order", "dead band"
# The target's mean square over the least error variance that a sample is assumed to have.
_PRECISION_WITH_PHYSICS, _PRECISION = 1e5, 5e3
_VOUCHED = 100.0  # updates
_SURVEY_LENGTH = 40  # samples in motion, from which inputs of unknown size are scaled


def limits_of(settings: Settings) -> list[JointLimits]:
    joints = settings["joints"]
    urdf = settings["robot_description"] if PLANTS[settings["command_interface"]].jointed else ""
    return [
        replace(limit, lower=-np.inf, upper=np.inf, continuous=True)
        if joint in settings["continuous_joints"]
        else limit
        for joint, limit in zip(joints, joint_limits(urdf, joints), strict=True)
    ]


def described_body(settings: Settings) -> RigidBody | None:
    urdf, joints = settings["robot_description"], settings["joints"]
    if not urdf or not PLANTS[settings["command_interface"]].jointed:
        return None
    return RigidBody.from_pinocchio(pinocchio_model(urdf, joints), joints)


def survey_length(settings: Settings) -> int:
    """How many samples `new_model` needs to have seen, for its `centres` and `units`."""
    unknown = settings["command_interface"] == "process" or settings["model.extra_inputs"]
    return _SURVEY_LENGTH if unknown else 0


def new_model(
    settings: Settings,
    body: RigidBody | None = None,
    centres: np.ndarray | None = None,
    units: np.ndarray | None = None,
) -> Model:
    """`centres` and `units` are each input's usual value and deviation, where they are known."""
    joints, interface = settings["joints"], settings["command_interface"]
    inputs = input_names(joints, settings["model.extra_inputs"])
    centres = np.zeros(len(inputs)) if centres is None else centres
    units = np.ones(len(inputs)) if units is None else units
    terms = Terms(settings["model.basis"], joints, inputs)
    reserved, own = Reserved(len(joints)), np.eye(len(joints))
    terms.add(TIMING, reserved, own * (5.0 if interface == "velocity" else 1.0))
    if interface == "velocity":
        terms.add(BENDS, reserved, 2.0 * own)
    if interface == "twist":
        terms.add(DEAD_BAND, Reserved(2 * len(joints)), np.kron(own, [1.0, 0.5]))
        add_twist_terms(terms)
    elif interface == "process":
        add_process_terms(terms, centres, units)
    else:
        limits = limits_of(settings)
        add_drive_terms(terms, limits)
        if interface == "velocity":
            # A drive that holds its speed under load lags by the rate of change of that load.
            load = Terms(terms.kind, joints, inputs)
            add_drive_terms(load, limits)
            add_coupling_terms(load, limits, body, centres)
            basis, prior = load.finish()
            terms.add("load rate", RateOf(basis), np.sqrt(prior))
        else:
            add_coupling_terms(terms, limits, body, centres)
    add_extra_terms(terms, centres, units)
    basis, prior = terms.finish()

    precision = _PRECISION if body is None else _PRECISION_WITH_PHYSICS
    learner = Learner(basis, _rule(settings, precision), len(joints), prior)
    calibration = {name: np.zeros(len(joints)) for name in CALIBRATION}
    calibration["precision"][:] = precision
    if settings["model.rules"]:
        _start_from_rules(learner, settings["model.rules"], inputs, joints)
        # The engineer vouches for them until there is evidence.
        largest = np.abs(learner.memory.weights).max(axis=0)
        calibration |= {
            "peak": largest,
            "trusted": 1.0 * (largest > 0),
            "vouched": _VOUCHED * (largest > 0),
        }
    delay = settings["loop_delay"]
    delay = 1 / settings["update_rate"] if delay is None else delay
    return Model(joints, inputs, interface, "command", delay, learner, calibration)


def _rule(settings: Settings, precision: float) -> Rule:
    least_squares = (precision, settings["learning.forgetting"], settings["model.budget"])
    rules: dict[str, Rule] = {
        "rls": Rls(*least_squares),
        "ud": Ud(*least_squares),
        "nlms": Nlms(1.0, replay=40, capacity=1000),
        "lms": Lms(0.3, unstable="limit"),
        "stochastic_approximation": StochasticApproximation(1.0, half_life=300.0),
    }
    return rules[settings["learning.rule"]]


def _start_from_rules(learner: Learner, path: str, inputs: list[str], joints: list[str]) -> None:
    from amn_control.learning.fuzzy.rule_file import load_rules
    from amn_control.learning.fuzzy.rules import apply_rules

    try:
        apply_rules(learner, load_rules(path), inputs, joints)
    except (OSError, ValueError) as error:
        raise ParameterError(f"model.rules: {error}") from error
