"""Checks that a model suits a controller, and lays it out for the compiled loop."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.products import Products
from amn_control.bases.reserved import RateOf, Reserved
from amn_control.bases.rigid_body import NOMINAL, RigidBody
from amn_control.bases.sums import Sum, Term
from amn_control.bases.table import Table
from amn_control.control.model import Model, input_names
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.design import BENDS, DEAD_BAND, TIMING
from amn_control.control.network.state import SUMS, Network, Output, Own
from amn_control.control.settings.schema import Settings
from amn_control.jit.records import column, rows_of
from amn_control.learning.learner import Learner
from amn_control.learning.model_file import ModelError
from amn_control.rules.online import Rls

# For a model that was not learned here: its samples' noise is taken as 3% of the target.
_ASSUMED_PRECISION = 1e3
# Terms whose functions the loop supplies, and how many a joint has.
_RESERVED = {TIMING: 1, BENDS: 1, DEAD_BAND: 2}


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


def lay_out(
    model: Model, settings: Settings, largest_commands: np.ndarray, survey_length: int
) -> Network:
    """The network shares the model's memory."""
    joints, basis = settings["joints"], model.learner.basis
    signals = input_names(joints, settings["model.extra_inputs"])
    outputs, own = rows_of(Output, len(joints)), rows_of(Own)
    order = [model.joints.index(joint) for joint in joints]
    calibration = {name: row[order] for name, row in model.calibration.items()} or {
        "precision": np.array(_ASSUMED_PRECISION),
        "trusted": np.array(1.0),
        "peak": np.where(np.isfinite(largest_commands), largest_commands, 0.0),
    }
    for name, values in calibration.items():
        column(outputs, CALIBRATION[name])[:] = values
    load, first = basis, dict.fromkeys(_RESERVED, -1)
    own[0].window.orthogonality, own[0].layout.first_load = 1.0, -1
    own[0].keeping.checkpoints = 2 * all(output.fit.updates for output in outputs)
    own[0].progress.next_joint, own[0].layout.survey_length = len(joints), survey_length
    for term, place in _terms(basis):
        if isinstance(term.basis, RateOf):
            own[0].layout.first_load, load = place.start, term.basis.basis
        elif isinstance(term.basis, Reserved) and term.size == _RESERVED.get(term.name, 0) * len(
            joints
        ):
            first[term.name] = place.start
    for output, row in zip(outputs, order, strict=True):
        fit, where, kept = output.fit, output.place, output.kept
        where.output = row
        where.timing, where.bends, where.dead_band = (
            first[name] + each * row * (first[name] >= 0) for name, each in _RESERVED.items()
        )
        kept.power, kept.peak, kept.noise = fit.power, where.peak, output.change.usual_noise
        fit.unit *= where.timing >= 0
    room = max(basis.size + 2, basis.max_active + 2 * load.max_active)
    return Network(
        _own_table(basis),
        _own_table(load),
        model.learner.memory,
        own,
        outputs,
        np.array([signals.index(name) for name in model.inputs], np.int64),
        _volatile(model),
        np.array([model.learner.memory.weights] * 2),
        np.zeros(len(signals)),
        np.zeros(len(model.inputs)),
        np.zeros((3, room), np.int64),
        np.zeros((3, room)),
        np.zeros(len(joints)),
        np.zeros((3, len(joints))),
        np.zeros((2, basis.size)),
        np.zeros((2, SUMS * len(joints) + len(signals) + 1)),
        np.zeros(basis.size),
        np.zeros(len(signals)),
        np.zeros((2, len(signals))),
    )


def _terms(basis: Basis, first: int = 0) -> Iterator[tuple[Term, slice]]:
    """Every term with its weights, those inside a RateOf too."""
    if not isinstance(basis, Sum):
        return
    for term, place in zip(basis.terms, basis.slices, strict=True):
        yield term, slice(first + place.start, first + place.stop)
        if isinstance(term.basis, RateOf):
            yield from _terms(term.basis.basis, first + place.start)


def _own_table(basis: Basis) -> Table:
    """Its scratch space must not be shared with another thread."""
    return Table(*(array.copy() for array in basis.table))


def _volatile(model: Model) -> np.ndarray:
    """A payload moves only the last link's parameters. Without those, it may move any weight."""
    prior = model.learner.memory.prior
    payload, broad = np.zeros_like(prior), np.zeros_like(prior)
    for term, place in _terms(model.learner.basis):
        if isinstance(body := term.basis, RigidBody):
            carries = np.array(body.tips)[body.link] & (body.link != NOMINAL)
            payload[:, place] = 10.0 * prior[:, place] * carries
        elif isinstance(term.basis, Products):
            broad[:, place] = 0.1 * prior[:, place]
    return next((amounts for amounts in (payload, broad) if amounts.any()), 0.1 * prior)
