"""Structure that grows online: sub-networks come into use once they have proved themselves.

A candidate has trial weights, which learn the model's residual for a round of samples and are then
scored, frozen, on the next. One that comes into use starts from zero, so the command has no bump.
"""

from amn_control.control.network.state import SCRATCH, Candidate, Chore, Network, Output
from amn_control.jit import inlined, kernel, unsigned
from amn_control.rules.memory import least_squares
from amn_control.rules.update import reopen, update

_ROUND = 150  # samples that learn; as many are then scored
_WORTH = 0.12  # of the residual's power, which a candidate must remove
_USELESS, _PATIENCE = 0.005, 20  # one in use that removes less for this many rounds is pruned
_CERTAIN = 1e9  # the weight of the sample that pins a pruned function to zero


@kernel
def try_candidates(network: Network, output: Output, error: float, certainty: float) -> None:
    """`certainty` is one over the variance of the sample's noise."""
    training, place, memory = network.training, output.place, network.memory
    trial, variances, sampled = training.shadow[0], training.shadow[1], training.sampled
    scale = output.fit.power * certainty  # the variances are relative to the target's power
    for number in range(place.first_candidate, place.end_candidate):
        candidate = training.candidates[number]
        explained = spread = 0.0
        for k in range(unsigned(candidate.first), unsigned(candidate.end)):
            if candidate.live:
                explained += sampled[k] * memory.weights[training.functions[k], place.output]
            else:
                explained += sampled[k] * trial[k]
                spread += sampled[k] * sampled[k] * variances[k]
        without = error + explained if candidate.live else error
        if candidate.samples >= _ROUND:
            candidate.without += certainty * without**2
            candidate.gain += certainty * (without**2 - (without - explained) ** 2)
        elif not candidate.live:
            share = scale / (1.0 + scale * spread)
            for k in range(unsigned(candidate.first), unsigned(candidate.end)):
                gain = variances[k] * sampled[k]
                trial[k] += share * gain * (error - explained)
                variances[k] -= share * gain * gain
        candidate.samples += 1
        if candidate.samples == 2 * _ROUND:
            _decide(network, output, candidate)


@inlined
def _decide(network: Network, output: Output, candidate: Candidate) -> None:
    memory, share = network.memory, candidate.gain / max(candidate.without, 1e-300)
    candidate.samples, candidate.without, candidate.gain = 0, 0.0, 0.0
    if candidate.live:
        candidate.rounds = candidate.rounds + 1 if share < _USELESS else 0
        if candidate.rounds >= _PATIENCE and not candidate.leaving:
            candidate.leaving = candidate.end - candidate.first
        return
    channel, wanted = output.place.output, 0
    amounts = network.wiring.values[SCRATCH, : len(memory.weights)]
    if share < _WORTH:
        return
    amounts[:] = 0.0
    for k in range(candidate.first, candidate.end):
        function = network.training.functions[k]
        amounts[function] = memory.prior[channel, function]  # it may have been pruned before
        wanted += network.training.shadow[0, k] != 0.0
    if least_squares(memory.settings[0]):
        if memory.covariance.state[channel].visited + wanted > memory.settings[0].budget:
            return
        reopen(memory, channel, amounts)
    candidate.live, candidate.rounds, network.own[0].chore = True, 0, Chore.SORT


@kernel
def go_on_pruning(network: Network, output: Output) -> None:
    """Pin one function to zero, which lets the others take over what it did."""
    training, memory, channel = network.training, network.memory, output.place.output
    indices, values = network.wiring.indices[SCRATCH], network.wiring.values[SCRATCH]
    for number in range(output.place.first_candidate, output.place.end_candidate):
        candidate = training.candidates[number]
        if not candidate.leaving:
            continue
        candidate.leaving -= 1
        indices[0], values[0] = training.functions[candidate.first + candidate.leaving], 1.0
        if least_squares(memory.settings[0]) and memory.covariance.slots[channel, indices[0]]:
            memory.errors[channel] = 0.0
            update(memory, channel, indices, values, 1, memory.errors, _CERTAIN)
        if not candidate.leaving:
            for k in range(candidate.first, candidate.end):
                function, training.shadow[0, k] = training.functions[k], 0.0
                memory.weights[function, channel] = memory.support[channel, function] = 0.0
            candidate.live, candidate.rounds, network.own[0].chore = False, 0, Chore.SORT
        return
