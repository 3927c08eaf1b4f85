"""The plant's rough response: what an error in motion is worth as a command.

Each joint's damping and inertia come from a fit of five terms. A torque arm's joints are coupled,
so its inertia is read from the model instead, a column at a time.
"""

import numpy as np

from amn_control.control.adapt.windows import window_mean
from amn_control.control.network.inputs import set_motion
from amn_control.control.network.state import ROUGH, SCRATCH, SUMS, VELOCITY, Network
from amn_control.control.plants import Plant
from amn_control.control.step.feedforward import in_steady_motion
from amn_control.control.step.maths import usable
from amn_control.control.step.state import State
from amn_control.jit import kernel

_FORGETTING = 0.999
_EVIDENCE = 25  # samples


@kernel
def fit_roughly(network: Network, j: int, plant: Plant, lead: float) -> None:
    """One step of recursive least squares on the closed window.

    The target includes the nominal command's `lead`, which an error does not need.
    """
    training, output, rough = network.training, network.outputs[j], network.training.rough[j]
    weights, gain, terms = rough[ROUGH], rough[ROUGH + 1], network.wiring.values[SCRATCH]
    error, spread = output.sample.plain_target, 1.0
    for k in range(ROUGH):
        terms[k] = window_mean(network, SUMS * j + VELOCITY + k) if k < ROUGH - 1 else 1.0
        error -= weights[k] * terms[k]
    for k in range(ROUGH):
        gain[k] = 0.0
        for m in range(ROUGH):
            gain[k] += rough[k, m] * terms[m]
        spread += gain[k] * terms[k]
    for k in range(ROUGH):
        weights[k] += gain[k] * error / spread
        for m in range(ROUGH):
            rough[k, m] -= gain[k] * gain[m] / spread
        rough[k, k] += (1.0 - _FORGETTING) ** 2
    output.response.samples += 1
    if output.response.samples > _EVIDENCE:
        # A drive that takes speeds has its error in speed in the nominal command already.
        training.damping[j] = max(weights[0] - plant.per_position * lead, 0.0) * (
            not plant.per_velocity
        )
        if not plant.carries_load:
            training.inertia[j, j] = max(
                weights[1] + (0.5 * plant.per_position * lead - plant.per_velocity) * lead, 0.0
            )


@kernel
def read_inertia(state: State, network: Network) -> None:
    probe, training, joints = network.own[0].probe, network.training, len(state.joints)
    turn, change = 0, training.work[0]
    for j in range(joints):  # in the model's order, so that the order of `joints` changes nothing
        turn = j if network.outputs[j].place.output == probe.turn else turn
    for side in range(2):
        for j in range(joints):
            rate = state.joints[j].limits.unit * (side - 0.5) * (j == turn)
            set_motion(network, SCRATCH, j, state.joints[j].sensed.position, 0.0, rate)
        in_steady_motion(network, state.known_extra)
        for j in range(joints):
            value = network.wiring.predicted[SCRATCH, network.outputs[j].place.output]
            change[j] = value - (change[j] if side else 0.0)
    for j in range(joints):
        output = network.outputs[j]
        known = usable(change[j]) and (output.trust.trusted or output.fit.updates == 0.0)
        slope = change[j] / state.joints[turn].limits.unit if known else 0.0
        training.inertia[j, turn] = max(slope, 0.0) if j == turn else slope
    _keep_physical(training.inertia, turn)
    probe.turn = (probe.turn + 1) % joints
    probe.rounds += probe.turn == 0


@kernel
def _keep_physical(inertia: np.ndarray, column: int) -> None:
    for j in range(len(inertia)):
        most = np.sqrt(inertia[j, j] * inertia[column, column])
        inertia[j, column] = min(max(inertia[j, column], -most), most)
