"""The model that a controller starts with: built from its parameters, with nothing learned."""

from dataclasses import replace

import numpy as np

from amn_control.bases.products import Factor, Products
from amn_control.bases.reserved import RateOf, Reserved
from amn_control.bases.rigid_body import RigidBody
from amn_control.bases.sums import Sum
from amn_control.control.model import Model, input_names
from amn_control.control.network.arm import (
    DRIVES,
    add_candidates,
    add_coupling_terms,
    add_drive_terms,
    add_lagged_terms,
    add_speed_terms,
    typical_values,
)
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.first_order import (
    add_extra_terms,
    add_process_terms,
    add_twist_terms,
)
from amn_control.control.network.signals import PAYLOAD, UP, derived_names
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
# In a chain of more joints than this, each learns only the links within the reach, and the tool.
_DEEPEST, _REACH = 8, 3
_SPEED_TIMING = 0.05  # a speed drive's lags stand in for its delay, which is not estimated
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
    plant, limits = PLANTS[interface], limits_of(settings)
    inputs += derived_names(joints) * plant.jointed
    if body is not None:
        reach = None if _depth(body) <= _DEEPEST else _REACH
        body = RigidBody(body.links, reach, inputs.index(UP[0]))
    terms = Terms(settings["model.basis"], joints, inputs, body is not None)
    reserved, own = Reserved(len(joints)), np.eye(len(joints))
    terms.add(TIMING, reserved, own * (_SPEED_TIMING if plant.per_velocity else 1.0))
    if plant.per_velocity:
        add_speed_terms(terms)
        # A drive that holds its speed under load lags by the rate of change of that load.
        load = Terms(terms.kind, joints, inputs)
        add_coupling_terms(load, limits, body, centres)
        add_drive_terms(load, limits, plant)
        add_candidates(load, limits)
        basis, prior = load.finish()
        terms.add("load rate", RateOf(basis), np.sqrt(prior))
        add_lagged_terms(terms, plant)
    elif plant.jointed:
        add_coupling_terms(terms, limits, body, centres)
        add_drive_terms(terms, limits, plant)
        add_lagged_terms(terms, plant)
        add_candidates(terms, limits)
    elif plant.sets_speed:
        terms.add(DEAD_BAND, Reserved(2 * len(joints)), np.kron(own, [1.0, 0.5]))
        add_twist_terms(terms)
    else:
        add_process_terms(terms, centres, units)
    add_extra_terms(terms, centres, units)
    basis, prior = terms.finish()

    precision = _PRECISION if body is None else _PRECISION_WITH_PHYSICS
    learner = Learner(basis, _rule(settings, precision), len(joints), prior)
    calibration = {name: np.zeros(len(joints)) for name in CALIBRATION}
    calibration["precision"][:] = precision
    if body is not None:
        calibration["load_unit"] = _rated_loads(body, limits)
    if body is not None and plant.carries_load:
        carried = settings["gravity_compensated"] is False
        _start_from_body(learner, terms, carried)
        calibration["trusted"][:], calibration["vouched"][:] = carried, _VOUCHED * carried
    if settings["model.rules"]:
        before = learner.memory.weights.copy()
        _start_from_rules(learner, settings["model.rules"], inputs, joints)
        # The engineer vouches for them until there is evidence.
        largest = np.abs(learner.memory.weights - before).max(axis=0)
        calibration |= {
            "peak": largest,
            "trusted": np.maximum(calibration["trusted"], largest > 0),
            "vouched": np.maximum(calibration["vouched"], _VOUCHED * (largest > 0)),
        }
    delay = settings["loop_delay"]
    delay = 1 / settings["update_rate"] if delay is None else delay
    return Model(
        joints,
        inputs,
        interface,
        "command",
        delay,
        learner,
        calibration,
        described=bool(settings["robot_description"]),
    )


def _depth(body: RigidBody) -> int:
    depths: list[int] = []
    for link in body.links:
        depths.append(1 + (depths[link["parent"]] if link["parent"] >= 0 else 0))
    return max(depths)


def _rated_loads(body: RigidBody, limits: list[JointLimits]) -> np.ndarray:
    """Half of each effort limit, or where the URDF has none, what the heaviest joint takes."""
    typical = typical_values(body)[: 2 * len(limits)].reshape(-1, 2)
    heaviest = 2.0 * np.linalg.norm(typical, axis=1).max() or 1.0
    return np.array(
        [
            min(0.5 * limit.effort, 10 * heaviest) if limit.effort < np.inf else heaviest
            for limit in limits
        ]
    )


def _start_from_body(learner: Learner, terms: Terms, carried: bool) -> None:
    """Expect the URDF's dynamics and a payload's torque, and its weight if `carried`."""
    basis, weights = learner.basis, learner.memory.weights
    assert isinstance(basis, Sum)
    for term, place in zip(basis.terms, basis.slices, strict=True):
        if isinstance(term.basis, RigidBody):
            for number, link in enumerate(term.basis.links):
                weights[place][2 * number : 2 * number + 2, link["inputs"][0]] = carried, 1.0
        elif isinstance(term.basis, Products) and term.name == DRIVES:
            for j in range(len(terms.joints)):
                payload = (Factor(terms.derived(j, PAYLOAD)),)
                weights[place][term.basis.functions.index(payload), j] = 1.0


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
