"""Finds the frequency of a gear's ripple, in the spectrum of the residual over the joint's angle.

A line that stands out is proposed. It comes into use if later samples show it too, in phase.
"""

import numpy as np

from amn_control.control.network.signals import RIPPLES
from amn_control.control.network.state import Network
from amn_control.control.step.maths import within
from amn_control.jit import inlined, kernel

LOWEST, BINS = 12, 640  # cycles per turn; the bins are one apart
_FORWARD, _BACKWARD, _ENERGY = range(3)
_LOOK_EVERY = 25  # samples
_STANDS_OUT = 14.0  # times the power that noise has in a bin
_PROOF = 4.0  # deviations
_PATIENCE, _LONGEST = 500, 4000  # samples for a proof, and in one spectrum
_WIDEST = 4.0  # rad of a ripple's phase per sample, beyond which the window hides it


@kernel
def search(network: Network, j: int, position: float, residual: float) -> None:
    """`residual` is the sample's error, in deviations."""
    own, unit = network.outputs[j].ripple, network.outputs[j].place.unit
    angle, found = position / unit, network.wiring.ripples[j]
    step, own.angle = angle - own.angle, angle
    if network.own[0].layout.first_derived < 0 or found[RIPPLES - 1] or step == 0.0:
        return
    spectra = network.training.spectra[j]
    sums, energy = spectra[_FORWARD if step > 0.0 else _BACKWARD], spectra[_ENERGY]
    middle, residual, width = angle - 0.5 * step, within(residual, 3.0), abs(step) / _WIDEST
    turn = complex(np.cos(middle), np.sin(middle))
    wave = complex(np.cos(LOWEST * middle), np.sin(LOWEST * middle))
    for k in range(LOWEST, int(min(BINS, 1.0 / width))):
        heard = residual * k * width * (1.0 - k * width)  # about as the window passes that ripple
        sums[k] += heard * wave
        energy[k] += heard * heard
        wave *= turn
    own.samples += 1
    if own.samples % _LOOK_EVERY:
        return

    k = own.proposed
    if k:
        earlier = abs(own.forward) ** 2 + abs(own.backward) ** 2
        later = (spectra[_FORWARD, k] - own.forward) * own.forward.conjugate()
        later += (spectra[_BACKWARD, k] - own.backward) * own.backward.conjugate()
        if later.real > _PROOF * np.sqrt(0.25 * earlier * (energy[k].real - own.energy)) > 0.0:
            whole = network.outputs[j].place.continuous  # its ripple must repeat with each turn
            found[int(found[0] != 0.0)] = (k if whole else _summit(spectra, k)) / unit
            own.samples = _LONGEST
        elif own.samples > own.proposed_at + _PATIENCE or _power(
            spectra, _strongest(spectra, found[0] * unit)
        ) > 1.3 * _power(spectra, k):
            own.proposed = 0
    else:
        k = _strongest(spectra, found[0] * unit)
        if _power(spectra, k) > _STANDS_OUT:
            own.proposed, own.proposed_at, own.energy = k, own.samples, energy[k].real
            own.forward, own.backward = spectra[_FORWARD, k], spectra[_BACKWARD, k]
    if own.samples >= _LONGEST:
        spectra[:] = 0.0
        own.samples = own.proposed = 0


@inlined
def _power(spectra: np.ndarray, k: int) -> float:
    forward, backward = spectra[_FORWARD, k], spectra[_BACKWARD, k]
    power = forward.real**2 + forward.imag**2 + backward.real**2 + backward.imag**2
    return power / (spectra[_ENERGY, k].real + 1.0)


@kernel
def _strongest(spectra: np.ndarray, known: float) -> int:
    """The bin that stands out most, away from the ripple that is known."""
    best, most = LOWEST + 1, 0.0
    for k in range(LOWEST + 1, BINS - 1):
        power = _power(spectra, k)
        if power > most and abs(k - known) > LOWEST:
            best, most = k, power
    return best


@inlined
def _summit(spectra: np.ndarray, k: int) -> float:
    """The top of the line near a bin, by a parabola."""
    for _ in range(LOWEST):
        uphill = 1 if _power(spectra, k + 1) > _power(spectra, k - 1) else -1
        if LOWEST < k + uphill < BINS - 1 and _power(spectra, k + uphill) > _power(spectra, k):
            k += uphill
    left, top, right = _power(spectra, k - 1), _power(spectra, k), _power(spectra, k + 1)
    return k + within(0.5 * (left - right) / (left - 2.0 * top + right - 1e-12), 0.5)
